#pragma once

#include "../pace.cuh"
#include "lookups.hpp"

// A lookup that follows a ramp. Each stretch of a strip over which that is steady is read as a row, and the
// few elements around its bends are checked one at a time.

namespace sj::detail {

/// The elements that a steady ramp reaches are Step apart. If it divides, they are repeated in a buffer.
template <class RampPace, int Step>
struct Stretches : RampPace {
  static constexpr int table_step = Step;
  static constexpr int step = RampPace::divisor > 1 ? 1 : Step;
  static constexpr bool jumps = false;
};

template <class Plan, class Kind, class Table, class Locate>
struct StretchCursor : RowCursor<Plan, Kind, Table, Locate> {
  typename Table::Value* repeated;

  SJ_INLINE bool is_steady(int64_t begin, int64_t end) const {
    const auto first = this->place_of(begin);
    const auto last = this->place_of(end - 1);
    return Kind::template is_kept<typename Table::Count>(first, last, end - begin) &
           this->table.holds(first) & this->table.holds_on(last, Kind::moving);
  }

  SJ_INLINE void move_to(Interval stretch) const {
    const auto place = this->place_of(stretch.begin);
    auto* const source = (typename Table::Value*)(this->table.origin + this->table.offset_of(place));
    if constexpr (Kind::divisor == 1) {
      this->row = source - stretch.begin * Kind::step;
    } else {
      const int64_t phase = Kind::phase_of(place);
      const int64_t count = (phase + stretch.end - stretch.begin - 1) / Kind::divisor + 1;
      // The compiler does not vectorise copies of a struct.
      using Bits = BitsOf<sizeof(*source)>;
#pragma GCC ivdep
      for (int64_t k = 0; k < count; ++k) {
        const Bits value = ((const Bits*)source)[k * Kind::table_step];
        for (int copy = 0; copy < Kind::divisor; ++copy) ((Bits*)repeated)[k * Kind::divisor + copy] = value;
      }
      this->row = repeated + phase - stretch.begin;
    }
  }
};

/// Bends are mostly near a strip's ends, so the search starts from there.
template <class Plan, class Kind, class Table, class Locate>
SJ_INLINE Interval unchecked_part(const StretchCursor<Plan, Kind, Table, Locate>& cursor, Interval interval) {
  constexpr int64_t shortest = 8;
  constexpr int64_t stride = shortest / 2;
  int64_t begin = interval.begin;
  while (begin + shortest <= interval.end && !cursor.is_steady(begin, begin + shortest)) begin += stride;
  if (begin + shortest > interval.end) return {interval.end, interval.end};

  int64_t end = interval.end;
  for (int64_t back = stride; !cursor.is_steady(begin, end); back *= 2)
    end = max(end - back, (begin + shortest + end) / 2);
  cursor.move_to({begin, end});
  return {begin, end};
}

template <class Plan, class Kind, class Table, class Locate>
struct RampLookup {
  using Repeated =
      Buffer<typename Table::Value, Kind::divisor == 1 ? 1 : Plan::tile_width + 2 * Kind::divisor>;
  const Table& table;
  const Locate& locate;
  alignas(line_bytes) mutable Repeated repeated{};

  SJ_INLINE StretchCursor<Plan, Kind, Table, Locate> cursor(const Point<Plan>& first) const {
    return {{table, locate, first, nullptr}, repeated.at};
  }
};

template <class Plan, class Kind, class Table, class Locate>
SJ_INLINE RampLookup<Plan, Kind, Table, Locate> ramps_of(const Table& table, const Locate& locate) {
  return {table, locate};
}

}  // namespace sj::detail
