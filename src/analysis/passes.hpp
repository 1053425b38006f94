#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ir/slice.hpp"

namespace scalarjit::analysis {

/// One sweep over a group. Each but the last gathers the terms of some reductions or scans, and the
/// last runs the rest.
struct Pass {
  std::vector<ir::Id> reductions;
  /// What follows from their results and is the same for the whole group, and so is worked out once.
  std::vector<ir::Id> invariants{};
  std::uint32_t operands = 0;  ///< Bit k is set if it needs xk.
  /// Roughly the instructions for one element, and for merging two states.
  double work = 0;
  int merge_work = 0;
  /// The size of one group's states if they hold floats, and whatever they hold.
  int state_bytes = 0;
  int most_state_bytes = 0;
};

/// Puts each reduction into the first pass that knows all that its term needs. There is none if the text does
/// not reduce. It throws if a term cannot be worked out twice, or is itself a result.
std::vector<Pass> find_passes(const ir::Program& program, bool fast_math);

/// Whether one kernel can run a program whose reductions and scans all have the same axes. It takes either
/// sort, and they may feed each other, but it does not take both.
bool fits_one_kernel(const ir::Program& program);

/// What pass `number` runs. It stops at what earlier passes have found, and wherever `is_given` holds.
ir::Slice code_of_pass(const ir::Program& program, std::span<const Pass> passes, std::size_t number,
                       const std::function<bool(ir::Id)>& is_given = {});

}  // namespace scalarjit::analysis
