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

  static SJ_INLINE Array<int, rank> extents() { return {Extents...}; }

  static __device__ constexpr int pitch(int axis) {
    int product = 1;
    for (int k = 0; k < axis; ++k) product *= Box::at(k);
    return product;
  }
  static __device__ constexpr int coordinate(int element, int axis) {
    return element / pitch(axis) % Box::at(axis);
  }
};

/// Turns division by `value` into a multiplication and a shift, for dividends below half of the type's range.
template <class Count>
struct Reciprocal {
  Count value;
  Count multiplier;
  Count shift;
};

/// Either a literal, which the compiler divides by in its own way, or a kernel parameter.
template <class Count>
struct Divisor : Reciprocal<Count> {
  bool is_literal;

  SJ_INLINE Divisor(Count literal = 1) : Reciprocal<Count>{literal, 0, 0}, is_literal(true) {}
  SJ_INLINE Divisor(const Reciprocal<Count>& parameter) : Reciprocal<Count>(parameter), is_literal(false) {}

  SJ_INLINE Count quotient(Count n) const {
    if (is_literal) return n / this->value;
    const Count high = sizeof(Count) == 4 ? __umulhi(n, this->multiplier) : __umul64hi(n, this->multiplier);
    return (high + n) >> this->shift;
  }
  SJ_INLINE Count remainder(Count n) const {
    return is_literal ? n % this->value : n - quotient(n) * this->value;
  }
};

/// The coordinates of item n, when items are numbered along the axes of Order. Other axes get 0.
template <class Order, class Count, int Rank>
SJ_INLINE Array<Count, Rank> split(Count n, const Array<Divisor<Count>, Rank>& extents) {
  Array<Count, Rank> point{};
#pragma unroll
  for (int k = 0; k < Order::size; ++k) {
    const Divisor<Count>& extent = extents[Order::at(k)];
    point[Order::at(k)] = k + 1 < Order::size ? extent.remainder(n) : n;
    n = extent.quotient(n);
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
