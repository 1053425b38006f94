#pragma once

#include <string>
#include <vector>

#include "core/kernel_source.hpp"

namespace scalarjit {

/// Everything that a binary depends on, and the function that makes it.
struct Recipe {
  KernelSource source;
  /// With its version, as in "NVRTC 13.0".
  std::string compiler;
  /// "sm_90" for a cubin, "compute_90" for PTX, or "host".
  std::string target;
  std::vector<std::string> options;
  /// What the compiler is told that the source's file is called.
  std::string file_name;
  std::string (*build)(const Recipe& recipe) = nullptr;
};

/// The binary's bytes, with no cache. Throws a CompileError if the compiler rejects the source.
std::string compile(const Recipe& recipe);

/// The source's path in the dump folder, or without a dump folder a bare file name.
std::string source_file_name(const KernelSource& source);

}  // namespace scalarjit
