#pragma once

#include "strips.hpp"

// A tile is a box of the problem's elements that one thread takes at a time, strip by strip.

namespace sj::detail {

/// It has several elements only along Plan::inner and the axes in Plan::Spanned.
template <class Plan>
struct Tile {
  Point<Plan> corner;
  Point<Plan> sizes;

  /// Calls visit(first) with the first element of each strip.
  template <class Visitor>
  SJ_INLINE void for_each_strip(const Visitor& visit) const {
    Point<Plan> first = corner;
    do visit(first);
    while (advance(first, typename Plan::Spanned()));
  }

 private:
  template <int... Axis>
  SJ_INLINE bool advance(Point<Plan>& point, AxisList<Axis...>) const {
    const auto moves = [&](int axis) {
      if (sizes.at[axis] != 1 && ++point.at[axis] < corner.at[axis] + sizes.at[axis]) return true;
      point.at[axis] = corner.at[axis];
      return false;
    };
    return (moves(Axis) || ...);
  }
};

/// Takes the operands for which a function below has no form of its own.
struct AnyOperand {
  template <class Operand>
  SJ_INLINE AnyOperand(const Operand&) {}
};

/// Most operands are reached where they lie, and have nothing to do around a tile.
template <class Plan>
SJ_INLINE void open_tile(AnyOperand, const Tile<Plan>&) {}
template <class Plan>
SJ_INLINE void close_tile(AnyOperand, const Tile<Plan>&) {}

/// Asks memory for a strip that will be wanted soon. With Plan::jumps, the processor cannot foresee it.
template <class Where>
SJ_INLINE void announce_strip(AnyOperand, const Where&, int64_t) {}

template <class Plan, class T, bool Reads, bool Writes, class Steps, bool IsPresent>
SJ_INLINE void announce_strip(const Strided<Plan, T, Reads, Writes, Steps, IsPresent>& operand,
                              const Point<Plan>& first, int64_t count) {
  constexpr int step = Steps::at(Plan::inner);
  if constexpr (Plan::jumps && step != any_step)
    prefetch(operand.address(first) + min(step, 0) * count, count * abs(step) * sizeof(T));
}

/// The problem cut into tiles, and those dealt to blocks. A block is what one thread takes at a time.
template <class Plan>
struct Tiles {
  uint32_t block = blockIdx.x;  // Within its own item, in a batch.
  Point<Plan> extents;
  Point<Plan> tile;
  int64_t tiles;
  int64_t tiles_per_block;

  /// The corner of tile number n, when tiles are numbered along the given axes.
  template <int... Axis>
  SJ_INLINE Point<Plan> corner_of(int64_t n, Point<Plan> corner, AxisList<Axis...>) const {
    const auto take_digit = [&](int axis) {
      const int64_t count = (extents.at[axis] + tile.at[axis] - 1) / tile.at[axis];
      corner.at[axis] = n % count * tile.at[axis];
      n /= count;
    };
    if (n != 0) (take_digit(Axis), ...);
    return corner;
  }

  /// Moves a corner to the next tile, as an odometer does.
  template <int... Axis>
  SJ_INLINE void advance(Point<Plan>& corner, AxisList<Axis...>) const {
    const auto carries = [&](int axis) {
      corner.at[axis] += tile.at[axis];
      if (corner.at[axis] < extents.at[axis]) return false;
      corner.at[axis] = 0;
      return true;
    };
    (void)(carries(Axis) && ...);
  }

  /// How many of a tile's elements along an axis exist.
  template <int Axis>
  SJ_INLINE int64_t size_along(const Point<Plan>& corner) const {
    if constexpr (Axis == Plan::rank) return 1;
    if constexpr (Axis == Plan::inner && Plan::strip_length > 0) return Plan::strip_length;
    return min(tile.at[Axis], extents.at[Axis] - corner.at[Axis]);
  }

  template <int... Axis>
  SJ_INLINE Tile<Plan> tile_at(const Point<Plan>& corner, List<Axis...>) const {
    return {corner,
            {(Axis == Plan::inner || Plan::Spanned::template has<Axis> ? size_along<Axis>(corner) : 1)...}};
  }

  /// Calls visit(corner) for the tiles from number `first` up to `end`.
  template <class Order, class Visitor>
  SJ_INLINE void for_each_tile(int64_t first, int64_t end, const Point<Plan>& origin,
                               const Visitor& visit) const {
    Point<Plan> corner = corner_of(first, origin, Order());
#pragma GCC unroll 1
    for (int64_t n = first; n < end; ++n, advance(corner, Order())) visit(corner);
  }
};

}  // namespace sj::detail
