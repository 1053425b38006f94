#pragma once

#include "memory.cuh"

// How a held row goes into memory. Bit e of `wanted` says whether element e does. L2 takes a sector that is
// written in several parts several times over, so each writer uses the widest words that it can.
// A Sink's `put` writes one aligned word of elements.

namespace sj::detail {

struct Storing {
  template <class T, int Bytes>
  static SJ_INLINE void put(Byte* to, const Word<Bytes>& word, bool enabled) {
    GlobalSpace::store(to, word, enabled);
  }
};

/// The word of `Bytes` that starts with element First.
template <int Bytes, int First, class T, int Length, int... E>
SJ_INLINE Word<Bytes> word_of(const Array<T, Length>& values, List<E...>) {
  Word<Bytes> word{};
  (word.template put<E * sizeof(T)>(values.at[First + E]), ...);
  return word;
}

/// Writes each word whose elements are all wanted, and returns the elements that are left.
///
///     wanted   | 0 0 1 1 | 1 1 1 1 | 1 0 0 0 |    element 0 is at the left
///     written  |         |  word   |         |
///     left     | 0 0 1 1 | 0 0 0 0 | 1 0 0 0 |
template <class Sink, int Bytes, class T, int Length, int... K>
SJ_INLINE uint32_t write_words(Byte* start, const Array<T, Length>& values, uint32_t wanted, List<K...>) {
  constexpr int each = Bytes / sizeof(T);
  const auto write = [&](Byte* to, const Word<Bytes>& word, uint32_t own) SJ_INLINE_LAMBDA {
    const bool is_whole = (wanted & own) == own;
    Sink::template put<T>(to, word, is_whole);
    return is_whole ? 0 : wanted & own;
  };
  return (write(start + K * Bytes, word_of<Bytes, K * each>(values, Below<each>()),
                ((1u << each) - 1) << K * each) |
          ...);
}

template <class Sink, class T, int Length>
SJ_INLINE void write_elements(Byte* start, const Array<T, Length>& values, uint32_t wanted) {
  if (wanted != 0) write_words<Sink, sizeof(T)>(start, values, wanted, Below<Length>());
}

/// For rows that start at a multiple of WordBytes.
template <class Sink, int WordBytes>
struct AlignedWriter {
  template <bool IsConverged, class T, int Length>
  static SJ_INLINE void write(Byte* start, const Array<T, Length>& values, uint32_t wanted) {
    if constexpr (Length > 1 && WordBytes > sizeof(T)) {
      wanted = write_words<Sink, WordBytes>(start, values, wanted, Below<Length * sizeof(T) / WordBytes>());
    }
    write_elements<Sink>(start, values, wanted);
  }
};

/// For rows of 16 bytes that start anywhere. Where the lane before holds the bytes before, a lane writes the
/// aligned vector that the two share. What is left goes as aligned words of 4 bytes, and then as elements.
///
///                  start, with a skew of 5
///                 v
///     | p p p p p o o o o o o o o o o o | o o o o o n n n n n n n n n n n |
///       previous  `head` of its own       the rest  the next lane's head
///     |<------- this lane writes ------>|<----- the next lane writes ---->|
template <class Sink>
struct ShiftingWriter {
  /// IsConverged says whether the warp's other lanes are likely to be here too.
  template <bool IsConverged, class T, int Length>
  static SJ_INLINE void write(Byte* start, const Array<T, Length>& values, uint32_t wanted) {
    if constexpr (Length > 1) {
      const Word<16> own = word_of<16, 0>(values, Below<Length>());
      if constexpr (IsConverged) wanted = write_vector<T>(start, own, wanted);
      if constexpr (sizeof(T) < 4)
        return wanted == 0 ? void() : write_parts<T>(start, own, wanted, Below<5>(), Below<4 / sizeof(T)>());
    }
    write_elements<Sink>(start, values, wanted);
  }

 private:
  template <class T>
  static SJ_INLINE uint32_t write_vector(Byte* start, const Word<16>& own, uint32_t wanted) {
    constexpr uint32_t all = (1u << 16 / sizeof(T)) - 1;
    const int skew = skew_of<16>(start);
    const Neighbours neighbours = meet_neighbours(wanted == all ? start : nullptr, own);
    const bool is_whole = neighbours.joins_previous || (wanted == all && skew == 0);
    Sink::template put<T>(start - skew, shifted_up(neighbours.previous, own, skew), is_whole);
    const uint32_t head = all >> skew / sizeof(T);
    return wanted & ~(is_whole ? head : 0) & (neighbours.joins_next ? head : all);
  }

