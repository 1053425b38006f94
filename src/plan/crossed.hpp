#pragma once

#include <cstdint>
#include <vector>

#include "analysis/crossing.hpp"
#include "fusion/partition.hpp"
#include "plan/call.hpp"

// A call that reduces within groups and also sums across them, as a norm's backward does, can read its inputs
// once. The first kernel runs the text, and each of its thread groups adds up the terms of the groups that it
// takes. The second is small: it adds up those partial sums, and writes the outputs that come from them.

namespace scalarjit {

struct CrossedCall {
  const Call& call;
  ir::Program program;  ///< Typed, and before any rewrite.
  analysis::Crossing crossing;

  /// For a call that is split. There are two if all its reductions are sums.
  static std::vector<CrossedCall> ways_to_run(const Call& call);

  [[nodiscard]] fusion::Partition first_step() const;
  /// `copies` is how many the first step's plan makes of each partial sum.
  void add_second_step(std::int64_t copies, fusion::Partition& partition) const;
};

}  // namespace scalarjit
