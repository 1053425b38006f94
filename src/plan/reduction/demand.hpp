#pragma once

#include "plan/common/demand.hpp"

namespace scalarjit {

/// What a block that reduces does besides. Each count has a weight of its name.
struct ReductionDemand : Demand {
  double group_merges = 0;  ///< For each byte, the instructions that merge a cell's states into the thread's,
  double group_instructions = 0;  ///< the others in place of data_instructions,
  double group_indexing = 0;      ///< of index_instructions,
  double group_wavefronts = 0;    ///< of global_wavefronts,
  double group_requests = 0;      ///< and of requests.
  double group_stores = 0;        ///< For each byte, the lines that its stores send to L2,
  double group_splits = 0;        ///< the parts of sectors that it writes apart,
  double scattered = 0;           ///< and those that it leaves to other blocks.
  double group_waits = 0;         ///< Its first wait for DRAM.
  double tile_waits = 0;          ///< The same, for a staged tile.
  double loop_waits = 0;          ///< The later ones.
  double cascades = 0;            ///< 1 if its threads take so many cells that their sums cascade.
  double near_waits = 0;          ///< Waits for loads that a cache serves.
  double shuffles = 0;            ///< One after another.
  double exchanges = 0;           ///< Through shared memory.
  double cluster_waits = 0;       ///< For the other blocks of its cluster.
  double clustered = 0;           ///< The doublings from a block to its cluster.
  double last_wave = 0;   ///< The share of its life that is spent looping, if there are blocks to follow it.
  double imbalance = 0;   ///< If none follow, how much more than the mean the busiest multiprocessor has.
  double one_wave = 0;    ///< 1 if groups are split and no block follows, so that all wait for the slowest.
  double last_waits = 0;  ///< For the partial results, in the last launch.
};

double cost_of(const ReductionDemand& demand, const Machine& machine);

}  // namespace scalarjit
