#pragma once

#include <scalarjit/scalarjit.hpp>
#include <string>
#include <vector>

#include "model.hpp"

namespace example {

namespace sj = scalarjit;

/// One kernel: a node that needs memory, with all the nodes that only it uses.
struct Step {
  std::string expression;
  std::vector<int> nodes;  ///< Whose buffers x0, x1, ... are.
  std::vector<sj::Layout> layouts;
};

struct Program {
  std::vector<Step> steps;
  std::vector<sj::PreparedOp> ops;  ///< One for each step, with the batch and the length as its dynamic axes.
  std::vector<std::int64_t> offsets;  ///< In floats: where in the arena each node that has a buffer lives.
  std::int64_t arena_size = 0;
  std::int64_t workspace_offset = 0;  ///< Where a reduction may keep its partial results.
};

/// Fuses the nodes, plans their memory and compiles the kernels, all before any buffer exists.
Program compile(const Model& model, sj::Device device);

}  // namespace example
