#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// How a coordinate is built up from one index, if it follows that at a steady pace between a few bends.
/// templates/pace.cuh has the device's side of it.
struct Ramp {
  /// The coordinate and ever smaller parts of it, down to the index.
  std::vector<ir::Id> stages;
  /// What each stage grows by when the index grows by 1, or for the first `quotients` when a quotient does.
  std::vector<std::int64_t> steps;
  int quotients = 0;
  int divisor = 1;
  ir::Inputs others;  ///< What it reads besides the index.

  std::vector<int> bending;  ///< The stages that may bend.
  bool repeats = false;      ///< Whether it starts over after a bend, as `wrap` does.
  std::int64_t period = 0;   ///< How soon, if a constant says so.

  bool operator==(const Ramp&) const = default;
};

/// For each index that the coordinate is a ramp of. The program has no control flow.
std::map<int, Ramp> ramps_of(const ir::Program& program, std::span<const ir::Inputs> inputs,
                             ir::Id coordinate);

}  // namespace scalarjit::analysis
