#pragma once

#include "access.cuh"

// An operand loads and stores the values of a cell, and `compute` runs the statement in between.

namespace sj::detail {

enum Use { in = 1, out = 2, inout = in | out };

/// Where a cell is. If it crosses the end of a row, its elements from `before_break` on lie in the next row,
/// which `last` is in.
template <class Count, class CellBox, class RaggedAxes = AxisList<>>
struct Site {
  using Cell = CellBox;
  using Ragged = RaggedAxes;
  using Point = Array<Count, Cell::rank>;

  Point first;
  Point last;
  int before_break;
  Array<int, Cell::rank> room;  // Along the Ragged axes, how many of the cell's elements exist.
  bool exists = true;           // If not, loading it touches no memory and gives zeros.

  /// The site of the cell with these numbers along the axes.
  template <int... Axis>
  static SJ_INLINE Site of_cell(const Point& numbers, List<Axis...>) {
    return {{numbers.at[Axis] * known<Cell::at(Axis)>...}};
  }

  /// How much further on the elements past the break are than the strides alone would put them.
  template <class Offset>
  SJ_INLINE Offset jump(const Array<Offset, Cell::rank>& strides) const {
    return dot(last, strides) - dot(first, strides) - (Cell::count - 1) * strides.at[0];
  }

  /// For every element, the value for its side of the break.
  template <class T, int... E>
  SJ_INLINE Array<T, Cell::count> sides(T before, T after, List<E...>) const {
    return {(E < before_break ? before : after)...};
  }

  /// Where every element is, given where the first is: an address or a number.
  template <class Place, class Offset, int... E>
  SJ_INLINE Array<Place, Cell::count> places(Place start, const Array<Offset, Cell::rank>& strides,
                                             Offset jump, List<E...>) const {
    const Place past_break = start + jump;
    return {(E < before_break ? start : past_break) + Cell::template offset_of<E>(strides)...};
  }
};

/// Where one of a cell's elements is, given where the first is.
template <class Cell, class Point, int... Axis>
SJ_INLINE Point element_of(Point point, uint32_t element, List<Axis...>) {
  ((point.at[Axis] += element % known<Cell::at(Axis)>, element /= known<Cell::at(Axis)>), ...);
  return point;
}

/// Whether a site holds a cell that the plan's runs describe. Any other box moves element by element.
template <class Plan, class Where>
constexpr bool has_runs = is_same<typename Plan::Cell, typename Where::Cell>&& Plan::Cell::count > 1;

template <class Memory, class T, class Address, int... E>
SJ_INLINE Array<T, sizeof...(E)> load_each(const Array<Address, sizeof...(E)>& addresses, bool enabled,
                                           List<E...>) {
  return {Memory::template load<sizeof(T)>(addresses.at[E], enabled).template get<T>()...};
}

template <class Memory, class T, class Address, int... E>
SJ_INLINE void store_each(const Array<T, sizeof...(E)>& values, const Array<Address, sizeof...(E)>& addresses,
                          List<E...>) {
  Word<sizeof(T)> words[sizeof...(E)]{};
  ((words[E].put(values.at[E]), Memory::store(addresses.at[E], words[E])), ...);
}

/// An operand in global memory. Strides and bounds count bytes.
template <class Plan, class T, Use Usage, class Access>
struct Tensor {
  using Offset = typename Plan::Offset;
  static constexpr int rank = Plan::Cell::rank;
  template <class Where>
  using Move = Mover<T, typename Plan::Cell, Access, GlobalSpace, typename Where::Ragged>;

  Byte* origin;
  Array<Offset, rank> strides;
  Array<Offset, 2> bounds;  // Nothing outside them may be read.

  SJ_INLINE explicit Tensor(const T* pointer) : origin((Byte*)pointer), strides{}, bounds{} {}

  static constexpr bool prefetches = Access::has_gaps;
  static constexpr int staged = 0;  // The directions in which it passes through shared memory.

  /// The earlier this comes before the store, the more it helps.
  template <class Where>
  SJ_INLINE void prefetch(const Where& site) const {
    if constexpr (prefetches) {
      Move<Where>::prefetch_runs(origin + dot(site.first, strides), strides, site.room,
                                 Below<Move<Where>::Runs::count>());
    }
  }

  template <class Where>
  SJ_INLINE Array<T, Where::Cell::count> load(const Where& site) const {
    if constexpr ((Usage & in) == 0) {
      return {};
    } else if constexpr (!has_runs<Plan, Where>) {
      return load_elements(site, 0, site.exists);
    } else if constexpr (Access::breaks && Access::Run::count > 1 && Access::Steps::at(0) == 0) {
      // It has one value a row.
      const auto value_at = [&](const auto& point) SJ_INLINE_LAMBDA {
        return GlobalSpace::load<sizeof(T)>(origin + dot(point, strides), site.exists).template get<T>();
      };
      const T before = value_at(site.first);
      return site.sides(before, value_at(site.last), Below<Where::Cell::count>());
    } else if constexpr (!Access::breaks && !Move<Where>::strays) {
      return load_words(site);
    } else {
      const Offset jump = Access::breaks ? site.jump(strides) : 0;
      if ((jump == 0 && has_room_for_words(site)) || !site.exists) return load_words(site);
      return load_elements(site, jump, true);
    }
  }

