#pragma once

#include <string>

#include "core/kernel_source.hpp"
#include "scalarjit/error.hpp"

namespace scalarjit {

/// Explains the first error in a log of NVRTC, g++ or clang++ in terms of the user's own text.
CompileError explain_compile_log(const KernelSource& source, const std::string& log);

}  // namespace scalarjit
