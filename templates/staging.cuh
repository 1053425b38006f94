#pragma once

#include "operand.cuh"

// A staged operand crosses global memory in its own order, as aligned 16-byte chunks. Threads take their
// cells from its tile in shared memory, in any order.

namespace sj::detail {

constexpr int chunk_bytes = 16;
constexpr int sector_bytes = 32;

/// Shares `count` items among a block's threads.
template <int Threads, class Visit>
SJ_INLINE void for_each_item(uint32_t count, const Visit& visit) {
  const uint32_t thread = threadIdx.x % Threads;  // The remainder tells the compiler the range.
#pragma unroll 1
  for (uint32_t round = 0; round < count; round += Threads) {
    if (round + thread < count) visit(round + thread);
  }
}

/// One block's box.
template <class Plan>
struct Tile {
  static constexpr int rank = Plan::Cell::rank;

  Array<typename Plan::Count, rank> start;
  Array<uint32_t, rank> own;           // What the block writes.
  Array<Divisor<uint32_t>, rank> box;  // What it computes: more than that along the halo's axis.
  Array<int, rank> size;  // How much of the box exists: less than all at the edge of a Partial axis.
};

/// How blocks divide a problem into tiles.
template <class Plan>
struct TileGrid {
  using Count = typename Plan::Count;
  static constexpr int rank = Plan::Cell::rank;

  uint32_t block = blockIdx.x;           // Within its own item, in a batch.
  Array<Divisor<uint32_t>, rank> grid;   // Patches along each axis.
  Array<Divisor<uint32_t>, rank> patch;  // Tiles along each axis of a patch.
  Array<uint32_t, rank> tile;            // Elements from one tile to the next.
  Array<Divisor<uint32_t>, rank> box;    // Elements in a tile and its halo.
  Array<Count, rank> extents;

  /// The numbers of this block's tile along the axes.
  SJ_INLINE Array<uint32_t, rank> own_place() const { return place_of(block, typename Plan::Patched()); }

  /// Consecutive blocks fill a patch, so that each operand's neighbouring bytes move at about the same time.
  template <int... Axis>
  SJ_INLINE Array<uint32_t, rank> place_of(uint32_t number, AxisList<Axis...>) const {
    Array<uint32_t, rank> within{};
    ((within.at[Axis] = patch.at[Axis].take_digit(number)), ...);
    Array<uint32_t, rank> place = split(number, grid, typename Plan::BlockOrder());
    ((place.at[Axis] = place.at[Axis] * patch.at[Axis].value + within.at[Axis]), ...);
    return place;
  }

  /// A patch may hang over the edge by whole tiles.
  template <int... Axis>
  SJ_INLINE bool exists(const Tile<Plan>& own, AxisList<Axis...>) const {
    return (true & ... & (!Plan::Partial::template has<Axis> || own.start.at[Axis] < extents.at[Axis]));
  }

  template <int... Axis>
  SJ_INLINE Tile<Plan> tile_at(const Array<uint32_t, rank>& place, List<Axis...>) const {
    const Array<Count, rank> start = {Count(place.at[Axis]) * tile.at[Axis]...};
    const Array<int, rank> size = {int(Plan::Partial::template has<Axis>
                                           ? min(extents.at[Axis] - start.at[Axis], box.at[Axis].value)
                                           : box.at[Axis].value)...};
    return {start, tile, box, size};
  }
};

/// An operand's tile in shared memory. Each pitch is congruent to the global stride modulo 16, and the
/// tile starts at its global address modulo 16. So chunks are aligned on both sides, however odd the layout,
/// and an element's address is still a sum of products.
///
///     global   row 0  | . . . a a a a a | a a a . . . . . |    with chunks of 8 and a stride of 1002
///              row 1  | . . . . . b b b | b b b b b . . . |
///     shared          | . . . a a a a a | a a a . . . . . | . . . . . b b b | b b b b b . . . |
///                             |<---------- a pitch of 18 ---------->|
template <class Plan, class T, Use Usage, class Access>
struct SharedTile {
  using Cell = typename Plan::Cell;
  using Move =
      Mover<T, Cell, Access, SharedSpace, AxisList<>>;  // A ragged cell has room here like any other.