  template <class Where>
  SJ_INLINE auto load_words(const Where& site) const {
    return Move<Where>::load(origin + dot(site.first, strides), strides, site.room, site.exists);
  }

  template <class Where>
  SJ_INLINE auto load_elements(const Where& site, Offset jump, bool enabled) const {
    constexpr Below<Where::Cell::count> elements;
    return load_each<GlobalSpace, T>(site.places(origin + dot(site.first, strides), strides, jump, elements),
                                     enabled, elements);
  }

  /// At the view's very ends, a cell's words may reach past it.
  template <class Where>
  SJ_INLINE bool has_room_for_words(const Where& site) const {
    using Own = Move<Where>;
    const Offset offset = dot(site.first, strides);
    return !Own::strays ||
           has_margin(offset + Own::touch_begin, offset + Own::touch_end, Own::Runs::extents());
  }

  template <class Where>
  SJ_INLINE void store(const Where& site, const Array<T, Where::Cell::count>& values) const {
    Byte* const first = origin + dot(site.first, strides);
    constexpr Below<Where::Cell::count> elements;
    if constexpr ((Usage & out) != 0 && has_runs<Plan, Where>) {
      Move<Where>::store(values, first, strides, site.room);
    } else if constexpr ((Usage & out) != 0) {
      store_each<GlobalSpace>(values, site.places(first, strides, Offset(0), elements), elements);
    }
  }

  /// Whether the bytes [begin, end) are in bounds, from whichever point of a box of `size` they are counted.
  SJ_INLINE bool has_margin(Offset begin, Offset end, const Array<int, rank>& size) const {
    const Array<Offset, 2> box = byte_range(size, strides, 0, Below<rank>());
    return (bounds.at[0] <= begin + box.at[0]) & (end + box.at[1] <= bounds.at[1]);
  }

  template <class Point>
  SJ_INLINE void move_origin(const Point& point) {
    const Offset offset = dot(point, strides);
    origin += offset;
    bounds = {bounds.at[0] - offset, bounds.at[1] - offset};
  }
};

/// `i` or one of `i0`, `i1`, ...: an operand whose value is its own offset.
template <class Plan>
struct Index {
  int64_t origin;
  Array<int64_t, Plan::Cell::rank> strides;
  uint32_t highest = 0;  // If set, it tells the compiler the range, so that coordinates can take 32 bits.

  template <class Where>
  SJ_INLINE auto load(const Where& site) const {
    const int64_t jump = Plan::wraps ? site.jump(strides) : 0;
    const int64_t first = origin + dot(site.first, strides);
    return site.places(highest == 0 ? first : min(uint32_t(first), highest), strides, jump,
                       Below<Where::Cell::count>());
  }

  static constexpr bool prefetches = false;
  static constexpr int staged = 0;
  template <class Where>
  SJ_INLINE void prefetch(const Where&) const {}
  template <class Where, class Values>
  SJ_INLINE void store(const Where&, const Values&) const {}

  template <class Point>
  SJ_INLINE void move_origin(const Point& point) {
    origin += dot(point, strides);
  }
};

/// Elements that hang over an edge are never stored, so a harmless statement need not pay to skip them.
/// A statement that is too long to compile for every element runs in a loop, over values in local memory.
template <bool IsHarmless, int Inlined, class Where, class Visit, int... E>
SJ_INLINE void for_each_element(const Where& site, const Visit& visit, List<E...>) {
  if constexpr (int(sizeof...(E)) > Inlined) {
    const uint64_t present =
        ((uint64_t(Where::Cell::template is_within<E>(site.room, typename Where::Ragged())) << E) | ...);
#pragma unroll(Inlined > 4 ? 4 : 1)
    for (int element = 0; element < int(sizeof...(E)); ++element) {
      if (Where::Ragged::size == 0 || (present >> element & 1) != 0) visit(element);
    }
  } else if constexpr (IsHarmless || Where::Ragged::size == 0) {
    (visit(E), ...);
  } else {
    ((Where::Cell::template is_within<E>(site.room, typename Where::Ragged()) ? visit(E) : void()), ...);
  }
}

/// All of a cell's loads come before its first store, which is what lets identical views run in place.
template <bool IsHarmless = false, int Inlined = 64, class Where, class Statement, class... Operands>
SJ_INLINE void compute(const Where& site, const Statement& statement, const Operands&... operands) {
  [&](auto... values) SJ_INLINE_LAMBDA {
    const auto evaluate = [&](int element) SJ_INLINE_LAMBDA { statement(values.at[element]...); };
    for_each_element<IsHarmless, Inlined>(site, evaluate, Below<Where::Cell::count>());
    (operands.store(site, values), ...);
  }(operands.load(site)...);
}

}  // namespace sj::detail
