#pragma once

#include "indexed.cuh"

// Where a lookup's coordinates walk along a table's contiguous axis, a cell's elements are a row of that
// table. Codegen prints the coordinates as a function of their own, so that the row is found and checked
// once, and moves as whole words: it is loaded before the statement runs, and stored afterwards.

namespace sj::detail {

/// One element of a row, and what the statement has done with it.
template <class T>
struct Held {
  T value;
  // As bools, the compiler would pack these into one register and lose sight of them.
  int is_inside;  // Also if the element does not exist, so that it is never reported.
  int is_used = false;
  int has_missed = false;
  int is_written = false;

  SJ_INLINE bool contains() const { return is_inside; }
  /// An element that is not inside is 0 already, so it needs no test.
  SJ_INLINE T read_or_zero() const { return value; }
  SJ_INLINE T read() {
    if (is_written && !is_inside) value = T{};
    is_used = true;
    has_missed = !is_inside;
    return value;
  }
  SJ_INLINE void write(T next) {
    read();
    is_written = true;
    value = next;
  }
  /// The row's writer adds what the row holds.
  template <class Value>
  SJ_INLINE void add(const Value& given) {
    write(given);
  }
};

/// An operand's value at a site of one element.
template <class Operand, class Where>
SJ_INLINE auto value_at(const Operand& operand, const Where& site) {
  return operand.load(site).at[0];
}

/// Coordinate number Moving grows by 1 along the cell's axis 0, and the others stay. If StaysInside, it is
/// known to be in range. Access tells how a row's words are aligned, and a Writer puts them into memory.
template <int Moving, bool StaysInside, Use Usage, class RowAccess, class RowWriter = void>
struct RowKind {
  using Access = RowAccess;
  using Writer = RowWriter;
  static constexpr int moving = Moving;
  static constexpr bool stays_inside = StaysInside;
  static constexpr Use usage = Usage;
};

/// One cell's rows. Bit e of a mask stands for element e of a row.
template <class Plan, class Kind, class Table, class Where>
struct CellRows {
  using T = typename Table::Value;
  using Offset = typename Table::Offset;
  using Cell = typename Where::Cell;
  using Access = typename Kind::Access;

  static constexpr int size = sizeof(T);
  static constexpr int length = has_runs<Plan, Where> ? Cell::at(0) : 1;
  static constexpr int count = Cell::count / length;
  static constexpr bool wraps = length > 1 && Plan::wraps;
  static constexpr bool is_ragged = Where::Ragged::template has<0>;

  /// The part of a row that lies in one row of the table. A cell that wraps has two.
  struct Piece {
    Offset start;  // Where element 0 would be.
    uint32_t inside;
  };

  Held<T> at[Cell::count];
  Piece pieces[count][2];

  static SJ_INLINE uint32_t below(int n) { return (1u << n) - 1; }

  /// The elements of row R that exist.
  template <int R>
  static SJ_INLINE uint32_t present(const Where& site) {
    const bool exists =
        site.exists & Cell::template is_within<R * length>(site.room, typename Where::Ragged());
    return exists ? below(is_ragged && length > 1 ? min(site.room.at[0], length) : length) : 0;
  }

  /// The piece that holds the elements `wanted`, given the place of element E.
  ///
  ///     coordinate   -2 -1 | 0  1  2  3  4 | 5     first = -2, limit = 5
  ///     element       0  1 | 2  3  4  5  6 | 7     begin = 2, end = 7
  ///     inside        0  0 | 1  1  1  1  1 | 0     (1 << end) - (1 << begin)
  template <int E, class Coordinates>
  static SJ_INLINE Piece piece_at(const Table& table, const Coordinates& place, uint32_t wanted) {
    if constexpr (!Kind::stays_inside && length == 1) {
      wanted &= table.holds_on(place, Kind::moving);
    } else if constexpr (!Kind::stays_inside) {
      // Only a row that starts near the range has a part in it, and then fewer bits will do.
      const auto limit = table.limit(place, Kind::moving);
      const bool is_near = is_below(int64_t(uint64_t(place.at[Kind::moving]) + (length - E)), limit + length);
      const Offset first = Offset(as_unsigned(Offset(place.at[Kind::moving])) - E);
      const int begin = int(max(Offset(0 - as_unsigned(first)), 0));
      const int end = int(min(limit - as_unsigned(first), length));
      wanted &= is_near ? (1u << (end & 31)) - (1u << (begin & 31)) : 0;
    }
    return {Offset(as_unsigned(table.offset_of(place)) - E * size),
            table.template holds<Kind::moving>(place) ? wanted : 0};
  }

  template <int R>
  SJ_INLINE uint32_t inside() const {
    return pieces[R][0].inside | pieces[R][1].inside;
  }

