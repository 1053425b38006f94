#pragma once

#include "operand.cuh"

// A gather waits for its coordinates, and only then for its row. Where an input has one coordinate a row, a
// block asks L2 for those of a block that has yet to start, which then waits for DRAM only once.

namespace sj::detail {

template <class Access>
struct Lookahead : Access {};

template <class Operand, class Point>
SJ_INLINE void ask_ahead(const Operand&, const Point&) {}

template <class Plan, class T, class Access, class Point>
SJ_INLINE void ask_ahead(const Tensor<Plan, T, in, Lookahead<Access>>& tensor, const Point& point) {
  prefetch_sector(tensor.origin + dot(point, tensor.strides), true);
}

/// A kind of direct schedule that does so first.
template <class Plan, template <class> class Schedule>
struct LookingAhead : Schedule<Plan> {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  /// About as many threads as a large GPU holds.
  static constexpr Count distance = 1 << 18;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    if (threadIdx.x < 32) {
      const Count thread = Count(this->block) * Plan::threads + distance + threadIdx.x * (Plan::threads / 32);
      const Count item = thread * (Plan::runs_on ? Cell::count : 1);
      const auto numbers = split(item, this->grid, typename Plan::LaneOrder());
      const auto point = Site<Count, Cell>::of_cell(numbers, Below<Cell::rank>()).first;
      if (item < this->items) (ask_ahead(operands, point), ...);
    }
    Schedule<Plan>::run(statement, operands...);
  }
};

template <class Plan>
struct Direct;
template <class Plan>
struct Sharing;
template <class Plan>
using DirectAhead = LookingAhead<Plan, Direct>;
template <class Plan>
using SharingAhead = LookingAhead<Plan, Sharing>;

}  // namespace sj::detail
