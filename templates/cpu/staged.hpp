#pragma once

#include "tiles.hpp"

// Buffers that hold a value for each element of a tile, and whose rows are strips. An operand whose strips
// are far from contiguous is staged in one, and is turned in registers on its way.

namespace sj::detail {

/// A square of elements, each of whose rows is one 16-byte vector.
template <class Bits>
struct Square {
  static constexpr int side = 16 / sizeof(Bits);
  typedef Bits Row __attribute__((vector_size(16), aligned(1)));
  Row rows[side];

  /// a0 b0 a1 b1 ..., from element From of each on.
  template <int From, int... E>
  static SJ_INLINE Row interleave(Row a, Row b, List<E...>) {
    return shuffled<(From + E / 2 + E % 2 * side)...>(a, b);
  }

  /// Each round turns the bits of (row, column) left by one, so log2(side) rounds exchange the two.
  template <int Left = side, int... R>
  SJ_INLINE Square transposed(List<R...> each) const {
    if constexpr (Left == 1) {
      return *this;
    } else {
      const Square next = {{interleave<R % 2 * side / 2>(rows[R / 2], rows[R / 2 + side / 2], each)...}};
      return next.transposed<Left / 2>(each);
    }
  }

  template <int... R>
  static SJ_INLINE void move(Bits* to, int64_t to_pitch, const Bits* from, int64_t from_pitch,
                             List<R...> each) {
    const Square turned = Square{{*(const Row*)(from + R * from_pitch)...}}.transposed(each);
    ((*(Row*)(to + R * to_pitch) = turned.rows[R]), ...);
  }
};

template <class Plan, class T, int Bytes>
struct TileBuffer {
  /// A spare line spreads a column over the cache's sets.
  static constexpr int pitch =
      Plan::tile_width + (Plan::tile_width * sizeof(T) < 4 * line_bytes ? 0 : line_bytes / sizeof(T));

  alignas(line_bytes) mutable Buffer<T, Bytes / sizeof(T)> elements;
  mutable Point<Plan> pitches;
  mutable int64_t start;

  SJ_INLINE void open(const Tile<Plan>& tile, int64_t row) const {
    for (int axis = 0; axis < Plan::rank; ++axis) {
      pitches.at[axis] = axis == Plan::inner ? 1 : row;
      if (axis != Plan::inner) row *= tile.sizes.at[axis];
    }
    start = dot(tile.corner, pitches, Below<Plan::rank>());
  }
  SJ_INLINE T* address(const Point<Plan>& point) const {
    return elements.at + (dot(point, pitches, Below<Plan::rank>()) - start);
  }
};

/// It lies closest together along the axis Across.
template <class Plan, class T, bool Reads, bool Writes, class Steps, int Across>
struct Staged : Strided<Plan, T, Reads, Writes, Steps> {
  using Staged::Strided::Strided;
  using Bits = BitsOf<sizeof(T)>;

  TileBuffer<Plan, Bits, Plan::staged_bytes> buffer;

  SJ_INLINE Cursor<T, Reads, Writes, false> cursor(const Point<Plan>& first) const {
    T* const strip = (T*)buffer.address(first);
    return {strip, 1, strip, 1};
  }

  template <bool Fetches>
  SJ_INLINE void move(Tile<Plan> tile) const {
    const int64_t height = tile.sizes.at[Across];
    tile.sizes.at[Across] = 1;
    tile.for_each_strip([&](const Point<Plan>& first) {
      move_slice<Fetches>((Bits*)this->address(first), buffer.address(first), tile.sizes.at[Plan::inner],
                          height);
    });
  }

 private:
  template <bool Fetches>
  SJ_INLINE void move_slice(Bits* memory, Bits* rows, int64_t width, int64_t height) const {
    constexpr int side = Square<Bits>::side;
    constexpr int literal = Steps::at(Across);
    const int64_t step = this->template step<Plan::inner>();
    int64_t rise = this->template step<Across>();
    int64_t pitch = buffer.pitches.at[Across];
    if constexpr (literal < 0) {
      // It is walked from its lowest address on, and so the buffer from its last row.
      memory += (height - 1) * rise, rise = -rise;
      rows += (height - 1) * pitch, pitch = -pitch;
    }
    const auto move_one = [&](int64_t x, int64_t y) {
      Bits &far = memory[x * step + y * rise], &near = rows[y * pitch + x];
      (Fetches ? near : far) = Fetches ? far : near;
    };
    // The runs are too short for the processor to foresee, so it is asked for those that come a little later.
    const auto announce = [&](int64_t x) { prefetch(memory + (x + 16) * step, height * rise * sizeof(T)); };

    if ((literal == 1 || literal == -1) && width >= side && height >= side) {
      // The last square along each edge moves back to fit.
      for (int64_t column = 0; column < width; column += side) {
        const int64_t x = min(column, width - side);
#pragma GCC unroll 1
        for (int64_t each = x; each < x + side; ++each) announce(each);
        for (int64_t row = 0; row < height; row += side) {
          const int64_t y = min(row, height - side);
          Bits *const far = memory + x * step + y, *const near = rows + y * pitch + x;
          Square<Bits>::move(Fetches ? near : far, Fetches ? pitch : step, Fetches ? far : near,
                             Fetches ? step : pitch, Below<side>());
        }
      }
    } else if (height >= 16) {
      for (int64_t x = 0; x < width; ++x) {
        if constexpr (literal != any_step) announce(x);
        for (int64_t y = 0; y < height; ++y) move_one(x, y), keep_scalar();
      }
    } else {
      for (int64_t y = 0; y < height; ++y) {
        for (int64_t x = 0; x < width; ++x) move_one(x, y), keep_scalar();
      }
    }
  }

  /// Vectors would gain nothing here, and take long to compile.
  static SJ_INLINE void keep_scalar() { asm(""); }
};

template <class Plan, class T, bool Reads, bool Writes, class Steps, int Across>
SJ_INLINE void open_tile(const Staged<Plan, T, Reads, Writes, Steps, Across>& operand,
                         const Tile<Plan>& tile) {
  operand.buffer.open(tile, operand.buffer.pitch);
  if constexpr (Reads) operand.template move<true>(tile);
}

template <class Plan, class T, bool Reads, bool Writes, class Steps, int Across>
SJ_INLINE void close_tile(const Staged<Plan, T, Reads, Writes, Steps, Across>& operand,
                          const Tile<Plan>& tile) {
  if constexpr (Writes) operand.template move<false>(tile);
}

template <class Plan, class T, bool Reads, bool Writes, class Steps, int Across>
SJ_INLINE void announce_strip(const Staged<Plan, T, Reads, Writes, Steps, Across>&, const Point<Plan>&,
                              int64_t) {}

/// A costly value that one pass works out, and later ones take from here. The text is given its address.
template <class Plan, class T>
struct Saved {
  TileBuffer<Plan, T, Plan::saved_bytes> buffer;

  struct Places {
    T* strip;

    template <Elements>
    SJ_INLINE T* load(int64_t k) const {
      return strip + k;
    }
    template <Elements>
    SJ_INLINE void store(int64_t, T*) const {}
  };

  SJ_INLINE Places cursor(const Point<Plan>& first) const { return {buffer.address(first)}; }
};

template <class Plan, class T>
SJ_INLINE void open_tile(const Saved<Plan, T>& saved, const Tile<Plan>& tile) {
  saved.buffer.open(tile, tile.sizes.at[Plan::inner]);
}

}  // namespace sj::detail
