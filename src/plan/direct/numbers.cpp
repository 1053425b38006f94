#include "plan/direct/plan.hpp"

namespace scalarjit {

Grid DirectPlan::list_numbers(NumberLister& lister) const {
  const int rank = lister.problem().rank();
  const auto items_along = [&](int axis) {
    const Number extent = lister.extent(axis);
    return cells.wraps() ? extent : Number{divide_up(extent.value, cells.cell[axis]), extent.varies};
  };
  Number items = NumberLister::literal(1);
  for (int axis = 0; axis < rank; ++axis) {
    const Number along = items_along(axis);
    items = {items.value * along.value, items.varies || along.varies};
  }
  lister.put({}, "items", lister.count_type(), items);
  if (rank > 1) {
    lister.put_each({}, "grid", lister.divisor_type(), [&](int axis) {
      return NumberLister::divides(cells.lane_order, axis) ? items_along(axis) : NumberLister::literal(1);
    });
  }
  if (!cells.wraps()) lister.put_extents(cells.ragged);
  lister.put_operands(cells);
  return {divide_up(items.value, cells.threads * (cells.wraps() ? cells.cell[0] : 1))};
}

}  // namespace scalarjit
