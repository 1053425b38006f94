#pragma once

#include "operand.cuh"

// The banded schedule, for items of a batch that write narrow rows side by side, as a concatenation's do.
// Alone, each would write parts of sectors. So a block computes a band of rows for several items, gathers
// it in shared memory, and writes long rows.
//
//     inputs    a a a a a a ...      b b b b ...      c c c c c c c c ...
//     band      a a a b b c c c c
//               a a a b b c c c c

namespace sj::detail {

/// An item's place among those beside it. Sizes count bytes. plan/banded/band.cpp fills it.
struct Band {
  Byte* start;  // Of the first item's output.
  int64_t pitch;
  uint32_t rows;  // In all.
  uint16_t width;
  uint16_t shared_pitch;  // Congruent to the pitch modulo 16.
  uint16_t height;        // The rows of one block.
  uint16_t offset;        // Of this item within a row.
  uint16_t lane_bits;     // 2^lane_bits threads share one item.
  uint8_t position;
  uint8_t items;
};

/// One item's part of a block's band, and a thread's share of it.
struct BandPart {
  uint32_t first_row;
  uint32_t rows;
  SharedSpace::Address start;
  uint32_t pitch;
  uint32_t lane;
  uint32_t lanes;
};

/// An input whose rows follow each other, or the output.
template <class T, Use Usage>
struct BandOperand {
  Byte* origin;

  SJ_INLINE explicit BandOperand(const T* pointer) : origin((Byte*)pointer) {}

  template <int... E>
  SJ_INLINE Array<T, sizeof...(E)> load(uint64_t first, bool exists, List<E...>) const {
    if constexpr (Usage == out) {
      return {};
    } else {
      const auto word = GlobalSpace::load<sizeof...(E) * sizeof(T)>(origin + first * sizeof(T), exists);
      return {word.template get<T, E * sizeof(T)>()...};
    }
  }

  SJ_INLINE void store(SharedSpace::Address to, T value) const {
    if constexpr (Usage == out) {
      Word<sizeof(T)> word{};
      word.put(value);
      SharedSpace::store(to, word);
    }
  }
};

/// Computes one item's part of a band. Cells run on from row to row.
template <class Plan>
struct Banded {
  BandPart block;
  uint32_t length;             // Elements in a row.
  uint32_t multiplier, shift;  // They divide the number of any element in a band by that.

  template <class Statement, class... Operands>
  SJ_INLINE void run(const Statement& statement, const Operands&... operands) const {
    constexpr int cell = Plan::Cell::count;
    constexpr int cells = Plan::cells_per_thread;
    const int count = block.rows * length;
    const int whole = count / cell * cell;
    const uint64_t before = uint64_t(block.first_row) * length;
#pragma unroll 1
    for (int first = (block.lane / 32 * 32 * cells + block.lane % 32) * cell; first < whole;
         first += block.lanes * cells * cell)
      run_cells<cell, cells>(before + first, first, whole - first, statement, operands...);
    if (const int first = whole + block.lane; cell > 1 && first < count)
      run_cells<1, 1>(before + first, first, 1, statement, operands...);
  }

 private:
  /// `first` counts from the band's start, and `number` from the item's. The later cells' loads come between
  /// this one's loads and its stores.
  template <int Count, int Cells, int Ahead = 0, class Statement, class... Operands>
  SJ_INLINE void run_cells(uint64_t number, uint32_t first, int room, const Statement& statement,
                           const Operands&... operands) const {
    constexpr uint32_t size = Plan::output_size;
    [&](auto... values) SJ_INLINE_LAMBDA {
      if constexpr (Cells > 1)
        run_cells<Count, Cells - 1, Ahead + 32 * Count>(number, first, room, statement, operands...);
      if (Ahead >= room) return;
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        statement(values.at[k]...);
        const uint32_t row = (first * multiplier + (Ahead + k) * multiplier) >> shift;
        const auto start = block.start + first * size + row * (block.pitch - length * size);
        (operands.store(start + (Ahead + k) * size, values.at[k]), ...);
      }
    }(operands.load(number + Ahead, Ahead < room, Below<Count>())...);
  }
};

/// A row of a band, on its way out. It is as far past a multiple of 16 on both sides.
struct BandRow {
  SharedSpace::Address from;
  Byte* to;
  int width;

  SJ_INLINE int first_chunk() const { return (16 - skew_of<16>(to)) % 16; }

  template <int Bytes>
  SJ_INLINE int copy(int at, bool is_wanted = true) const {
    const bool fits = is_wanted & (at + Bytes <= width);
    GlobalSpace::store(to + at, SharedSpace::load<Bytes>(from + at, fits), fits);
    return fits ? at + Bytes : at;
  }

  /// What lies before and after the whole chunks.
  template <int... Power>
  SJ_INLINE void copy_ends(List<Power...>) const {
    int at = 0;
    ((at = copy<1 << Power>(at, (skew_of<16>(to + at) >> Power & 1) != 0)), ...);
    at += (width - at) / 16 * 16;
    ((at = copy<(8 >> Power)>(at)), ...);
  }
};

/// An entry in a batch's table. Its blocks and those of its neighbours take the bands in turn.
template <class Parameters, int Threads>
struct BandItem {
  Band band;
  Parameters parameters;

  /// Calls run_part(parameters, part) for this thread's items, and writes the band.
  template <class RunPart>
  SJ_INLINE void run(uint32_t block, const RunPart& run_part) const {
    follow_previous_grid();
    const uint32_t first_row = (block * band.items + band.position) * band.height;
    if (first_row >= band.rows) return;
    const uint32_t rows = min(band.rows - first_row, uint32_t(band.height));
    Byte* const to = band.start + first_row * band.pitch;
    const SharedSpace::Address shared = SharedSpace::base() + skew_of<16>(to);

    const uint32_t lanes = 1U << band.lane_bits;
#pragma unroll 1
    for (int k = threadIdx.x >> band.lane_bits; k < band.items; k += Threads >> band.lane_bits) {
      const BandItem& item = this[k - band.position];
      run_part(item.parameters, BandPart{first_row, rows, shared + item.band.offset, band.shared_pitch,
                                         threadIdx.x & (lanes - 1), lanes});
    }
    __syncthreads();
    const bool is_dense = band.width == band.pitch && band.width == band.shared_pitch;
    write(shared, to, is_dense ? 1 : rows, is_dense ? rows * band.width : band.width);
  }

 private:
  SJ_INLINE void write(SharedSpace::Address from, Byte* to, uint32_t rows, int width) const {
    const auto row_at = [&](uint32_t row) SJ_INLINE_LAMBDA {
      return BandRow{from + row * band.shared_pitch, to + row * band.pitch, width};
    };
    const uint32_t chunks = width / 16;
    for (uint32_t k = threadIdx.x; k < rows * chunks; k += Threads) {
      const BandRow row = row_at(k / chunks);
      row.copy<16>(row.first_chunk() + 16 * (k % chunks));
    }
    for (uint32_t number = threadIdx.x; number < rows; number += Threads)
      row_at(number).copy_ends(Below<4>());
  }
};

}  // namespace sj::detail
