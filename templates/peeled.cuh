#pragma once

#include "row_writers.cuh"
#include "rows.cuh"

// A scatter's rows may start anywhere. If it is all that a call writes, each row is cut into cells at the
// table's own sector boundaries, so that whole cells are aligned there, and the inputs are shifted instead.

namespace sj::detail {

/// Rows that are in range start at a multiple of Granule elements.
template <int Moving, bool StaysInside, Use Usage, int WordBytes, class Sink, int Multiple>
struct PeeledKind
    : RowKind<Moving, StaysInside, Usage, Aligned<WordBytes, void, void>, AlignedWriter<Sink, WordBytes>> {};

template <class Plan, int Moving, bool StaysInside, Use Usage, int WordBytes, class Sink, int Multiple,
          class Table, class Locate, class Point, class Count>
SJ_INLINE Count peel_for(
    const RowLookup<Plan, PeeledKind<Moving, StaysInside, Usage, WordBytes, Sink, Multiple>, Table, Locate>&
        lookup,
    Point point, Count row, bool exists) {
  constexpr int size = sizeof(typename Table::Value);
  const Count column = point.at[0];
  point.at[0] = 0;
  const auto place = lookup.place_at(point, exists);
  Byte* const start = lookup.table.origin + lookup.table.offset_of(place);
  // L2 must fetch the sectors that a row adds to or writes in part, and stalls far less if it is asked early.
  if constexpr (StaysInside) {
    const Count end = min(column + Plan::Cell::count, row);
    const bool is_fetched = !is_same<Sink, Storing> || (column == 0) | (end == row);
    prefetch_sector(start + (column == 0 ? 0 : end - 1) * size,
                    exists & is_fetched & lookup.table.holds(place));
  }
  // A row that is out of range may start anywhere, and the inputs' cells must still be aligned.
  return skew_of<32>(start) / size & -Multiple;
}

}  // namespace sj::detail
