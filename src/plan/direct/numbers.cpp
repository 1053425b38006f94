#include "plan/direct/plan.hpp"
#include "plan/lookups/tallies.hpp"

namespace scalarjit {

Grid DirectPlan::list_numbers(NumberLister& lister) const {
  const std::int64_t items = lister.put_items(
      cells, [&](int axis, std::int64_t extent) { return items_along(lister.problem(), axis, extent); });
  lister.put_extents(cells.shares ? Axes{0} : cells.wraps() ? Axes{} : cells.ragged);
  Grid grid{divide_up(items, cells.threads * (cells.wraps() ? cells.cell[0] : 1))};
  if (cells.private_tables != 0) {
    const std::int64_t blocks = private_blocks(lister.problem(), cells, grid.blocks);
    grid = {blocks, put_private_blocks(lister, cells, grid.blocks, blocks)};
  }
  lister.put_operands(cells);
  return grid;
}

}  // namespace scalarjit
