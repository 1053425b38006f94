#include "plan/tiled/plan.hpp"

namespace scalarjit {

Grid TiledPlan::list_numbers(NumberLister& lister) const {
  std::int64_t blocks = lister.put_tiles(tiling, cells.lane_order);
  lister.put_each({}, "cells", NumberType::divisor32, [&](int axis) {
    const std::int64_t count = tiling.box[axis] / cells.cell[axis];
    return has(cells.lane_order, axis) ? lister.fixed(count) : NumberLister::literal(count);
  });
  lister.put_extents(tiling.partial);
  if (persists) {
    // Other cards of the architecture may have more multiprocessors. Blocks that find none of their own just
    // end.
    lister.put({}, "tiles", NumberType::i32, {blocks, true});
    blocks = std::min(blocks, static_cast<std::int64_t>(lister.problem().machine.multiprocessors * 1.125));
    lister.put({}, "blocks", NumberType::i32, {blocks, true});
  }
  lister.put_operands(cells, &tiling);
  return {blocks, tiling.shared_bytes};
}

}  // namespace scalarjit
