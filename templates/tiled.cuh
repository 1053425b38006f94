#pragma once

#include "operand.cuh"

// The tiled schedule: a block owns a box of elements. A staged operand crosses global memory in its own
// order, as aligned 16-byte chunks, and threads then take their cells from shared memory in any order.

namespace sj::detail {

constexpr int chunk_bytes = 16;

/// Shares `count` items among a block's threads. In the last round, some get an item that does not exist.
template <int Threads, class Visit>
SJ_INLINE void for_each_item(uint32_t count, const Visit& visit) {
  const uint32_t thread = threadIdx.x;
  SJ_ASSUME(thread < Threads);
  for (uint32_t round = 0; round < count; round += Threads) {
    visit(round + thread, (count % Threads == 0) | (round + thread < count));
  }
}

/// One block's box.
template <class Plan>
struct Tile {
  static constexpr int rank = Plan::Cell::rank;

  Array<Divisor<uint32_t>, rank> full;
  Array<int, rank> size;  // Less than `full` at the far edge of a Partial axis.
};

/// An operand's tile in shared memory. Each pitch is congruent to the global stride modulo 16, and the
/// tile starts at its global address modulo 16. So chunks are aligned on both sides, however odd the layout,
/// and an element's address is still a sum of products.
template <class Plan, class T, Use Usage, class Access>
struct SharedTile {
  using Cell = typename Plan::Cell;
  using Move = Mover<T, Cell, Access, Shared, Axes<>>;  // A ragged cell has room here like any other.

  Shared::Address origin;
  Array<int, Cell::rank> pitches;
  Array<int, Cell::rank> pads;  // Added after each cell, to spread a warp over the banks.

  SJ_INLINE Shared::Address at(const Array<uint32_t, Cell::rank>& point) const {
    int offset = dot(point, pitches);
#pragma unroll
    for (int axis = 0; axis < Cell::rank; ++axis) offset += point[axis] / Cell::at(axis) * pads[axis];
    return origin + offset;
  }

  template <class Where>
  SJ_INLINE auto load(const Where& site) const {
    typename Move::Values values;
    if constexpr ((Usage & in) != 0) Move::load(values, at(site.first), pitches, site.room);
    return values;
  }

  template <class Where>
  SJ_INLINE void store(const Where& site, const typename Move::Values& values) const {
    if constexpr ((Usage & out) != 0) Move::store(values, at(site.first), pitches, site.room);
  }
};

/// How a tile falls into rows of nearby elements: a row spans the Along axes, and the Across axes number the
/// rows. With Exact, every row is made of whole chunks.
template <class AlongAxes, class AcrossAxes, bool Exact>
struct Rows {
  using Along = AlongAxes;
  using Across = AcrossAxes;
  static constexpr bool exact = Exact;
};

/// An operand that passes through shared memory.
template <class Plan, class T, Use Usage, class Access, class Layout>
struct Staged : Tensor<Plan, T, Usage, Access> {
  using Offset = typename Plan::Offset;
  using Staged::Tensor::bounds;
  using Staged::Tensor::origin;
  using Staged::Tensor::strides;
  using Staged::Tensor::Tensor;
  static constexpr int rank = Plan::Cell::rank;

  int shared_origin = 0;
  Array<int, rank> pitches{};
  Array<int, rank> pads{};
  uint32_t rows = 0;
  Divisor<uint32_t> chunks{};  // The most that one row can touch.

  /// A row's first element, and its bytes [begin, end) counted from there.
  struct Row {
    bool exists;
    Offset offset;
    Shared::Address shared;
    int begin;
    int end;
    int skew;  // How far `begin` is past a chunk's start.
  };

  template <class Point>
  SJ_INLINE Staged from(const Point& point) const {
    Staged moved = *this;
    static_cast<typename Staged::Tensor&>(moved) = Staged::Tensor::from(point);
    return moved;
  }

  SJ_INLINE SharedTile<Plan, T, Usage, Access> shared() const {
    return {Shared::base() + shared_origin + skew_of<chunk_bytes>(origin), pitches, pads};
  }

  SJ_INLINE Row row_of(const Tile<Plan>& tile, uint32_t index, bool exists) const {
    const auto point = split<typename Layout::Across>(index, tile.full);
    exists &= is_below<typename Plan::Partial>(point, tile.size);
    Row row{exists, dot(point, strides), shared().at(point), 0, sizeof(T)};
#pragma unroll
    for (int k = 0; k < Layout::Along::size; ++k) {
      const int axis = Layout::Along::at(k);
      const int reach = (tile.size[axis] - 1) * pitches[axis];
      row.begin += pitches[axis] < 0 ? reach : 0;
      row.end += pitches[axis] < 0 ? 0 : reach;
    }
    row.skew = Layout::exact ? 0 : skew_of<chunk_bytes>(row.shared + row.begin);
    return row;
  }

  /// Calls visit(row, byte) for the start of each chunk that a row might touch.
  template <class Visit>
  SJ_INLINE void for_each_chunk(const Tile<Plan>& tile, const Visit& visit) const {
    for_each_item<Plan::threads>(rows * chunks.value, [&](uint32_t item, bool exists) {
      constexpr bool one_row = Layout::Across::size == 0;
      const Row row = row_of(tile, one_row ? 0 : chunks.quotient(item), exists);
      visit(row, row.begin - row.skew + int(one_row ? item : chunks.remainder(item)) * chunk_bytes);
    });
  }

