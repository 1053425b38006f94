#pragma once

#include <functional>

#include "compile.hpp"

namespace example {

/// Runs a program on its arena at some size, on the default stream.
struct Replay {
  const char* method;
  std::function<void(Size size)> run;
};

/// A CUDA graph where there is a GPU, and otherwise one launch for each step. It borrows the program.
Replay make_replay(const Program& program, const sj::DeviceTensor& arena);

}  // namespace example