  template <int... R, int... E>
  SJ_INLINE void fetch(const Table& table, const Where& site, List<R...>, List<E...>) {
    const uint32_t outside[] = {present<R>(site) & ~inside<R>()...};
    ((at[E] = {T{}, (outside[E / length] >> E % length & 1) == 0}), ...);
    if constexpr ((Kind::usage & in) != 0) {
      Array<Words, count> rows;
      if (length > 1 && ((fits(table, pieces[R][0]) & fits(table, pieces[R][1])) & ...)) {
        if constexpr (length > 1) rows = {fetch_words<R>(table, site, Below<part_count>())...};
      } else {
        rows = {fetch_elements<R>(table, Below<length>())...};
      }
      ((at[E].value =
            rows.at[E / length].at[E % length * size / word].template get<T, E % length * size % word>()),
       ...);
    }
  }

  /// The mask of the elements of row R that have a flag set.
  template <int R, int... E>
  SJ_INLINE uint32_t mask_of(int Held<T>::*flag, List<E...>) const {
    return ((uint32_t(at[R * length + E].*flag) << E) | ...);
  }

  /// Mostly the text reads every element, or tests each first. The compiler sees through one form in either
  /// case.
  template <int R, int... E>
  SJ_INLINE uint32_t missed(const Where& site, List<E...> elements) const {
    const uint32_t outside = present<R>(site) & ~inside<R>();
    if constexpr (Kind::usage == out) return outside & mask_of<R>(&Held<T>::is_written, elements);
    return (at[R * length + E].is_used & ...) ? outside : mask_of<R>(&Held<T>::has_missed, elements);
  }

  template <int R, int... E>
  SJ_INLINE void write(const Table& table, List<E...>) const {
    const uint32_t written = mask_of<R>(&Held<T>::is_written, Below<length>());
    const Array<T, length> values = {at[R * length + E].value...};
    Kind::Writer::template write<true>(table.origin + pieces[R][0].start, values,
                                       written & pieces[R][0].inside);
    if (wraps && pieces[R][1].inside != 0) {
      Kind::Writer::template write<false>(table.origin + pieces[R][1].start, values,
                                          written & pieces[R][1].inside);
    }
  }

 private:
  static constexpr int word = length > 1 ? Access::word_bytes : size;
  static constexpr int word_count = length * size / word;
  static constexpr int part_count = length * size / 4;
  using Words = Array<Word<word>, word_count>;

  /// Whether all of a piece's words lie within the view. At its very ends they may not.
  static SJ_INLINE bool fits(const Table& table, const Piece& piece) {
    if constexpr (Access::slack == 0 && Kind::stays_inside && !wraps && !is_ragged) return true;
    return (piece.inside == 0) | ((table.bounds.at[0] <= piece.start - Access::slack) &
                                  (piece.start + length * size + Access::slack <= table.bounds.at[1]));
  }

  /// A cell that wraps loads each piece as if it were the whole row, and blends the two.
  ///
  ///     words          | a b c . | . . . . |    the end of one of the table's rows
  ///     next           | . . . d | e f g h |    the start of another
  ///     before_break   | 1 1 1 0 | 0 0 0 0 |    all the bits of each byte
  ///     result         | a b c d | e f g h |
  template <int R, int... K>
  SJ_INLINE Words fetch_words(const Table& table, const Where& site, List<K...>) const {
    const auto load = [&](const Piece& piece) SJ_INLINE_LAMBDA {
      return Access::template load<GlobalSpace>(table.origin + piece.start, piece.inside != 0,
                                                Below<word_count>());
    };
    Words words = load(pieces[R][0]);
    const Words next = wraps ? load(pieces[R][1]) : words;
    const auto settle = [&](int k) SJ_INLINE_LAMBDA {
      uint32_t& part = words.at[4 * k / word].parts[4 * k % word / 4];
      if constexpr (wraps) {
        const uint32_t before_break = __funnelshift_lc(~0u, 0, max(8 * size * site.before_break - 32 * k, 0));
        part = (part & before_break) | (next.at[4 * k / word].parts[4 * k % word / 4] & ~before_break);
      }
      if constexpr (!Kind::stays_inside) part &= bits_of(inside<R>() >> 4 * k / size);
    };
    (settle(K), ...);
    return words;
  }

  /// For the elements that share 4 bytes, all the bits of each one that is in the mask.
  /// For bytes, the product is four copies of the mask, 7 bits apart, which put one bit at the foot of each:
  ///
  ///     mask & 15       ........ ........ ........ ....dcba
  ///     * 0x00204081    .......d cba...dc ba...dcb a...dcba
  ///     & 0x01010101    .......d .......c .......b .......a
  ///     * 0xff          dddddddd cccccccc bbbbbbbb aaaaaaaa
  static SJ_INLINE uint32_t bits_of(uint32_t mask) {
    if constexpr (size == 1) return ((mask & 15) * 0x00204081 & 0x01010101) * 0xff;
    if constexpr (size == 2) return ((mask & 3) * 0x8001 & 0x00010001) * 0xffff;
    return 0 - (mask & 1);
  }

