#pragma once

#include "../indexed.cuh"
#include "tiles.hpp"

// Cursors for indexed operands. Where a lookup walks along a table's contiguous axis, a strip's elements are
// a row of that table, which is found and checked once. Any other is checked at each element.

namespace sj::detail {

template <class Table>
struct TableCursor {
  const Table* table;

  template <Elements Known>
  SJ_INLINE Visit<Table> load(int64_t) const {
    return {table, table->origin, Known < absent || !Table::is_written};
  }
  template <Elements Known>
  SJ_INLINE void store(int64_t, const Visit<Table>& visit) const {
    if (Known != muted && __builtin_expect(visit.has_missed & visit.exists, false))
      table->report(visit.miss());
  }
};

template <class Table, class Where>
SJ_INLINE TableCursor<Table> cursor_of(const Visits<Table>& visits, const Where&) {
  return {visits.table};
}

struct Add;

/// One element of a row, as the statement sees it.
template <class T>
struct Held {
  T* address;
  bool is_inside;
  bool has_missed = false;

  SJ_INLINE bool contains() const { return is_inside; }
  SJ_INLINE T read_or_zero() const {
    if (is_inside) return read_element(address);
    return T{};
  }
  SJ_INLINE T read() {
    has_missed = !is_inside;
    return read_or_zero();
  }
  SJ_INLINE void write(T value) {
    has_missed = !is_inside;
    if (is_inside) *address = value;
  }
  /// It needs no atomic instruction: one thread runs the launch, and launches with atomics take turns.
  template <class Value, class Operation = Add>
  SJ_INLINE void add(const Value& given) {
    static_assert(is_real<T>, "an atomic needs a real element");
    const T value = given;
    has_missed = !is_inside;
    if (is_inside) *address = Operation::of(read_element(address), value);
  }
};

/// Coordinate number Moving grows by 1 along a strip, and the others stay. If Jumps, data say where a row is.
template <int Moving, bool Jumps>
struct Along {
  static constexpr int moving = Moving;
  static constexpr int step = 1;
  static constexpr bool jumps = Jumps;
};

template <class Plan, class Kind, class Table, class Locate>
struct RowCursor {
  using T = typename Table::Value;
  const Table& table;
  const Locate& locate;
  Point<Plan> first;
  mutable T* row;  // Where element 0 would be.

  SJ_INLINE auto place_of(int64_t k) const {
    Point<Plan> point = first;
    point.at[Plan::inner] += k;
    return locate(point);
  }

  template <Elements Known>
  SJ_INLINE Held<T> load(int64_t k) const {
    if constexpr (Known == inside) return {row + k * Kind::step, true};
    const auto place = place_of(k);
    return {(T*)(table.origin + table.offset_of(place)), table.holds(place)};
  }
  template <Elements Known>
  SJ_INLINE void store(int64_t k, const Held<T>& held) const {
    if (Known != inside && held.has_missed) table.report(table.miss_of(place_of(k)));
  }
};

template <class Plan, class Kind, class Table, class Locate>
SJ_INLINE Interval unchecked_part(const RowCursor<Plan, Kind, Table, Locate>& cursor, Interval interval) {
  const auto place = cursor.place_of(0);
  const int64_t start = place.at[Kind::moving];
  const int64_t limit = cursor.table.limit(place, Kind::moving);
  const bool misses = !cursor.table.template holds<Kind::moving>(place) || start >= limit - interval.begin ||
                      start <= -interval.end;
  if (misses || interval.begin == interval.end) return {interval.end, interval.end};
  return {max(interval.begin, -start), min(interval.end, limit - start)};
}

/// A lookup among a schedule's operands. `locate` gives its coordinates at a point.
template <class Plan, class Kind, class Table, class Locate>
struct RowLookup {
  const Table& table;
  const Locate& locate;

  SJ_INLINE RowCursor<Plan, Kind, Table, Locate> cursor(const Point<Plan>& first) const {
    return {table, locate, first, (typename Table::Value*)(table.origin + table.offset_of(locate(first)))};
  }
};

template <class Plan, class Kind, class Table, class Locate>
SJ_INLINE void announce_strip(const RowLookup<Plan, Kind, Table, Locate>& lookup, const Point<Plan>& first,
                              int64_t count) {
  // The processor finds the rest of a longer row.
  constexpr int64_t most_bytes = 1024;
  if constexpr (Kind::jumps)
    prefetch(lookup.cursor(first).row, min(count * int64_t(sizeof(typename Table::Value)), most_bytes));
}

template <class Plan, class Kind, class Table, class Locate>
SJ_INLINE RowLookup<Plan, Kind, Table, Locate> rows_of(const Table& table, const Locate& locate) {
  return {table, locate};
}

}  // namespace sj::detail
