#pragma once

#include <cstdint>
#include <optional>

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// A loop such as `for (int k = first; k < bound; k += 2)`.
struct CountedLoop {
  ir::Id counter = ir::none;  ///< Its `carry`.
  ir::Id first = ir::none;
  ir::Id bound = ir::none;
  std::int64_t step = 1;
  bool reaches_bound = false;  ///< Whether its test is `<=` or `>=`.
  bool may_leave_early = false;

  /// How often it runs at most, if the bound is so far above the first value.
  [[nodiscard]] double rounds(double distance) const;
};

std::optional<CountedLoop> counted_loop(const ir::Program& program, ir::Id loop);

}  // namespace scalarjit::analysis
