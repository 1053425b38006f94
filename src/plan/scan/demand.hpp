#pragma once

#include "plan/common/group_demand.hpp"

namespace scalarjit {

/// What a block that scans does besides. Each count has a weight of its name. Three more weights scale the
/// instructions, the indexing and the split sectors, whose own were fitted to reductions.
struct ScanDemand : GroupDemand {
  double scan_waits = 0;        ///< In place of group_waits,
  double chunk_waits = 0;       ///< and of loop_waits.
  double look_backs = 0;        ///< The levels of the tree of parts that it reads.
  double near_look_backs = 0;   ///< Waits for the slowest of the blocks that started just before it.
  double asked_look_backs = 0;  ///< The same, if it looks ahead,
  double asked = 0;             ///< and then the share of the traffic that it asks L2 for.
  /// For each line of traffic, the stretches that it loads in a loop, where it drifts apart from its
  /// neighbours.
  double short_stretches = 0;
};

double cost_of(const ScanDemand& demand, const Machine& machine);

}  // namespace scalarjit
