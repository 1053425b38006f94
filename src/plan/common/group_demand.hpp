#pragma once

#include "plan/common/cost.hpp"
#include "plan/common/grouping.hpp"
#include "plan/common/warp.hpp"

// The part of a demand that is counted alike for all schedules in which thread groups share a pack's cells.

namespace scalarjit {

/// Each count has a weight of its name.
struct GroupDemand : Demand {
  double group_merges = 0;  ///< For each byte, the instructions that merge a cell's states into the thread's,
  double group_instructions = 0;  ///< the others in place of data_instructions,
  double group_indexing = 0;      ///< of index_instructions,
  double group_wavefronts = 0;    ///< of global_wavefronts,
  double group_requests = 0;      ///< and of requests.
  double group_stores = 0;        ///< For each byte, the lines that its stores send to L2,
  double group_splits = 0;        ///< the parts of sectors that it writes apart,
  double scattered = 0;           ///< and those that it leaves to other blocks.
  double group_waits = 0;         ///< A block's first wait for DRAM.
  double loop_waits = 0;          ///< The later ones.
  double near_waits = 0;          ///< Waits for loads that a cache serves.
  double shuffles = 0;            ///< One after another.
  double exchanges = 0;           ///< Through shared memory.
  double last_wave = 0;  ///< The share of its life that is spent looping, if there are blocks to follow it.
  double imbalance = 0;  ///< If none follow, how much more than the mean the busiest multiprocessor has.

  /// Sets `resident` and the last two, given how many blocks fit on a multiprocessor.
  void place_blocks(const Machine& machine, double fit);
  [[nodiscard]] ExtraCosts extra_costs(const Machine& machine) const;
};

/// What a warp touches of an operand with one word of each lane, and with one run.
struct WarpFootprint {
  double word_sectors;
  double word_lines;
  double run_sectors;
  double run_lines;
  double wavefronts;  ///< Of a word.
};

/// Counts the accesses to global memory of a warp that is like the first.
class WarpTraffic {
 public:
  /// `warp` has each lane's cell along each axis, and `box` is about what a block works on.
  WarpTraffic(const Problem& problem, const CellGrouping& grouping, std::vector<Lanes> warp, Sizes box);

  [[nodiscard]] WarpFootprint footprint_of(std::size_t k) const;

  /// For each byte of traffic, warps make `moves` accesses in each direction, and `whole_moves` of those are
  /// for whole cells. The operand is loaded `loads` times.
  void add_moves(std::size_t k, double loads, double moves, double whole_moves, GroupDemand& demand) const;
  void add_stores(const Problem::Operand& operand, const WarpFootprint& footprint, double warp_stores,
                  GroupDemand& demand) const;

 private:
  const Problem& problem_;
  const CellGrouping& grouping_;
  std::vector<Lanes> warp_;
  Sizes box_;
  /// What peeling takes from the start of each lane's row. Rows that lose different amounts are out of step.
  Lanes peeled_{};
};

}  // namespace scalarjit
