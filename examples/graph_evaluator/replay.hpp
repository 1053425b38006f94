#pragma once

#include "compile.hpp"

namespace example {

/// Runs the program and waits: as a CUDA graph where there is a GPU, and otherwise step by step. It says
/// which.
const char* replay(const sj::Program& program, const sj::RunArguments& arguments);

}  // namespace example
