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

  uint32_t block = blockIdx.x;             // Within its own item, in a batch.
  Count items;                             // Cells, or elements if cells wrap.
  Array<Divisor<Count>, Cell::rank> grid;  // Items along each axis.
  Point extents;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    follow_previous_grid();
    const Count item = (Count(block) * Plan::threads + threadIdx.x) * (Plan::wraps ? Cell::count : 1);
    if (item >= items) return;

    using Ragged = typename Plan::Ragged;
    constexpr Below<Cell::rank> axes;
    if constexpr (Plan::wraps) {
      const Point first = split(item, grid, Order());
      if (Ragged::size == 0 || item + Cell::count <= items) {
        const int before_break = int(min(grid.at[0].value - first.at[0], Count(Cell::count)));
        const Site<Count, Cell> site{first, split(item + Cell::count - 1, grid, Order()), before_break};
        (operands.prefetch(site), ...);
        return compute<false, Plan::inlined>(site, statement, operands...);
      }
    } else {
      const auto site = Site<Count, Cell>::of_cell(split(item, grid, Order()), axes);
      if (is_below(element_of<Cell>(site.first, Cell::count - 1, axes), extents, Ragged())) {
        (operands.prefetch(site), ...);
        return compute<false, Plan::inlined>(site, statement, operands...);
      }
    }

    // A cell that hangs over an edge goes one element at a time.
    if constexpr (Ragged::size > 0) {
      const Point first = Site<Count, Cell>::of_cell(split(item, grid, Order()), axes).first;
#pragma unroll 1
      for (int k = 0; k < Cell::count; ++k) {
        const Point point = Plan::wraps ? split(item + k, grid, Order()) : element_of<Cell>(first, k, axes);
        if (Plan::wraps ? item + k < items : is_below(point, extents, Ragged())) {
          compute(Site<Count, typename Cell::Unit>{point, point}, statement, operands...);
        }
      }
    }
  }
};

}  // namespace sj::detail