  SharedSpace::Address origin;
  Array<int, Cell::rank> pitches;
  Array<int, Cell::rank> pads;  // Added after each cell, to spread a warp over the banks.

  /// The address of a point that is 0 on all but the given axes.
  template <int... Axis>
  SJ_INLINE SharedSpace::Address locate(const Array<uint32_t, Cell::rank>& point, List<Axis...>) const {
    return (origin + ... +
            int(point.at[Axis] * pitches.at[Axis] + point.at[Axis] / known<Cell::at(Axis)> * pads.at[Axis]));
  }

  template <class Where>
  SJ_INLINE Array<T, Where::Cell::count> load(const Where& site) const {
    const SharedSpace::Address first = locate(site.first, typename Plan::LaneOrder());
    constexpr Below<Where::Cell::count> elements;
    if constexpr ((Usage & in) == 0) {
      return {};
    } else if constexpr (has_runs<Plan, Where>) {
      return Move::load(first, pitches, site.room, site.exists);
    } else {
      return load_each<SharedSpace, T>(site.places(first, pitches, 0, elements), site.exists, elements);
    }
  }

  template <class Where>
  SJ_INLINE void store(const Where& site, const Array<T, Where::Cell::count>& values) const {
    const SharedSpace::Address first = locate(site.first, typename Plan::LaneOrder());
    constexpr Below<Where::Cell::count> elements;
    if constexpr ((Usage & out) != 0 && has_runs<Plan, Where>) {
      Move::store(values, first, pitches, site.room);
    } else if constexpr ((Usage & out) != 0) {
      store_each<SharedSpace>(values, site.places(first, pitches, 0, elements), elements);
    }
  }
};

/// How a tile falls into rows of nearby elements: a row spans the Along axes, and the Across axes number the
/// rows. Both ends of every row are multiples of Alignment. L2 fetches FetchBytes at a time, ahead for a
/// neighbour. With KeepsSkew, rows that lie a step apart are aligned alike.
template <class AlongAxes, class AcrossAxes, int Alignment, int FetchBytes, bool KeepsSkew>
struct Rows {
  using Along = AlongAxes;
  using Across = AcrossAxes;
  static constexpr int alignment = Alignment;
  static constexpr int fetch_bytes = FetchBytes;
  static constexpr bool keeps_skew = KeepsSkew;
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
  static constexpr int staged = Usage;

  int shared_origin = 0;
  Array<int, rank> pitches{};
  Array<int, rank> pads{};
  uint32_t rows = 0;
  Divisor<uint32_t> chunks{};  // The most that one row can touch.
  uint32_t step = 1;           // Along the slowest axis, from one of a thread's rows to its next.
  uint32_t starts = 0;         // The chunks of the rows before the first step.

  /// A row's first element, and its bytes [begin, end) counted from there.
  struct Row {
    bool exists;
    Offset offset;
    SharedSpace::Address shared;
    int begin;
    int end;
  };

  SJ_INLINE SharedTile<Plan, T, Usage, Access> shared() const {
    return {SharedSpace::base() + shared_origin + skew_of<chunk_bytes>(origin), pitches, pads};
  }

  SJ_INLINE Row row_of(const Tile<Plan>& tile, uint32_t index) const {
    constexpr typename Layout::Across across;
    const auto point = split(index, tile.box, across);
    const Array<int, 2> bytes = byte_range(tile.size, pitches, sizeof(T), typename Layout::Along());
    const bool exists = is_below(point, tile.size, typename Plan::Partial());
    return {exists, dot(point, strides, across), shared().locate(point, across), bytes.at[0], bytes.at[1]};
  }

  /// The first byte of a row, from `byte` on, that starts a sector.
  SJ_INLINE int next_sector(const Row& row, int byte) const {
    if (Layout::alignment == sector_bytes) return byte;
    return byte + skew_of<sector_bytes>(-(uint32_t(size_t(origin)) + uint32_t(row.offset + byte)));
  }

