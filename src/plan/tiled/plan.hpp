#pragma once

#include "plan/common/schedule.hpp"

namespace scalarjit {

/// A block owns a tile, and any operand may pass through shared memory. templates/tiled.cuh runs it.
struct TiledPlan {
  static constexpr Schedule schedule = Schedule::tiled;
  static constexpr ScheduleLimits limits{.tile_elements = 1 << 20};

  Cells cells;
  Tiling tiling;
  int shared_limit = 0;  ///< The most shared memory that a launch of its kernel may ask for.
  /// Whether a block takes tile after tile, and loads each while it stores the one before.
  bool persists = false;

  static bool accepts(const Problem& problem) { return !problem.reduces; }
  static Shortlist<TiledPlan> propose(const Request& request);
  [[nodiscard]] Demand demand(const Problem& problem) const;
  Grid list_numbers(NumberLister& lister) const;
  [[nodiscard]] KernelConfig render(const Problem& problem) const;

  [[nodiscard]] Choices choices(const Problem& problem) const;
  static TiledPlan from(const Problem& problem, const Choices& choices);
  [[nodiscard]] const Sizes& owned_box() const { return tiling.tile; }
  [[nodiscard]] std::string reason(const Problem& problem) const;

  /// demand(), given the tile's memory_demand().
  [[nodiscard]] Demand demand_with(const Problem& problem, Demand memory) const;
};

}  // namespace scalarjit
