#pragma once

#include "../memory.cuh"

// A strip is some consecutive elements along Plan::inner, and one plain loop runs the text over it, which the
// compiler vectorises. Each operand gives that loop a cursor, whose `load` and `store` take an element's
// number.

namespace sj::detail {

/// There is a spare axis after the last, whose extent is 1.
template <class Plan>
using Point = Array<int64_t, Plan::rank + 1>;

/// What is known of the elements in a loop.
enum Elements {
  inside,   // Every row lookup is in range.
  checked,  // Some may not be.
  absent,   // They stand in for the members of empty groups.
  muted,    // Likewise, and a bad coordinate may be a missing member's, so none is reported.
};

constexpr int line_bytes = 64;

SJ_INLINE void prefetch(const void* first, int64_t bytes) {
#pragma GCC unroll 1
  for (int64_t at = 0; at < bytes; at += line_bytes) __builtin_prefetch((const Byte*)first + at);
}

template <int Bytes>
using BitsOf =
    Either<Bytes == 1, uint8_t, Either<Bytes == 2, uint16_t, Either<Bytes == 4, uint32_t, uint64_t>>>;

/// The lanes with these numbers, where those of `b` follow those of `a`.
template <int... Lane, class Vector>
SJ_INLINE Vector shuffled(Vector a, Vector b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Lane...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Lane...});
#endif
}

/// Room for values that need have neither a default constructor nor an assignment.
template <class T, int Size>
union Buffer {
  T at[Size];

  SJ_INLINE Buffer() {}
  SJ_INLINE void put(int64_t k, const T& value) {
    if constexpr (__is_trivially_assignable(T&, const T&)) {
      at[k] = value;
    } else {
      __builtin_memcpy((void*)(at + k), &value, sizeof value);
    }
  }
};

/// An operand's stride, in elements, that the kernel takes as a parameter.
constexpr int any_step = 1 << 30;

template <class T>
SJ_INLINE T read_element(const T* address) {
  if constexpr (is_same<T, bool>) {
    return *reinterpret_cast<const uint8_t*>(address) != 0;
  } else {
    return *address;
  }
}

/// Without members, only an operand that IsPresent has memory.
template <class T, bool Reads, bool Writes, bool IsPresent>
struct Cursor {
  const T* source;
  int64_t source_step;
  T* target;
  int64_t target_step;

  template <Elements Known>
  SJ_INLINE T load(int64_t k) const {
    if constexpr (Reads && (IsPresent || Known < absent)) return read_element(source + k * source_step);
    return T{};
  }
  template <Elements Known>
  SJ_INLINE void store(int64_t k, const T& value) const {
    if constexpr (Writes && (IsPresent || Known < absent)) target[k * target_step] = value;
  }
};

/// An ordinary operand. Steps lists the stride along each axis, or any_step.
template <class Plan, class T, bool Reads, bool Writes, class Steps, bool IsPresent = false>
struct Strided {
  T* origin;
  Point<Plan> strides{};  // In bytes.

  SJ_INLINE explicit Strided(const T* pointer) : origin(const_cast<T*>(pointer)) {}

  template <int Axis>
  SJ_INLINE int64_t step() const {
    constexpr int literal = Steps::at(Axis);
    return literal == any_step ? strides.at[Axis] >> __builtin_ctz(sizeof(T)) : literal;
  }
  SJ_INLINE T* address(const Point<Plan>& point) const { return address(point, Below<Plan::rank>()); }
  template <int... Axis>
  SJ_INLINE T* address(const Point<Plan>& point, List<Axis...>) const {
    return origin + (int64_t(0) + ... + (point.at[Axis] * step<Axis>()));
  }

  SJ_INLINE Cursor<T, Reads, Writes, IsPresent> cursor(const Point<Plan>& first) const {
    return {address(first), step<Plan::inner>(), address(first), step<Plan::inner>()};
  }
};

/// An input with one value a strip. It is read ahead of the loop, in which any store might seem to change it.
template <class Plan, class T, class Steps>
struct Uniform : Strided<Plan, T, true, false, Steps> {
  using Uniform::Strided::Strided;

  struct Constant {
    T value;

    template <Elements>
    SJ_INLINE T load(int64_t) const {
      return value;
    }
    template <Elements>
    SJ_INLINE void store(int64_t, const T&) const {}
  };

  SJ_INLINE Constant cursor(const Point<Plan>& first) const { return {read_element(this->address(first))}; }
};

/// A coordinate, or the flat index.
template <class Plan>
struct Index {
  int64_t origin;
  Point<Plan> strides;
  uint32_t highest;

  struct Counter {
    int64_t first;
    int64_t step;

    template <Elements>
    SJ_INLINE int64_t load(int64_t k) const {
      return first + k * step;
    }
    template <Elements>
    SJ_INLINE void store(int64_t, int64_t) const {}
  };

  SJ_INLINE Counter cursor(const Point<Plan>& first) const {
    return {origin + dot(first, strides), strides.at[Plan::inner]};
  }
};

template <class Operand, class Where>
SJ_INLINE auto cursor_of(const Operand& operand, const Where& first) {
  return operand.cursor(first);
}

/// An operand's value at one point, for a function that finds a row.
template <class Operand, class Where>
SJ_INLINE auto value_at(const Operand& operand, const Where& point) {
  return cursor_of(operand, point).template load<checked>(0);
}

/// The elements from `begin` up to `end`.
struct Interval {
  int64_t begin;
  int64_t end;
};

/// The first part of an interval for which a cursor needs no check. If there is none, it lies at the end.
template <class AnyCursor>
SJ_INLINE Interval unchecked_part(const AnyCursor&, Interval interval) {
  return interval;
}

constexpr int any_pass = 32;

/// Most cursors reach memory themselves, and have nothing to do around a strip.
template <int Pass, class AnyCursor>
SJ_INLINE void begin_strip(const AnyCursor&, int64_t) {}
template <class AnyCursor>
SJ_INLINE void end_strip(const AnyCursor&, int64_t) {}

/// Calls visit(k, values...) for each element, and if Stores, stores what that leaves in the values.
template <class Plan, Elements Known, bool Stores, class Visitor, class... Cursors>
SJ_INLINE void for_each_element(Interval interval, const Visitor& visit, const Cursors&... cursors) {
  const auto run = [&](int64_t k, auto... values) {
    visit(k, values...);
    if constexpr (Stores) (cursors.template store<Known>(k, values), ...);
  };
  if constexpr (Plan::is_independent) {
#pragma GCC ivdep
    for (int64_t k = interval.begin; k < interval.end; ++k) run(k, cursors.template load<Known>(k)...);
  } else {
    for (int64_t k = interval.begin; k < interval.end; ++k) run(k, cursors.template load<Known>(k)...);
  }
}

/// The same for a whole strip, of which only some parts may need checks.
template <class Plan, bool Stores, int Pass = any_pass, class Visitor, class... Cursors>
SJ_INLINE void run_strip(int64_t count, const Visitor& visit, const Cursors&... cursors) {
  (begin_strip<Pass>(cursors, count), ...);
  if constexpr (Plan::has_rows) {
    for (int64_t done = 0; done < count;) {
      Interval middle = {done, count};
      ((middle = unchecked_part(cursors, middle)), ...);
      for_each_element<Plan, checked, Stores>({done, middle.begin}, visit, cursors...);
      for_each_element<Plan, inside, Stores>(middle, visit, cursors...);
      done = middle.end;
    }
  } else {
    for_each_element<Plan, checked, Stores>({0, count}, visit, cursors...);
  }
  if constexpr (Stores) (end_strip(cursors, count), ...);
}

}  // namespace sj::detail