  /// The part of a row that this block writes. With a halo, tiles meet where a sector starts.
  ///
  ///     sectors    |       |       |       |       |       |
  ///     computes      [------ tile -----)[ halo )
  ///                                      [--- next tile -----
  ///     writes             [--------------)[-----------------
  SJ_INLINE Row owned(const Tile<Plan>& tile, Row row) const {
    if constexpr (Plan::halo_axis >= 0) {
      row.end = min(row.end, next_sector(row, tile.own.at[Plan::halo_axis] * pitches.at[Plan::halo_axis]));
      if (tile.start.at[Plan::halo_axis] > 0) row.begin = min(row.end, next_sector(row, 0));
    }
    return row;
  }

  /// One of the chunks that a row might touch, by its byte counted from the row's first element.
  struct Chunk {
    int byte;
    bool is_wanted;
  };

  /// Calls move(shared, global) for the chunks that find(row, number) wants. Finding a row takes divisions,
  /// so a thread finds one, and then steps along the slowest axis.
  ///
  ///     row 0   | a b c |       the threads a to f, with a step of 2
  ///     row 1   | d e f |
  ///     row 2   | a b c |
  template <class Find, class Move>
  SJ_INLINE void for_each_chunk(const Tile<Plan>& tile, const Find& find, const Move& move) const {
    using Across = typename Layout::Across;
    constexpr int axis = Across::size == 0 ? 0 : Across::at(Across::size - 1);
    Array<uint32_t, rank> next{};
    next.at[axis] = step;
    const int shared_step = int(shared().locate(next, List<axis>()) - shared().origin);
    const int64_t global_step = int64_t(strides.at[axis]) * int(step);

    for_each_item<Plan::threads>(starts, [&](uint32_t item) {
      const int number = int(Across::size == 0 ? item : chunks.take_digit(item));
      Row row = row_of(tile, item);
      if (!row.exists) return;
      int left = Across::size == 0 ? 1 : tile.size.at[axis] - int(split(item, tile.box, Across()).at[axis]);
      if constexpr (Layout::keeps_skew) {
        const Chunk chunk = find(row, number);
        if (!chunk.is_wanted) return;
        Byte* global = origin + (row.offset + chunk.byte);
#pragma unroll 1
        for (auto at = row.shared + chunk.byte; left > 0;
             left -= step, at += shared_step, global += global_step)
          move(at, global);
      } else {
#pragma unroll 1
        for (; left > 0;
             left -= step, row.shared += shared_step, row.offset = Offset(row.offset + global_step)) {
          const Chunk chunk = find(row, number);
          if (chunk.is_wanted) move(row.shared + chunk.byte, origin + (row.offset + chunk.byte));
        }
      }
    });
  }

  static SJ_INLINE void copy_chunk(SharedSpace::Address to, Byte* from) {
    start_copy<Plan::through_l1, Layout::fetch_bytes>(to, from);
  }

  SJ_INLINE void stage_in(const Tile<Plan>& tile) const {
    constexpr int stray = Layout::alignment < chunk_bytes ? chunk_bytes - Layout::alignment : 0;
    const auto find = [](const Row& row, int number) {
      const int skew = stray == 0 ? 0 : skew_of<chunk_bytes>(row.shared + row.begin);
      const int byte = row.begin - skew + number * chunk_bytes;
      return Chunk{byte, byte < row.end};
    };
    if (stray == 0 || this->has_margin(-stray, int(sizeof(T)) + stray, tile.size))
      return for_each_chunk(tile, find, [](auto to, Byte* from) { copy_chunk(to, from); });

    // At either end of the whole view, a chunk may reach bytes that must not be read.
    for_each_chunk(tile, find, [&](SharedSpace::Address to, Byte* from) {
      const int64_t offset = from - origin;
      if (bounds.at[0] <= offset && offset + chunk_bytes <= bounds.at[1]) return copy_chunk(to, from);
#pragma unroll 1
      for (int k = 0; k < chunk_bytes; k += sizeof(T)) {
        if (bounds.at[0] <= offset + k && offset + k < bounds.at[1])
          SharedSpace::store(to + k, GlobalSpace::load<sizeof(T)>(from + k));
      }
    });
  }

