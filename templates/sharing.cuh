#pragma once

#include "operand.cuh"

// A kind of direct schedule for lookups, whose cells lie along axis 0. A thread computes its cell only if
// that is easy: it lies within one row, and no lookup objects. Nearly every warp has a cell or two that are
// not. Their elements are shared out, one to a lane, so that they cost the warp one element's time and not a
// cell's.

namespace sj::detail {

/// A cell's values from an operand that may decline to load them.
template <class Values>
struct Attempt : Values {
  bool succeeded;
};

template <class Operand, class Where>
SJ_INLINE auto try_load(const Operand& operand, const Where& site) {
  return Attempt<decltype(operand.load(site))>{operand.load(site), true};
}

/// It declines where its words would stray outside the view.
template <class Plan, class T, class Access, class Where>
SJ_INLINE auto try_load(const Tensor<Plan, T, in, Access>& tensor, const Where& site) {
  Where checked = site;
  checked.exists = tensor.has_room_for_words(site);
  return Attempt<Array<T, Plan::Cell::count>>{tensor.load_words(checked), checked.exists};
}

/// How many elements before its start a row's first cell starts, for an operand's sake.
template <class Operand, class Point, class Count>
SJ_INLINE Count peel_for(const Operand&, const Point&, Count, bool) {
  return 0;
}

/// With Plan::runs_on, cells are consecutive stretches of all elements. Otherwise each row has its own.
template <class Plan>
struct Sharing {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  using Order = typename Plan::LaneOrder;
  using Point = Array<Count, Cell::rank>;
  static constexpr int length = Cell::count;

  uint32_t block = blockIdx.x;             // Within its own item, in a batch.
  Count items;                             // Cells, or elements if cells run on.
  Array<Divisor<Count>, Cell::rank> grid;  // Items along each axis.
  Point extents;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    follow_previous_grid();
    const Count item = (Count(block) * Plan::threads + threadIdx.x) * (Plan::runs_on ? length : 1);
    const Count row = extents.at[0];
    const bool exists = item < items;
    Point first = split(item, grid, Order());
    if constexpr (!Plan::runs_on) {
      first.at[0] *= length;
      first.at[0] -= (peel_for(operands, first, row, exists) + ...);
    }

    // A column before the row's start has wrapped around, and so compares as past its end.
    Point last = first;
    last.at[0] += length - 1;
    bool is_left = exists & ((first.at[0] < row) | (last.at[0] < row) | (first.at[0] > last.at[0]));
    if (exists & (first.at[0] < row) & (last.at[0] < row))
      is_left = !try_cell(Site<Count, Cell>{first, last, length}, statement, operands...);

    share_out(is_left, item, first.at[0], [&](Count owner, Count column, int element) SJ_INLINE_LAMBDA {
      Point point = split(owner + (Plan::runs_on ? element : 0), grid, Order());
      if constexpr (!Plan::runs_on) point.at[0] = column + element;
      if (Plan::runs_on ? owner + element < items : point.at[0] < row)
        compute(Site<Count, typename Cell::Unit>{point, point, 1}, statement, operands...);
    });
  }

 private:
  /// Like `compute`, but it has no effect unless every operand could load its part.
  template <class Where, class Statement, class... Operands>
  static SJ_INLINE bool try_cell(const Where& site, const Statement& statement, const Operands&... operands) {
    (operands.prefetch(site), ...);
    return [&](auto... values) SJ_INLINE_LAMBDA {
      if (!(values.succeeded && ...)) return false;
      const auto evaluate = [&](int element) SJ_INLINE_LAMBDA { statement(values.at[element]...); };
      for_each_element<false, Plan::inlined>(site, evaluate, Below<length>());
      (operands.store(site, values), ...);
      return true;
    }(try_load(operands, site)...);
  }

  /// Has some lane visit each element of each cell that is left. On the host a thread has no neighbours.
  template <class Visit>
  static SJ_INLINE void share_out(bool is_left, Count item, Count column, const Visit& visit) {
#ifdef SCALARJIT_HOST
    for (int element = 0; element < length && is_left; ++element) visit(item, column, element);
#else
    const uint32_t lane = threadIdx.x % 32;
#pragma unroll 1
    for (uint32_t owners = __ballot_sync(~0u, is_left); owners != 0;) {
      // Each group of `length` lanes takes the next owner from the top.
      int owner = -1;
#pragma unroll
      for (int group = 0; group < 32 / length; ++group) {
        const int highest = 31 - __clz(owners);
        owner = lane >= group * length ? highest : owner;
        owners &= ~(1u << (highest & 31));
      }
      const Count its_item = __shfl_sync(~0u, item, owner);
      const Count its_column = Plan::runs_on ? 0 : __shfl_sync(~0u, column, owner);
      if (owner >= 0) visit(its_item, its_column, lane % length);
    }
#endif
  }
};

}  // namespace sj::detail