  struct Neighbours {
    Word<16> previous;
    bool joins_previous;
    bool joins_next;
  };

  /// `start` is null unless all 16 bytes are wanted. On the host a thread has no neighbours.
  static SJ_INLINE Neighbours meet_neighbours(Byte* start, const Word<16>& own) {
    Neighbours met{};
#ifndef SCALARJIT_HOST
    const uint32_t lanes = __activemask();
    const uint32_t lane = threadIdx.x % 32;
#pragma unroll
    for (int k = 0; k < 4; ++k) met.previous.parts[k] = __shfl_up_sync(lanes, own.parts[k], 1);
    const uint64_t previous_end = __shfl_up_sync(lanes, uint64_t(start), 1) + 16;
    met.joins_previous = ((lanes << 1 >> lane & 1) != 0) & (previous_end == uint64_t(start));
    met.joins_next = (__ballot_sync(lanes, met.joins_previous) >> 1 >> lane & 1) != 0;
#endif
    return met;
  }

  /// The last `bytes` of `low`, and then as much of `high` as fits.
  ///
  ///     parts        | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 |    `low` is 0 to 3, and `high` the rest
  ///     bytes & 8            | 0 | 1 | 2 | 3 | 4 | 5 |    selects, since registers cannot be indexed
  ///     bytes & 4                | 0 | 1 | 2 | 3 | 4 |
  ///     bytes & 3                   |<--- result -->|     a funnel shift of each pair
  static SJ_INLINE Word<16> shifted_up(const Word<16>& low, const Word<16>& high, int bytes) {
    uint32_t parts[] = {low.parts[0],  low.parts[1],  low.parts[2],  low.parts[3],
                        high.parts[0], high.parts[1], high.parts[2], high.parts[3]};
#pragma unroll
    for (int k = 7; k >= 2; --k) parts[k] = (bytes & 8) != 0 ? parts[k - 2] : parts[k];
#pragma unroll
    for (int k = 7; k >= 3; --k) parts[k] = (bytes & 4) != 0 ? parts[k - 1] : parts[k];
    Word<16> word;
#pragma unroll
    for (int k = 0; k < 4; ++k) word.parts[k] = __funnelshift_l(parts[k + 3], parts[k + 4], 8 * bytes);
    return word;
  }

  /// The row as five aligned words. For bytes with a skew of 1, and each mask's lowest bit at the left:
  ///
  ///     parts    | . a b c | d e f g | h i j k | l m n o | p . . . |
  ///     wanted   | 0 1 1 1 | 1 1 1 1 | 1 1 1 1 | 1 1 1 1 | 1 0 0 0 |
  ///     whole    | 0 0 0 0 | 1 0 0 0 | 1 0 0 0 | 1 0 0 0 | 0 0 0 0 |    these go as words,
  ///     left     | 0 1 1 1 | 0 0 0 0 | 0 0 0 0 | 0 0 0 0 | 1 0 0 0 |    and these as elements
  template <class T, int... K, int... E>
  static SJ_INLINE void write_parts(Byte* start, const Word<16>& own, uint32_t wanted, List<K...>,
                                    List<E...>) {
    constexpr int each = sizeof...(E);
    constexpr uint32_t all = (1 << each) - 1;
    const int skew = skew_of<4>(start);
    const uint32_t padded[] = {0, own.parts[0], own.parts[1], own.parts[2], own.parts[3], 0};
    const Word<4> parts[] = {{__funnelshift_l(padded[K], padded[K + 1], 8 * skew)}...};
    start -= skew;
    wanted <<= skew / sizeof(T);
    const uint32_t pairs = wanted & wanted >> 1;
    const uint32_t whole = each == 2 ? pairs & 0x155 : pairs & pairs >> 2 & 0x11111;
    (Sink::template put<T>(start + 4 * K, parts[K], (whole >> K * each & 1) != 0), ...);
    // There is seldom more than one word that is written in part.
#pragma unroll 1
    for (wanted &= ~(whole * all); wanted != 0;) {
      const int k = (__ffs(wanted) - 1) / each;
      uint32_t part = 0;
      ((part = k == K ? parts[K].parts[0] : part), ...);
      const uint32_t own_wanted = wanted >> k * each;
      (Sink::template put<T>(start + 4 * k + E * sizeof(T), Word<sizeof(T)>{part >> 8 * sizeof(T) * E},
                             (own_wanted >> E & 1) != 0),
       ...);
      wanted &= ~(all << k * each);
    }
  }
};

}  // namespace sj::detail
