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
  /// "sm_90" for a cubin, "compute_90" for PTX, or "host-x86_64".
  std::string target;
  std::vector<std::string> options;
  /// What the compiler reads, and what it is told that the source's file is called.
  std::string text;
  std::string file_name;
  std::string (*build)(const Recipe& recipe) = nullptr;
};

/// The binary's bytes, with no cache. Throws a CompileError if the compiler rejects the source.
std::string compile(const Recipe& recipe);

/// With a dump folder, writes the source there and returns its absolute path. Otherwise a bare file name.
std::string dump_source(const KernelSource& source);

/// Whether the binary should point back into a dumped file.
inline bool is_dumped(const Recipe& recipe) { return recipe.file_name.starts_with('/'); }

}  // namespace scalarjit
