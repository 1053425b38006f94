#pragma once

#include "plan/common/demand.hpp"
#include "plan/common/staging.hpp"

// The part of a demand that comes from moving cells, which is counted alike for every schedule.

namespace scalarjit {

/// How a plan shares out its cells.
struct Workload {
  const Problem& problem;
  const Cells& cells;
  const Sizes& tile;               ///< The box that a block works on, roughly.
  const Sizes& lane_box;           ///< The box within which cells are dealt to a warp.
  const Tiling* tiling = nullptr;  ///< Null if blocks own no exact box.

  // For each byte of traffic:
  double blocks = 0;
  double cell_count = 0;

  /// For blocks that take cells in the problem's order. The counts are of the whole problem.
  static Workload untiled(const Problem& problem, const Cells& cells, const Sizes& box, double blocks,
                          double cell_count) {
    return {problem,
            cells,
            box,
            problem.extents,
            nullptr,
            blocks / problem.traffic,
            cell_count / problem.traffic};
  }

  /// The blocks that there would be if none hung over an edge.
  [[nodiscard]] double filled_blocks() const;

  /// The instructions that take a cell's number to its addresses.
  [[nodiscard]] double decoding() const;
};

/// About the box that a block's cells cover, if it takes them in the problem's order.
Sizes covered_box(const Problem& problem, const Cells& cells);

/// What add_cell_demand finds that a schedule may build on.
struct CellNeeds {
  double registers = 0;  ///< That one cell's inputs take.
  double load_wait = 0;  ///< How long a cell waits for global memory, where DRAM is 1.
  bool stages_inputs = false;
};

/// Adds the work of decoding, computing and moving every cell once.
CellNeeds add_cell_demand(const Workload& workload, Demand& demand);

/// Adds the sectors that one output writes in parts.
void add_split_sectors(const Workload& workload, std::size_t operand, Demand& demand);

/// Adds what each thread does to find its block's tile.
void add_tile_demand(const Workload& workload, Demand& demand);

/// Sets how many blocks run at once and how long each waits, once all else is counted.
void add_parallelism(const Workload& workload, const CellNeeds& needs, std::int64_t shared_bytes,
                     Demand& demand);

}  // namespace scalarjit
