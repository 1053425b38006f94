#pragma once

#include "operand.cuh"

// The direct schedule: a thread owns one cell, and nothing leaves its registers.

namespace sj::detail {

/// Cells are boxes that start at multiples of their extents. With Plan::wraps they are instead consecutive
/// stretches of all elements in order, so that they stay aligned in a dense output whatever its rows' length.
template <class Plan>
struct Direct {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  using Order = typename Plan::LaneOrder;
  using Point = Array<Count, Cell::rank>;

  Count items;                             // Cells, or elements if cells wrap.
  Array<Divisor<Count>, Cell::rank> grid;  // Items along each axis.
  Point extents;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    follow_previous_grid();
    const Count item = (Count(blockIdx.x) * Plan::threads + threadIdx.x) * (Plan::wraps ? Cell::count : 1);
    if (item >= items) return;

    Site<Count, Cell> site{split<Order>(item, grid)};
    bool is_whole = true;
    if constexpr (Plan::wraps) {
      site.last = split<Order>(item + Cell::count - 1, grid);
      site.before_break = int(min(grid[0].value - site.first[0], Count(Cell::count)));
      is_whole = Plan::Ragged::size == 0 || item + Cell::count <= items;
    } else {
#pragma unroll
      for (int axis = 0; axis < Cell::rank; ++axis) site.first[axis] *= Cell::at(axis);
      is_whole = is_below<typename Plan::Ragged>(element_of(site.first, Cell::count - 1), extents);
    }
    if (is_whole) return compute(site, statement, operands...);

    // A cell that hangs over an edge goes one element at a time.
    if constexpr (Plan::Ragged::size > 0) {
#pragma unroll 1
      for (int k = 0; k < Cell::count; ++k) {
        const Point point = Plan::wraps ? split<Order>(item + k, grid) : element_of(site.first, k);
        if (Plan::wraps ? item + k < items : is_below<typename Plan::Ragged>(point, extents)) {
          compute(Site<Count, typename Cell::Unit>{point, point, 1}, statement, operands...);
        }
      }
    }
  }

  static SJ_INLINE Point element_of(Point first, int element) {
#pragma unroll
    for (int axis = 0; axis < Cell::rank; ++axis) first[axis] += Cell::coordinate(element, axis);
    return first;
  }
};

}  // namespace sj::detail
