#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/axes.hpp"

namespace scalarjit::analysis {

/// A text with reductions within groups, and sums across the groups that feed only outputs of their own
/// shape.
struct Crossing {
  std::uint32_t within = 0;  ///< The axes of the reductions.
  std::uint32_t across = 0;  ///< Those of the sums.
  std::vector<ir::Id> sums{};
  std::vector<ir::Id> late_outputs{};  ///< Those that lack the axes `across`.
  std::vector<ir::Id> other_roots{};   ///< The other outputs, and the effects.
};

/// The text as such, if it is one with sums along the axes `across`. `lacked` has the axes that each output
/// lacks. The program is typed, and has no opaque text.
std::optional<Crossing> find_crossing(const ir::Program& program, const CallAxes& call, std::uint32_t across,
                                      const std::vector<std::uint32_t>& lacked);

}  // namespace scalarjit::analysis
