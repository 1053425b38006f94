#include "plan/direct/plan.hpp"

namespace scalarjit {

Grid DirectPlan::list_numbers(NumberLister& lister) const {
  const int rank = lister.problem().rank();
  const auto items_in = [&](int axis) {
    const Number extent = lister.extent(axis);
    return Number{items_along(lister.problem(), axis, extent.value), extent.varies};
  };
  Number items = NumberLister::literal(1);
  for (int axis = 0; axis < rank; ++axis) {
    const Number along = items_in(axis);
    items = {items.value * along.value, items.varies || along.varies};
  }
  lister.put({}, "items", lister.count_type(), items);
  if (rank > 1) {
    lister.put_each({}, "grid", lister.divisor_type(), [&](int axis) {
      return NumberLister::divides(cells.lane_order, axis) ? items_in(axis) : NumberLister::literal(1);
    });
  }
  lister.put_extents(cells.shares ? Axes{0} : cells.wraps() ? Axes{} : cells.ragged);
  lister.put_operands(cells);
  return {divide_up(items.value, cells.threads * (cells.wraps() ? cells.cell[0] : 1))};
}

}  // namespace scalarjit
