#pragma once

#include "index.cuh"

// A ramp is a coordinate that follows an index at a steady pace between a few bends, as `wrap(i1 + 3, n)`,
// `reflect(i1 - 3, n)`, `2 * i1` and `i1 / 2` do. It is built up from the index in stages, and a stage can
// fall behind its steady pace but never get ahead of it. So if each stage has kept pace from a cell's first
// element to its last, it has done so all the way, and the cell's elements are a run in the table.

namespace sj::detail {

/// A place, and the stages of one of its coordinates from the outermost to the index.
template <class Where, class... Stage>
struct Traced : Where {
  using Sizes = List<sizeof(Stage)...>;

  int64_t stages[sizeof...(Stage)];
  bool is_exact;  // Whether int64_t holds them all.
};

/// g++ would leave a plain copy of a base in memory.
template <class Where, int... K, class... Stage>
SJ_INLINE Traced<Where, Stage...> traced_by_parts(const Where& place, List<K...>, Stage... stages) {
  return {{{place.at[K]...}, place.narrow},
          {int64_t(stages)...},
          ((!is_one_of<Stage, unsigned long, uint64_t> || int64_t(stages) >= 0) && ...)};
}

template <class Where, class... Stage>
SJ_INLINE Traced<Where, Stage...> traced(const Where& place, Stage... stages) {
  return traced_by_parts(place, Below<sizeof(place.at) / sizeof(place.at[0])>(), stages...);
}

/// Coordinate number Moving is the ramp, whose stage k grows by Steps::at(k) for each element. The first
/// Quotients of them instead grow by that for each Divisor elements, and the next one is the dividend. The
/// others than Bending are sums, products and casts.
template <int Moving, class Steps, class Bending, int Quotients, int Divisor>
struct Pace {
  static constexpr int moving = Moving;
  static constexpr int divisor = Divisor;

  /// How many elements before this one have the same quotient.
  template <class Where>
  static SJ_INLINE int phase_of(const Where& place) {
    return uint64_t(place.stages[Quotients]) % Divisor;
  }

  /// Whether it holds over `length` elements, in a table whose extents are Counts.
  template <class Count, class Where, class Length>
  static SJ_INLINE bool is_kept(const Where& first, const Where& last, Length length) {
    return is_kept_by_all<Count>(first, last, length, Below<Steps::size>());
  }

 private:
  template <class Count, class Where, class Length, int... K>
  static SJ_INLINE bool is_kept_by_all(const Where& first, const Where& last, Length length, List<K...>) {
    // Division rounds towards zero, which breaks the rhythm below it.
    const bool is_rhythmic = Divisor == 1 || first.stages[Quotients] >= 0;
    return ((first.is_exact & last.is_exact & is_rhythmic) & ... & is_kept_by<K, Count>(first, last, length));
  }

  /// A sum or a product keeps pace unless it wraps around in a narrow type. The outermost stage matters only
  /// if it is in range.
  template <int K, class Count, class Where, class Length>
  static SJ_INLINE bool is_kept_by(const Where& first, const Where& last, Length length) {
    constexpr int step = Steps::at(K);
    const Length rise =
        step * Length(K < Quotients ? uint32_t(phase_of(first) + length - 1) / Divisor : length - 1);
    if constexpr (!Bending::template has<K> && Where::Sizes::at(K) == 8) return true;
    if constexpr (K == 0) return Count(last.at[Moving]) - Count(first.at[Moving]) == Count(rise);
    return uint64_t(last.stages[K]) - uint64_t(first.stages[K]) == uint64_t(rise);
  }
};

}  // namespace sj::detail
