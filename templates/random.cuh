#pragma once

#include "prelude.cuh"

// Random numbers as pure functions of a seed and a position, so that no layout, schedule or replay changes
// them.

namespace sj {
namespace detail {

struct RandomBlock {
  uint32_t a, b, c, d;

  SJ_INLINE uint32_t word(uint64_t n) const { return n & 2 ? (n & 1 ? d : c) : (n & 1 ? b : a); }
};

/// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
SJ_INLINE RandomBlock philox(uint64_t key, uint64_t counter, uint32_t counter_high = 0) {
  RandomBlock x = {uint32_t(counter), uint32_t(counter >> 32), counter_high, 0};
  uint32_t low = uint32_t(key), high = uint32_t(key >> 32);
#pragma unroll
  for (int round = 0; round < 10; ++round, low += 0x9e3779b9u, high += 0xbb67ae85u) {
    constexpr uint32_t first = 0xd2511f53u, second = 0xcd9e8d57u;
    x = {__umulhi(x.c, second) ^ x.b ^ low, x.c * second, __umulhi(x.a, first) ^ x.d ^ high, x.a * first};
  }
  return x;
}

/// A source of random numbers that keeps its latest block, for the neighbours that need the same one. A
/// thread has one for each call in the expression. Where the compiler can tell which elements share, no test
/// is left.
class Draws {
 public:
  template <class Seed, class N>
  SJ_INLINE uint32_t random_bits(Seed seed, N n) {
    return block_of(seed, n).word(n);
  }

  template <class Wanted = float, class Seed, class N, class T = Plain<Wanted>>
  SJ_INLINE T uniform(Seed seed, N n) {
    static_assert(is_float<T> || is_narrow<T>, "uniform gives a floating type; random_bits gives an integer");
    const uint32_t bits = random_bits(seed, n);
    if constexpr (is_same<T, double>) {
      return double(uint64_t(bits) << 21 | philox(seed, uint64_t(n) / 4, 1).word(n) >> 11) * 0x1p-53;
    } else if constexpr (is_same<T, float>) {
      return float(bits >> 8) * 0x1p-24f;
    } else {
      static_assert(T::Encoding::is_signed, "this type has no zero");
      return float(bits >> (32 - T::Encoding::digits)) * (1.0f / (1 << T::Encoding::digits));
    }
  }

  /// By the Box-Muller transform: two words give two neighbours.
  template <class Seed, class N>
  SJ_INLINE float normal(Seed seed, N n) {
    const RandomBlock block = block_of(seed, n);
    const float radius = ::sqrtf(-2 * ::logf((float(block.word(n & 2)) + 0.5f) * 0x1p-32f));
    float sine, cosine;
    ::sincospif(float(block.word(n | 1) >> 8) * 0x1p-23f, &sine, &cosine);
    return radius * (n & 1 ? sine : cosine);
  }

 private:
  template <class Seed, class N>
  SJ_INLINE RandomBlock block_of(Seed seed, N n) {
    static_assert(is_integer<Seed> && is_integer<N>, "a seed and a position must be integers");
    const uint64_t key = uint64_t(seed), counter = uint64_t(n) / 4;
    if (counter != counter_ || key != key_) block_ = philox(key, counter);
    key_ = key;
    counter_ = counter;
    return block_;
  }

  uint64_t key_ = 0;
  uint64_t counter_ = ~0ull;  // No position has this one.
  RandomBlock block_{};
};

}  // namespace detail

namespace words {

template <class Seed, class N>
SJ_INLINE uint32_t random_bits(Seed seed, N n) {
  return detail::Draws().random_bits(seed, n);
}

template <class T = float, class Seed, class N>
SJ_INLINE auto uniform(Seed seed, N n) {
  return detail::Draws().uniform<T>(seed, n);
}

template <class Seed, class N>
SJ_INLINE float normal(Seed seed, N n) {
  return detail::Draws().normal(seed, n);
}

}  // namespace words
}  // namespace sj
