#pragma once

#include "access.cuh"

// An operand loads and stores the values of a cell, and `compute` runs the statement in between.

namespace sj::detail {

enum Use { in = 1, out = 2, inout = in | out };

/// Where a cell is. If it crosses the end of a row, its elements from `before_break` on lie in the next row,
/// which `last` is in.
template <class Count, class CellBox, class RaggedAxes = Axes<>>
struct Site {
  using Cell = CellBox;
  using Ragged = RaggedAxes;
  using Point = Array<Count, Cell::rank>;

  Point first;
  Point last;
  int before_break;
  Array<int, Cell::rank> room;  // Along the Ragged axes, how many of the cell's elements exist.

  /// How much further on the elements past the break are than the strides alone would put them.
  template <class Offset>
  SJ_INLINE Offset jump(const Array<Offset, Cell::rank>& strides) const {
    return dot(last, strides) - dot(first, strides) - (Cell::count - 1) * strides[0];
  }

  template <class Offset>
  SJ_INLINE Offset offset_within(int element, const Array<Offset, Cell::rank>& strides, Offset jump) const {
    return dot(corner<Cell>(element), strides) + (element < before_break ? 0 : jump);
  }
};

/// An operand in global memory. Strides and bounds count bytes.
template <class Plan, class T, Use Usage, class Access>
struct Tensor {
  using Offset = typename Plan::Offset;
  using Cell = typename Plan::Cell;

  Byte* origin;
  Array<Offset, Cell::rank> strides;
  Array<Offset, 2> bounds;  // Nothing outside [origin + bounds[0], origin + bounds[1]) may be read.

  SJ_INLINE explicit Tensor(const T* pointer) : origin((Byte*)pointer), strides{}, bounds{} {}

  template <class Where>
  SJ_INLINE auto load(const Where& site) const {
    Array<T, Where::Cell::count> values;
    if constexpr ((Usage & in) != 0) {
      const Offset offset = dot(site.first, strides);
      const Offset jump = Access::breaks ? site.jump(strides) : 0;
      if constexpr (Where::Cell::count > 1) {
        using Move = Mover<T, Cell, Access, Global, typename Where::Ragged>;
        if (jump == 0 && (!Move::strays || has_margin(offset + Move::touch_begin, offset + Move::touch_end,
                                                      Move::Runs::extents()))) {
          Move::load(values, origin + offset, strides, site.room);
          return values;
        }
      }
#pragma unroll
      for (int k = 0; k < Where::Cell::count; ++k) {
        Byte* from = origin + (offset + site.offset_within(k, strides, jump));
        values[k] = Global::load<sizeof(T)>(from).template get<T>(0);
      }
    }
    return values;
  }

  template <class Where>
  SJ_INLINE void store(const Where& site, const Array<T, Where::Cell::count>& values) const {
    if constexpr ((Usage & out) != 0) {
      Byte* first = origin + dot(site.first, strides);
      if constexpr (Where::Cell::count > 1) {
        Mover<T, Cell, Access, Global, typename Where::Ragged>::store(values, first, strides, site.room);
      } else {
        Word<sizeof(T)> word{};
        word.put(0, values[0]);
        Global::store(first, word);
      }
    }
  }

  /// Whether the bytes [begin, end) are in bounds wherever in a box of `size` they are counted from.
  SJ_INLINE bool has_margin(Offset begin, Offset end, const Array<int, Cell::rank>& size) const {
#pragma unroll
    for (int axis = 0; axis < Cell::rank; ++axis) {
      const Offset reach = (size[axis] - 1) * strides[axis];
      begin += strides[axis] < 0 ? reach : 0;
      end += strides[axis] < 0 ? 0 : reach;
    }
    return bounds[0] <= begin && end <= bounds[1];
  }

  /// The same operand, with its origin at a point.
  template <class Point>
  SJ_INLINE Tensor from(const Point& point) const {
    const Offset offset = dot(point, strides);
    Tensor moved = *this;
    moved.origin += offset;
    moved.bounds = {bounds[0] - offset, bounds[1] - offset};
    return moved;
  }
};

/// `i` or one of `i0`, `i1`, ...: an operand whose value is its own offset.
template <class Plan>
struct Index {
  int64_t origin;
  Array<int64_t, Plan::Cell::rank> strides;

  template <class Where>
  SJ_INLINE auto load(const Where& site) const {
    const int64_t first = origin + dot(site.first, strides);
    const int64_t jump = Plan::wraps ? site.jump(strides) : 0;
    Array<int64_t, Where::Cell::count> values;
#pragma unroll
    for (int k = 0; k < Where::Cell::count; ++k) values[k] = first + site.offset_within(k, strides, jump);
    return values;
  }

  template <class Where, class Values>
  SJ_INLINE void store(const Where&, const Values&) const {}

  template <class Point>
  SJ_INLINE Index from(const Point& point) const {
    return {origin + dot(point, strides), strides};
  }
};

/// All of a cell's loads come before its first store, which is what lets identical views run in place.
template <class Where, class Statement, class... Operands>
SJ_INLINE void compute(const Where& site, const Statement& statement, const Operands&... operands) {
  using Cell = typename Where::Cell;
  [&](auto... values) {
#pragma unroll
    for (int k = 0; k < Cell::count; ++k) {
      if (is_below<typename Where::Ragged>(corner<Cell>(k), site.room)) statement(values[k]...);
    }
    (operands.store(site, values), ...);
  }(operands.load(site)...);
}

}  // namespace sj::detail
