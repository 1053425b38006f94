#pragma once

#include "prelude.cuh"

// Coordinates and division. Axis 0 is the output's fastest. A size held in a variable is either a literal,
// which the compiler folds, or a kernel parameter: that is all that tells the two forms of a kernel apart.

namespace sj::detail {

template <class T, int Size>
struct Array {
  T at[Size];
};

// Small boxes are walked by pack expansion and not by loops, which would take the optimiser several times as
// long to unroll.
template <int... Values>
struct List {
  static constexpr int size = sizeof...(Values);
  static __device__ constexpr int at(int k) {
    const int values[] = {Values..., 0};
    return values[k];
  }
};

template <int... Values>
struct AxisList : List<Values...> {
  template <int Axis>
  static constexpr bool has = ((Values == Axis) || ...);
};

template <int Count, int... Values>
struct Counting : Counting<Count - 1, Count - 1, Values...> {};
template <int... Values>
struct Counting<0, Values...> {
  using Type = List<Values...>;
};
/// List<0, 1, ..., Count - 1>.
template <int Count>
using Below = typename Counting<Count>::Type;

/// Makes the front end do a calculation.
template <int Value>
constexpr int known = Value;

/// A small box whose elements are numbered along axis 0 first.
template <int... Extents>
struct Box : List<Extents...> {
  static constexpr int rank = sizeof...(Extents);
  static constexpr int count = (Extents * ...);
  using Unit = Box<(Extents / Extents)...>;

  static SJ_INLINE Array<int, rank> extents() { return {Extents...}; }

  static __device__ constexpr int coordinate(int element, int axis) {
    for (int k = 0; k < axis; ++k) element /= Box::at(k);
    return element % Box::at(axis);
  }

  /// The number, in a box that is this one with some axes cut to 1, of the element's remaining coordinates.
  template <class Part>
  static __device__ constexpr int project(int element) {
    int number = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      number = number * Part::at(axis) + coordinate(element, axis) % Part::at(axis);
    }
    return number;
  }

  /// The element that projects to `number`, and that is the `other`-th of those that do.
  template <class Part>
  static __device__ constexpr int join(int number, int other) {
    int element = 0;
    while (project<Part>(element) != number || other-- > 0) ++element;
    return element;
  }

  template <int Element, class Offset>
  static SJ_INLINE Offset offset_of(const Array<Offset, rank>& strides) {
    return offset_of<Element>(strides, Below<rank>());
  }
  template <int Element, class Offset, int... Axis>
  static SJ_INLINE Offset offset_of(const Array<Offset, rank>& strides, List<Axis...>) {
    return (
        (known<coordinate(Element, Axis)> == 0 ? 0 : known<coordinate(Element, Axis)> * strides.at[Axis]) +
        ...);
  }

  /// Whether an element is within `room` on the given axes.
  template <int Element, int... Axis>
  static SJ_INLINE bool is_within(const Array<int, rank>& room, AxisList<Axis...>) {
    return (true & ... & (known<coordinate(Element, Axis)> < room.at[Axis]));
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

  /// Returns n % value, and leaves n / value in n.
  SJ_INLINE Count take_digit(Count& n) const {
    const Count high = sizeof(Count) == 4 ? __umulhi(n, this->multiplier) : __umul64hi(n, this->multiplier);
    const Count quotient = is_literal ? n / this->value : (high + n) >> this->shift;
    const Count remainder = is_literal ? n % this->value : n - quotient * this->value;
    n = quotient;
    return remainder;
  }
};

/// The coordinates of item n, when items are numbered along the given axes. Other axes get 0.
template <class Count, int Rank, int... Axis>
SJ_INLINE Array<Count, Rank> split(Count n, const Array<Divisor<Count>, Rank>& extents, AxisList<Axis...>) {
  constexpr int last = sizeof...(Axis) == 0 ? -1 : List<Axis...>::at(sizeof...(Axis) - 1);
  Array<Count, Rank> point{};
  ((Axis == last ? point.at[Axis] = n : (point.at[Axis] = extents.at[Axis].take_digit(n))), ...);
  return point;
}

template <class Count, class Offset, int Rank, int... Axis>
SJ_INLINE Offset dot(const Array<Count, Rank>& point, const Array<Offset, Rank>& strides, List<Axis...>) {
  return (Offset(0) + ... + (Offset(point.at[Axis]) * strides.at[Axis]));
}
template <class Count, class Offset, int Rank>
SJ_INLINE Offset dot(const Array<Count, Rank>& point, const Array<Offset, Rank>& strides) {
  return dot(point, strides, Below<Rank>());
}

/// Whether a point is below the limits on the given axes.
template <class A, class B, int Rank, int... Axis>
SJ_INLINE bool is_below(const Array<A, Rank>& point, const Array<B, Rank>& limits, AxisList<Axis...>) {
  return (true & ... & (B(point.at[Axis]) < limits.at[Axis]));
}

/// The offsets [begin, end) that a box of `size` covers along the given axes, for elements of `bytes`.
template <class Offset, int Rank, int... Axis>
SJ_INLINE Array<Offset, 2> byte_range(const Array<int, Rank>& size, const Array<Offset, Rank>& strides,
                                      int bytes, List<Axis...>) {
  return {(Offset(0) + ... + (strides.at[Axis] < 0 ? (size.at[Axis] - 1) * strides.at[Axis] : 0)),
          (Offset(bytes) + ... + (strides.at[Axis] < 0 ? 0 : (size.at[Axis] - 1) * strides.at[Axis]))};
}

}  // namespace sj::detail
