#include "plan/tiled/plan.hpp"

namespace scalarjit {

Grid TiledPlan::list_numbers(NumberLister& lister) const {
  const std::int64_t blocks = lister.put_tiles(tiling, cells.lane_order);
  lister.put_each({}, "cells", NumberType::divisor32, [&](int axis) {
    const std::int64_t count = tiling.box[axis] / cells.cell[axis];
    return has(cells.lane_order, axis) ? lister.fixed(count) : NumberLister::literal(count);
  });
  lister.put_extents(tiling.partial);
  lister.put_operands(cells, &tiling);
  return {blocks, tiling.shared_bytes};
}

}  // namespace scalarjit
