#pragma once

#include "strips.hpp"

// An input that is contiguous along Plan::across is turned in registers, a tile at a time, into a buffer
// whose rows are strips.

namespace sj::detail {

template <int Bytes>
using BitsOf =
    Either<Bytes == 1, uint8_t, Either<Bytes == 2, uint16_t, Either<Bytes == 4, uint32_t, uint64_t>>>;

/// A square of elements, each of whose rows is one 16-byte vector.
template <class Bits>
struct Square {
  static constexpr int side = 16 / sizeof(Bits);
  typedef Bits Row __attribute__((vector_size(16), aligned(1)));
  Row rows[side];

  /// a0 b0 a1 b1 ..., from element From of each on.
  template <int From, int... E>
  static SJ_INLINE Row interleave(Row a, Row b, List<E...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, (From + E / 2 + E % 2 * side)...);
#else
    return __builtin_shuffle(a, b, Row{Bits(From + E / 2 + E % 2 * side)...});
#endif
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

template <class Plan, class T, class Steps>
struct Transposed : Strided<Plan, T, true, false, Steps> {
  using Bits = BitsOf<sizeof(T)>;
  using Transposed::Strided::Strided;
  static constexpr int side = Square<Bits>::side;
  static constexpr int line = 64 / sizeof(T);
  /// The spare line spreads a column over the cache's sets.
  static constexpr int pitch = Plan::tile_width + line;

  alignas(64) mutable Bits buffer[Plan::tile_height * pitch];

  SJ_INLINE Cursor<T, true, false, false> cursor(const Point<Plan>& first) const {
    return {(const T*)buffer + uint64_t(first.at[Plan::across]) % Plan::tile_height * pitch, 1};
  }
};

template <class Plan, class T, class Steps>
SJ_INLINE void fetch_tile(const Transposed<Plan, T, Steps>& input, const Point<Plan>& corner, int64_t width,
                          int64_t height) {
  using Input = Transposed<Plan, T, Steps>;
  using Bits = typename Input::Bits;
  constexpr int side = Input::side;
  // The runs are too short for the processor to foresee, so it is asked for those that come a little later.
  constexpr int ahead = 16;
  // An input that runs backwards is read from its lowest address on, and fills the buffer from its last row.
  constexpr bool is_flipped = Steps::at(Plan::across) < 0;
  constexpr int pitch = is_flipped ? -Input::pitch : Input::pitch;
  const int64_t back = is_flipped ? height - 1 : 0;
  const Bits* const source = (const Bits*)input.address(corner) - back;
  Bits* const target = input.buffer + back * Input::pitch;
  const int64_t step = input.template step<Plan::inner>();
  if (width < side || height < side) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) target[y * pitch + x] = source[x * step + y];
    }
    return;
  }
  // The last square along each edge moves back to fit.
  for (int64_t column = 0; column < width; column += side) {
    const int64_t x = min(column, width - side);
    for (int64_t later = column + ahead; later < column + ahead + side; ++later) {
      for (int64_t y = 0; y < height; y += Input::line) __builtin_prefetch(source + later * step + y, 0, 2);
    }
    for (int64_t row = 0; row < height; row += side) {
      const int64_t y = min(row, height - side);
      Square<Bits>::move(target + y * pitch + x, pitch, source + x * step + y, step, Below<side>());
    }
  }
}

}  // namespace sj::detail