  /// Starts whatever the operand needs from global memory.
  SJ_INLINE void prepare(const Tile<Plan>& tile) const {
    if constexpr ((Usage & in) != 0) {
      stage_in(tile);
    } else if constexpr (Access::has_gaps) {
      for_each_item<Plan::threads>(rows, [&](uint32_t index) {
        const Row row = owned(tile, row_of(tile, index));
        const bool exists = row.exists & (row.begin < row.end);
        prefetch_sector(origin + (row.offset + row.begin),
                        exists & (next_sector(row, row.begin) != row.begin));
        prefetch_sector(origin + (row.offset + row.end - 1), exists & (next_sector(row, row.end) != row.end));
      });
    }
  }

  SJ_INLINE void stage_out(const Tile<Plan>& tile) const {
    // Two neighbouring lanes write each whole sector.
    const auto find = [&](const Row& row, int number) {
      const int first = next_sector(row, row.begin);
      return Chunk{first + number * chunk_bytes,
                   first + (number | 1) * chunk_bytes + chunk_bytes <= owned(tile, row).end};
    };
    for_each_chunk(tile, find, [](SharedSpace::Address from, Byte* to) {
      GlobalSpace::store(to, SharedSpace::load<chunk_bytes>(from));
    });
    if constexpr (Plan::halo_axis >= 0) {
      constexpr int axis = Plan::halo_axis;
      if (tile.start.at[axis] > 0 && tile.size.at[axis] == tile.box.at[axis].value) return;
    }
    if constexpr (Layout::alignment < sector_bytes) {
      for_each_item<Plan::threads>(rows, [&](uint32_t index) {
        const Row row = owned(tile, row_of(tile, index));
        if (row.exists) write_ends<Layout::alignment>(row, row.begin);
      });
    }
  }

  /// Writes what a row has besides whole sectors: ever wider words up to the first sector, and ever narrower
  /// ones after the last. Returns the byte that it has reached.
  ///
  ///     byte    26  28      32                  64          72      76  77
  ///     words   | 2 |   4   |   whole sectors   |     8     |   4   | 1 |
  template <int Bytes>
  SJ_INLINE int write_ends(const Row& row, int byte) const {
    if constexpr (Bytes == sector_bytes) {
      return byte + ((row.end - byte) & -sector_bytes);
    } else {
      byte +=
          write<Bytes>(row, byte, ((next_sector(row, byte) - byte) & Bytes) != 0 && byte + Bytes <= row.end);
      byte = write_ends<2 * Bytes>(row, byte);
      return byte + write<Bytes>(row, byte, byte + Bytes <= row.end);
    }
  }

  /// Returns the number of bytes written.
  template <int Bytes>
  SJ_INLINE int write(const Row& row, int byte, bool wanted) const {
    // Loading something regardless keeps the registers from being live before this point.
    const Word<Bytes> word =
        SharedSpace::load<Bytes>(wanted ? row.shared + byte : SharedSpace::base() + shared_origin);
    GlobalSpace::store(origin + (row.offset + byte), word, wanted);
    return wanted ? Bytes : 0;
  }
};

/// Starts an operand's way into shared memory, or takes it out.
template <Use Direction, class Plan, class Operand>
SJ_INLINE void stage(const Tile<Plan>& tile, const Operand& operand) {
  if constexpr (Direction == in && Operand::staged != 0) operand.prepare(tile);
  if constexpr ((Operand::staged & Direction) == out) operand.stage_out(tile);
}

/// Where threads find an operand's cells.
template <class Operand>
SJ_INLINE auto nearest(const Operand& operand) {
  if constexpr (Operand::staged != 0) {
    return operand.shared();
  } else {
    return operand;
  }
}

}  // namespace sj::detail
