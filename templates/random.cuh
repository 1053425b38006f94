#pragma once

#include "prelude.cuh"

// Random numbers as pure functions of a seed and a position, so that no layout, schedule or replay changes
// them.

namespace sj {
namespace detail {

struct RandomBlock {
  uint32_t a, b, c, d;

  SJ_INLINE uint32_t word(uint32_t n) const { return n & 2 ? (n & 1 ? d : c) : (n & 1 ? b : a); }
};

constexpr int philox_rounds = 10;

/// A round of Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
SJ_INLINE RandomBlock philox_round(const RandomBlock& x, uint64_t key, uint32_t round) {
  constexpr uint32_t first = 0xd2511f53u, second = 0xcd9e8d57u;
  const uint32_t low = uint32_t(key) + round * 0x9e3779b9u, high = uint32_t(key >> 32) + round * 0xbb67ae85u;
  return {__umulhi(x.c, second) ^ x.b ^ low, x.c * second, __umulhi(x.a, first) ^ x.d ^ high, x.a * first};
}

SJ_INLINE RandomBlock philox(uint64_t key, uint64_t counter, uint32_t counter_high = 0) {
  RandomBlock x = {uint32_t(counter), uint32_t(counter >> 32), counter_high, 0};
#pragma unroll
  for (int round = 0; round < philox_rounds; ++round) x = philox_round(x, key, round);
  return x;
}

/// The high word of Philox's counter, which keeps apart what must be independent at one seed and position.
enum RandomStream : uint32_t { plain_bits, double_bits, normal_bits };

/// A source of random numbers that keeps its latest block, for the neighbours that need the same one. A
/// thread has one for each call in the expression. Where the compiler can tell which elements share, no test
/// is left.
class Draws {
 public:
  /// Tells it the flat index, for a position that is probably the index plus an offset. It changes no result.
  SJ_INLINE Draws& operator()(int64_t index) {
    index_ = uint64_t(index);
    return *this;
  }

  template <class Seed, class N>
  SJ_INLINE uint32_t random_bits(Seed seed, N n) {
    const uint32_t word = seek(seed, n, plain_bits);
    return kept_word(word);
  }

  template <class Wanted = float, class Seed, class N, class T = Plain<Wanted>>
  SJ_INLINE T uniform(Seed seed, N n) {
    static_assert(is_float<T> || is_narrow<T>, "uniform gives a floating type; random_bits gives an integer");
    const uint32_t bits = random_bits(seed, n);
    if constexpr (is_same<T, double>) {
      return double(uint64_t(bits) << 21 | philox(seed, uint64_t(n) / 4, double_bits).word(n) >> 11) *
             0x1p-53;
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
    const uint32_t word = seek(seed, n, normal_bits);
    if (word / 2 != normal_pair_) {
      const float radius = ::sqrtf(-2 * ::logf((float(kept_word(word & ~1u)) + 0.5f) * 0x1p-32f));
      float sine, cosine;
      ::sincospif(float(kept_word(word | 1) >> 8) * 0x1p-23f, &sine, &cosine);
      even_normal_ = radius * cosine;
      odd_normal_ = radius * sine;
      normal_pair_ = word / 2;
    }
    return word & 1 ? odd_normal_ : even_normal_;
  }

 private:
#ifdef SCALARJIT_CPU
  /// The CPU keeps many blocks once the positions follow each other, and makes those as vectors.
  template <class Seed, class N>
  SJ_INLINE uint32_t seek(Seed seed, N n, RandomStream stream) {
    static_assert(is_integer<Seed> && is_integer<N>, "a seed and a position must be integers");
    if (__builtin_expect(uint64_t(n) - start_ >= count_ || uint64_t(seed) != key_ || stream != stream_,
                         false))
      refill(seed, n, stream);
    return uint32_t(uint64_t(n) - start_);
  }

  __noinline__ void refill(uint64_t key, uint64_t position, RandomStream stream) {
    const bool follows = count_ != 0 && key == key_ && position == start_ + count_;
    key_ = key;
    stream_ = stream;
    start_ = position / 4 * 4;
    count_ = follows ? 4 * most_blocks : 4;
    normal_pair_ = no_pair;
    const auto keep = [&](int k, const RandomBlock& x) {
      words_[4 * k] = x.a, words_[4 * k + 1] = x.b, words_[4 * k + 2] = x.c, words_[4 * k + 3] = x.d;
    };
    if (!follows) return keep(0, philox(key, position / 4, stream));

    uint32_t a[most_blocks], b[most_blocks], c[most_blocks], d[most_blocks];
    for (int k = 0; k < most_blocks; ++k) {
      const uint64_t counter = (position + 4 * k) / 4;
      a[k] = uint32_t(counter), b[k] = uint32_t(counter >> 32), c[k] = stream, d[k] = 0;
    }
#pragma GCC unroll 1
    for (int round = 0; round < philox_rounds; ++round) {
      for (int k = 0; k < most_blocks; ++k) {
        const RandomBlock x = philox_round({a[k], b[k], c[k], d[k]}, key, round);
        a[k] = x.a, b[k] = x.b, c[k] = x.c, d[k] = x.d;
      }
    }
    for (int k = 0; k < most_blocks; ++k) keep(k, {a[k], b[k], c[k], d[k]});
  }

  SJ_INLINE uint32_t kept_word(uint32_t n) const { return words_[n]; }

  static constexpr int most_blocks = 32;
  uint64_t count_ = 0;  // Of the words, from position `start_` on.
  uint32_t words_[4 * most_blocks];
#else
  /// Makes the position's block the kept one, and gives its word's number. The index and the offset are
  /// divided apart, so that neighbours differ only in terms that are constant or the same for all threads.
  template <class Seed, class N>
  SJ_INLINE uint32_t seek(Seed seed, N n, RandomStream stream) {
    static_assert(is_integer<Seed> && is_integer<N>, "a seed and a position must be integers");
    const uint64_t key = uint64_t(seed), offset = uint64_t(n) - index_, start = index_ / 4 + offset / 4;
    const uint32_t word = uint32_t(index_ % 4) + uint32_t(offset % 4);
    const bool is_kept =
        has_block_ && stream == stream_ && key == key_ && start - start_ == carry_ - word / 4;
    if (!is_kept) {
      block_ = philox(key, (start + word / 4) % (1ull << 62), stream);
      normal_pair_ = no_pair;
    }
    has_block_ = true;
    stream_ = stream;
    key_ = key;
    start_ = start;
    carry_ = word / 4;
    return word % 4;
  }

  SJ_INLINE uint32_t kept_word(uint32_t n) const { return block_.word(n); }

  uint64_t carry_ = 0;
  bool has_block_ = false;
  RandomBlock block_{};
#endif

  uint64_t index_ = 0;
  uint64_t key_ = 0;
  uint64_t start_ = 0;
  RandomStream stream_ = plain_bits;

  static constexpr uint32_t no_pair = ~0u;
  uint32_t normal_pair_ = no_pair;  // The pair of kept words that these come from.
  float even_normal_ = 0;
  float odd_normal_ = 0;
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
