#pragma once

#include "prelude.cuh"

// Coordinates and division. Axis 0 is the output's fastest. A size held in a variable is either a literal,
// which the compiler folds, or a kernel parameter: that is all that tells the two forms of a kernel apart.

namespace sj::detail {

template <class T, int Size>
struct Array {
  T items[Size];
  SJ_INLINE T& operator[](int k) { return items[k]; }
  SJ_INLINE const T& operator[](int k) const { return items[k]; }
};

template <int... Values>
struct List {
  static constexpr int size = sizeof...(Values);
  static __device__ constexpr int at(int k) {
    const int values[] = {Values..., 0};
    return values[k];
  }
};

template <int... Values>
struct Axes : List<Values...> {
  static __device__ constexpr bool has(int axis) { return ((Values == axis) || ...); }
};

/// A small box whose elements are numbered along axis 0 first.
template <int... Extents>
struct Box : List<Extents...> {
  static constexpr int rank = sizeof...(Extents);
  static constexpr int count = (Extents * ...);
  using Unit = Box<(Extents / Extents)...>;

  static __device__ constexpr int pitch(int axis) {
    int k = 0;
    return ((k++ < axis ? Extents : 1) * ...);
  }
  static __device__ constexpr int coordinate(int element, int axis) {
    return element / pitch(axis) % Box::at(axis);
  }
};

/// Division by a multiplication and a shift, exact for dividends below half of the type's range.
template <class Count>
struct Divisor {
  Count value;
  Count multiplier;
  Count shift;

  SJ_INLINE Count quotient(Count n) const {
    if constexpr (sizeof(Count) == 4) {
      return (__umulhi(n, multiplier) + n) >> shift;
    } else {
      return (__umul64hi(n, multiplier) + n) >> shift;
    }
  }
};

/// A literal divisor. Its multiplier is 2^bits * (2^shift / Value - 1), rounded up.
template <uint64_t Value, class Count = uint32_t>
SJ_INLINE Divisor<Count> divisor() {
  constexpr Divisor<Count> result = [] {
    Count shift = 0;
    while (Count(1) << shift < Value) ++shift;
    Count multiplier = 0;
    Count rest = (Count(1) << shift) - Value;
    for (int bit = 0; bit < 8 * int(sizeof(Count)); ++bit) {
      multiplier = 2 * multiplier + 2 * rest / Value;
      rest = 2 * rest % Value;
    }
    return Divisor<Count>{Count(Value), multiplier + (rest != 0), shift};
  }();
  return result;
}

/// The coordinates of item n, when items are numbered along the axes of Order. Other axes get 0.
template <class Order, class Count, int Rank>
SJ_INLINE Array<Count, Rank> split(Count n, const Array<Divisor<Count>, Rank>& extents) {
  Array<Count, Rank> point{};
#pragma unroll
  for (int k = 0; k < Order::size; ++k) {
    const Divisor<Count>& extent = extents[Order::at(k)];
    const Count rest = k + 1 < Order::size ? extent.quotient(n) : 0;
    point[Order::at(k)] = n - rest * extent.value;
    n = rest;
  }
  return point;
}

template <class Count, class Offset, int Rank>
SJ_INLINE Offset dot(const Array<Count, Rank>& point, const Array<Offset, Rank>& strides) {
  Offset sum = 0;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) sum += Offset(point[axis]) * strides[axis];
  return sum;
}

/// The coordinates of an element within a box.
template <class Shape>
SJ_INLINE Array<int, Shape::rank> corner(int element) {
  Array<int, Shape::rank> point;
#pragma unroll
  for (int axis = 0; axis < Shape::rank; ++axis) point[axis] = Shape::coordinate(element, axis);
  return point;
}

/// Whether a point is below the limits on the given axes.
template <class Checked, class A, class B, int Rank>
SJ_INLINE bool is_below(const Array<A, Rank>& point, const Array<B, Rank>& limits) {
  bool below = true;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) below &= !Checked::has(axis) || B(point[axis]) < limits[axis];
  return below;
}

}  // namespace sj::detail
