#pragma once

#include "indexed.cuh"

// A direct schedule for a text that reads many elements of its tables. Codegen writes the text out for a
// whole cell, as `sj_cell`, which loads words and reports nothing: at a bad coordinate it only declines the
// cell. The statement then takes the elements one at a time, and finds which it was.

namespace sj {

/// Declines the cell at its end, or at once.
#define sj_expect(condition) (sj_is_expected &= (condition))
#define sj_require(condition) \
  if (!(condition)) return false

// Addresses are numbers that wrap, since those of words out of range are worked out too.
template <class Table>
SJ_INLINE uint64_t sj_origin(const detail::Indexed<Table>& x) {
  return uint64_t(x.visit.origin);
}
/// Axis -1 is that of row-major positions, if the table's axes merge into one.
template <class Table>
SJ_INLINE uint64_t sj_stride(const detail::Indexed<Table>& x, int axis) {
  return int64_t(axis < 0 ? x.visit.table->flat_strides.at[0] : x.visit.table->strides.at[axis]);
}
template <class Table>
SJ_INLINE uint64_t sj_offset(const detail::Indexed<Table>& x, uint64_t position) {
  return int64_t(x.visit.table->offset_of(detail::position_of(position)));
}

template <int Bytes>
SJ_INLINE detail::Word<Bytes> sj_load(uint64_t address, int skipped, bool is_inside) {
  return detail::load_constant<Bytes>((detail::Byte*)(address + skipped), is_inside);
}
template <class T, int Bytes>
SJ_INLINE T sj_part(const detail::Word<Bytes>& word, int byte) {
  if constexpr (sizeof(T) == Bytes) {
    return word.template get<T>();
  } else if constexpr (sizeof(T) == 8) {
    return detail::Word<8>{{word.parts[byte / 4], word.parts[byte / 4 + 1]}}.template get<T>();
  } else {
    return detail::Word<4>{{word.parts[byte / 4] >> 8 * (byte % 4)}}.template get<T>();
  }
}

namespace detail {

/// What a cell takes of an index or a table is what its first element does.
template <class Plan, class Operand>
struct CellArgument {
  using Where = Site<typename Plan::Count, typename Plan::Cell>;
  using Single = Site<typename Plan::Count, typename Plan::Cell::Unit>;
  decltype(any<Operand>().load(Single())) first;

  SJ_INLINE CellArgument(const Operand& operand, const Where& site)
      : first(operand.load(Single{site.first, site.first, 1})) {}
  SJ_INLINE auto& get() { return first.at[0]; }
  SJ_INLINE void store(const Operand&, const Where&) const {}
};

template <class Plan, class T, Use Usage, class Access>
struct CellArgument<Plan, Tensor<Plan, T, Usage, Access>> {
  using Where = Site<typename Plan::Count, typename Plan::Cell>;
  using Operand = Tensor<Plan, T, Usage, Access>;
  Array<T, Where::Cell::count> values;

  SJ_INLINE CellArgument(const Operand& operand, const Where& site)
      : values((operand.prefetch(site), operand.load(site))) {}
  SJ_INLINE auto& get() { return values.at; }
  SJ_INLINE void store(const Operand& operand, const Where& site) const { operand.store(site, values); }
};

/// Cells are boxes. One that would hang over an edge moves back, and overlaps the one before.
template <class Plan>
struct Windows {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  using Point = Array<Count, Cell::rank>;

  uint32_t block = blockIdx.x;             // Within its own item, in a batch.
  Count items;                             // Cells.
  Array<Divisor<Count>, Cell::rank> grid;  // Cells along each axis.
  Point extents;

  template <class CellText, class Statement, class... Operands>
  SJ_INLINE void run(const CellText& cell, const Statement& statement, const Operands&... operands) const {
    follow_previous_grid();
    const Count item = Count(block) * Plan::threads + threadIdx.x;
    if (item >= items) return;

    constexpr Below<Cell::rank> axes;
    auto site = Site<Count, Cell>::of_cell(split(item, grid, typename Plan::LaneOrder()), axes);
    move_inside(site.first, typename Plan::Ragged());
    const bool is_done = [&](auto... arguments) SJ_INLINE_LAMBDA {
      if (__builtin_expect(!cell(arguments.get()...), false)) return false;
      (arguments.store(operands, site), ...);
      return true;
    }(CellArgument<Plan, Operands>(operands, site)...);

    if constexpr (Plan::may_decline) {
#pragma unroll 1
      for (int k = 0; !is_done && k < Cell::count; ++k) {
        const Point point = element_of<Cell>(site.first, k, axes);
        compute(Site<Count, typename Cell::Unit>{point, point, 1}, statement, operands...);
      }
    }
  }

 private:
  template <int... Axis>
  SJ_INLINE void move_inside(Point& first, AxisList<Axis...>) const {
    ((first.at[Axis] = min(first.at[Axis], extents.at[Axis] - known<Cell::at(Axis)>)), ...);
  }
};

}  // namespace detail
}  // namespace sj