  template <int R, int... E>
  SJ_INLINE Words fetch_elements(const Table& table, List<E...>) const {
    const auto load = [&](int e) SJ_INLINE_LAMBDA {
      const Offset start = (pieces[R][1].inside >> e & 1) != 0 ? pieces[R][1].start : pieces[R][0].start;
      return GlobalSpace::load<size>(table.origin + start + e * size, inside<R>() >> e & 1).template get<T>();
    };
    Words words{};
    (words.at[E * size / word].template put<E * size % word>(load(E)), ...);
    return words;
  }
};

/// A lookup among a schedule's operands. `locate` gives its coordinates at a site of one element.
template <class Plan, class Kind, class Table, class Locate>
struct RowLookup {
  using Count = typename Plan::Count;
  static constexpr int rank = Plan::Cell::rank;
  template <class Where>
  using Values = CellRows<Plan, Kind, Table, Where>;

  const Table& table;
  const Locate& locate;
  Array<Count, rank> origin{};

  template <class Where>
  SJ_INLINE Values<Where> load(const Where& site) const {
    Values<Where> rows{};
    find_pieces(rows, site, Below<Values<Where>::count>());
    rows.fetch(table, site, Below<Values<Where>::count>(), Below<Where::Cell::count>());
    return rows;
  }

  template <class Where>
  SJ_INLINE void store(const Where& site, const Values<Where>& rows) const {
    store(site, rows, Below<Values<Where>::count>());
  }

  static constexpr bool prefetches = false;
  static constexpr int staged = 0;
  template <class Where>
  SJ_INLINE void prefetch(const Where&) const {}

  template <class Point>
  SJ_INLINE void move_origin(const Point& point) {
    origin = point_at<typename Plan::Cell::Unit>(point, 0, Below<rank>());
  }

  SJ_INLINE auto place_at(const Array<Count, rank>& point, bool exists) const {
    return locate(Site<Count, typename Plan::Cell::Unit>{point, point, 1, {}, exists});
  }

 private:
  /// The point that is `element` elements into a box at `corner`, counted from the whole problem's start.
  template <class Cell, class Point, int... Axis>
  SJ_INLINE Array<Count, rank> point_at(const Point& corner, uint32_t element, List<Axis...>) const {
    Array<Count, rank> point = {Count(origin.at[Axis] + corner.at[Axis])...};
    ((point.at[Axis] += element % known<Cell::at(Axis)>, element /= known<Cell::at(Axis)>), ...);
    return point;
  }

  template <class Where, int... R>
  SJ_INLINE void find_pieces(Values<Where>& rows, const Where& site, List<R...>) const {
    using Rows = Values<Where>;
    const auto find = [&](typename Rows::Piece(&pieces)[2], int element, uint32_t present) SJ_INLINE_LAMBDA {
      const auto first = point_at<typename Where::Cell>(site.first, element, Below<rank>());
      const uint32_t before_break = Rows::wraps ? Rows::below(site.before_break) : ~0u;
      pieces[0] = Rows::template piece_at<0>(table, place_at(first, present != 0), present & before_break);
      if constexpr (Rows::wraps) {
        const auto last = point_at<typename Where::Cell>(site.last, 0, Below<rank>());
        pieces[1] = Rows::template piece_at<Rows::length - 1>(table, place_at(last, present != 0),
                                                              present & ~before_break);
      }
    };
    (find(rows.pieces[R], R * Rows::length, Rows::template present<R>(site)), ...);
  }

  template <class Where, int... R>
  SJ_INLINE void store(const Where& site, const Values<Where>& rows, List<R...>) const {
    using Rows = Values<Where>;
    constexpr Below<Rows::length> elements;
    const uint64_t missed = ((uint64_t(rows.template missed<R>(site, elements)) << R * Rows::length) | ...);
    if (__builtin_expect(missed != 0, false)) report(site, __ffsll(missed) - 1);
    if constexpr ((Kind::usage & out) != 0) (rows.template write<R>(table, elements), ...);
  }

  template <class Where>
  SJ_INLINE void report(const Where& site, int element) const {
    auto point = point_at<typename Where::Cell>(site.first, element, Below<rank>());
    if (Values<Where>::wraps && element >= site.before_break) {
      point = point_at<typename Where::Cell>(site.last, 0, Below<rank>());
      point.at[0] = element - site.before_break;
    }
    table.report(table.miss_of(place_at(point, true)));
  }
};

template <class Plan, class Kind, class Table, class Locate>
SJ_INLINE RowLookup<Plan, Kind, Table, Locate> rows_of(const Table& table, const Locate& locate) {
  return {table, locate};
}

}  // namespace sj::detail
