#include <algorithm>

#include "plan/common/traffic.hpp"
#include "plan/common/workload.hpp"
#include "plan/direct/plan.hpp"
#include "plan/lookups/demand.hpp"

namespace scalarjit {
namespace {

/// The share of warps in which some cell goes one element at a time, and the others wait for it.
double share_at_edges(const Problem& problem, const Cells& cells) {
  double share = 0;
  double period = 1;
  for (int axis = 0; axis < problem.rank() && !cells.wraps(); ++axis) {
    const double count = real(divide_up(problem.extents[axis], cells.cell[axis]));
    if (has(cells.ragged, axis)) share += std::max(1.0, warp_lanes / period) / count;
    period *= count;
  }
  return share;
}

/// How often a warp goes through the statement again, for the elements that its lanes share out.
double shared_rounds(const Problem& problem, const Cells& cells) {
  const double length = real(cells.cell[0]);
  const double row = real(problem.extents[0]);
  const double cut = cells.peels() && cells.peel < cells.cell[0] ? 2
                     : problem.extents[0] % cells.cell[0] != 0   ? 1
                                                                 : 0;
  const double left = warp_lanes * std::min(1.0, (cut + bent_cells(problem, cells)) * length / row);
  // A round takes warp_lanes / length cells, and the last is half empty.
  return std::min(left / std::max(cut, 1.0), std::max(1.0, (left - 0.5) * length / warp_lanes + 0.5));
}

}  // namespace

Demand DirectPlan::demand(const Problem& problem) const {
  const Sizes box = covered_box(problem, cells);
  const double elements = real(product_of(cells.cell));
  double count = cells.wraps() ? 1 / elements : 1;
  for (int axis = 0; axis < problem.rank(); ++axis)
    count *= real(items_along(problem, axis, problem.extents[axis]));
  Demand demand = memory_demand(problem, box, cells.lane_order);
  demand.blocks = count / cells.threads;
  demand.rounds = 1;
  const auto workload = Workload::untiled(problem, cells, box, demand.blocks, count);

  demand.index_instructions += workload.cell_count * 8;
  if (cells.shares) {
    const double rounds = shared_rounds(problem, cells);
    // About half of a round's instructions go to the multipliers, which have time to spare.
    const double each = (4 * warp_lanes / elements + workload.decoding() + lookup_instructions(problem)) / 2;
    demand.edge_instructions += workload.cell_count * rounds * (each + problem.work / 2);
    demand.waits += rounds / 4;
  } else {
    const double share = share_at_edges(problem, cells);
    demand.edge_instructions +=
        workload.cell_count * std::min(share, 1.0) * elements * (workload.decoding() + 10);
    demand.waits += std::min(4 * share, 1.0) * elements / 2;
  }
  add_parallelism(workload, add_cell_demand(workload, demand), 0, demand);
  return demand;
}

}  // namespace scalarjit