  SJ_INLINE void stage_in(const Tile<Plan>& tile) const {
    constexpr int stray = chunk_bytes - 1;
    if (Layout::exact || this->has_margin(-stray, int(sizeof(T)) + stray, tile.size)) {
      return for_each_chunk(tile, [&](const Row& row, int byte) {
        start_copy(row.shared + byte, origin + (row.offset + byte), row.exists & (byte < row.end));
      });
    }
    // At either end of the whole view, a chunk may reach bytes that must not be read.
    for_each_chunk(tile, [&](const Row& row, int byte) {
      if (!row.exists || byte >= row.end) return;
      const Offset offset = row.offset + byte;
      if (bounds[0] <= offset && offset + chunk_bytes <= bounds[1]) {
        return start_copy(row.shared + byte, origin + offset, true);
      }
#pragma unroll 1
      for (int k = max(byte, row.begin); k < min(byte + chunk_bytes, row.end); k += sizeof(T)) {
        Shared::store(row.shared + k, Global::load<sizeof(T)>(origin + (row.offset + k)));
      }
    });
  }

  SJ_INLINE void stage_out(const Tile<Plan>& tile) const {
    for_each_chunk(tile, [&](const Row& row, int byte) { write<chunk_bytes>(row, byte, byte >= row.begin); });
    if constexpr (!Layout::exact) {
      for_each_item<Plan::threads>(rows, [&](uint32_t index, bool exists) {
        const Row row = row_of(tile, index, exists);
        if (row.exists) write_ends<sizeof(T)>(row, row.begin);
      });
    }
  }

  /// Writes what a row has besides whole chunks: ever wider words up to the first chunk, and ever narrower
  /// ones after the last. Returns the byte that it has reached.
  template <int Bytes>
  SJ_INLINE int write_ends(const Row& row, int byte) const {
    if constexpr (Bytes == chunk_bytes) {
      return byte + ((row.end - byte) & -chunk_bytes);
    } else {
      byte = write<Bytes>(row, byte, skew_of<2 * Bytes>(row.shared + byte) >= Bytes);
      return write<Bytes>(row, write_ends<2 * Bytes>(row, byte), true);
    }
  }

  /// Writes one word if it is wanted and lies within the row. Returns the next byte to write.
  template <int Bytes>
  SJ_INLINE int write(const Row& row, int byte, bool wanted) const {
    wanted &= row.exists & (byte + Bytes <= row.end);
    Global::store(origin + (row.offset + byte), Shared::load<Bytes>(row.shared + byte, wanted), wanted);
    return byte + (wanted ? Bytes : 0);
  }
};

template <class Operand>
constexpr int staging = 0;
template <class Plan, class T, Use Usage, class Access, class Layout>
constexpr int staging<Staged<Plan, T, Usage, Access, Layout>> = Usage;

template <class Plan>
struct Tiled {
  using Count = typename Plan::Count;
  using Cell = typename Plan::Cell;
  static constexpr int rank = Cell::rank;

  Array<Divisor<uint32_t>, rank> grid;   // Tiles along each axis.
  Array<Divisor<uint32_t>, rank> tile;   // Elements along each axis of a tile.
  Array<Divisor<uint32_t>, rank> cells;  // Cells along each axis of a tile.
  Array<Count, rank> extents;

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    follow_previous_grid();
    const auto place = split<typename Plan::BlockOrder>(uint32_t(blockIdx.x), grid);
    Array<Count, rank> start;
    Tile<Plan> own{tile};
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      const Count full = tile[axis].value;
      start[axis] = place[axis] * full;
      own.size[axis] = int(Plan::Partial::has(axis) ? min(extents[axis] - start[axis], full) : full);
    }
    run_tile(own, statement, operands.from(start)...);
  }

  template <class Statement, class... Operands>
  SJ_INLINE void run_tile(const Tile<Plan>& own, const Statement& statement,
                          const Operands&... operands) const {
    if constexpr (((staging<Operands> & in) || ...)) {
      (stage<in>(own, operands), ...);
      finish_copies();
      __syncthreads();
    }

    uint32_t count = 1;
#pragma unroll
    for (int k = 0; k < Plan::LaneOrder::size; ++k) count *= cells[Plan::LaneOrder::at(k)].value;
    for_each_item<Plan::threads>(count, [&](uint32_t item, bool exists) {
      Site<uint32_t, Cell, typename Plan::Ragged> site{split<typename Plan::LaneOrder>(item, cells)};
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        site.first[axis] *= Cell::at(axis);
        site.room[axis] = own.size[axis] - int(site.first[axis]);
      }
      if (exists && is_below<typename Plan::Partial>(site.first, own.size))
        compute(site, statement, nearest(operands)...);
    });

    if constexpr (((staging<Operands> & out) || ...)) {
      __syncthreads();
      (stage<out>(own, operands), ...);
    }
  }

  template <Use Direction, class Operand>
  static SJ_INLINE void stage(const Tile<Plan>& own, const Operand& operand) {
    if constexpr ((staging<Operand> & Direction) == in) operand.stage_in(own);
    if constexpr ((staging<Operand> & Direction) == out) operand.stage_out(own);
  }

  /// Where threads find an operand's cells.
  template <class Operand>
  static SJ_INLINE auto nearest(const Operand& operand) {
    if constexpr (staging<Operand> != 0) {
      return operand.shared();
    } else {
      return operand;
    }
  }
};

}  // namespace sj::detail
