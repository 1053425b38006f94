#pragma once

#include "plan/common/group_demand.hpp"

namespace scalarjit {

/// What a block that reduces does besides. Each count has a weight of its name.
struct ReductionDemand : GroupDemand {
  double tile_waits = 0;     ///< In place of group_waits, for a staged tile.
  double cascades = 0;       ///< 1 if its threads take so many cells that their sums cascade.
  double cluster_waits = 0;  ///< For the other blocks of its cluster.
  double clustered = 0;      ///< The doublings from a block to its cluster.
  double one_wave = 0;    ///< 1 if groups are split and no block follows, so that all wait for the slowest.
  double last_waits = 0;  ///< For the partial results, in the last launch.
};

double cost_of(const ReductionDemand& demand, const Machine& machine);

}  // namespace scalarjit
