#pragma once

#include "plan/common/demand.hpp"

namespace scalarjit {

/// What a block that scans waits for. These take the weights of the same waits in a reduction.
struct ScanDemand : Demand {
  double loop_waits = 0;  ///< For DRAM, after its first chunk.
  double shuffles = 0;    ///< One after another.
  double exchanges = 0;   ///< Through shared memory.
  double look_backs = 0;  ///< For other blocks: the levels of the tree of parts.
  double last_wave = 0;   ///< The share of its life that is spent looping, if there are blocks to follow it.
  double imbalance = 0;   ///< If none follow, how much more than the mean the busiest multiprocessor has.
};

double cost_of(const ScanDemand& demand, const Machine& machine);

}  // namespace scalarjit
