#include <utility>

#include "plan/common/traffic.hpp"
#include "plan/common/workload.hpp"
#include "plan/tiled/plan.hpp"

namespace scalarjit {

Demand TiledPlan::demand(const Problem& problem) const {
  return demand_with(problem, memory_demand(problem, tiling.tile, tiling.block_order, tiling.patch));
}

Demand TiledPlan::demand_with(const Problem& problem, Demand memory) const {
  Demand& demand = memory;
  const std::int64_t count = product_of(tiling.box) / product_of(cells.cell);
  demand.blocks = box_count(problem, tiling.tile);
  demand.rounds = real(divide_up(count, cells.threads));
  Workload workload{problem, cells, tiling.tile, tiling.box, &tiling, demand.blocks / problem.traffic};
  // A warp that lies wholly past an edge skips its cells, and one that lies partly past it does not.
  workload.cell_count = (workload.blocks + workload.filled_blocks()) / 2 * real(round_up(count, warp_lanes));

  add_tile_demand(workload, demand);
  if (!cells.ragged.empty())
    demand.index_instructions += workload.cell_count * real(product_of(cells.cell)) / 2;
  add_parallelism(workload, add_cell_demand(workload, demand), tiling.shared_bytes, demand);
  if (persists) std::swap(demand.large, demand.persistent);
  return demand;
}

}  // namespace scalarjit
