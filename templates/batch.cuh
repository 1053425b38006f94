#pragma once

#include "memory.cuh"

// One launch that serves many items. Each block looks up its item, and then runs as a block of that item's
// own launch would. plan/batch.cpp fills the table.

namespace sj::detail {

/// The grid is cut into 2^round_bits equal rounds, and each round does its share of every item. With one
/// round, items follow each other. With more, items that lie side by side in memory advance together.
template <class Parameters, int Capacity>
struct Batch {
  Reciprocal<uint32_t> round_size;
  uint32_t round_bits;
  uint32_t guide_bits;
  uint16_t guide[130];  // The item at every 2^guide_bits-th place of a round, which shortens the search.
  struct {
    uint32_t start;  // The item's first place in a round.
    uint32_t blocks;
  } shares[Capacity];
  alignas(16) Parameters items[Capacity];

  /// Calls run_item(parameters, block) for this block's work, if it has any.
  template <class RunItem>
  SJ_INLINE void run(const RunItem& run_item) const {
    uint32_t round = blockIdx.x;
    const uint32_t place = Divisor<uint32_t>(round_size).take_digit(round);
    uint32_t item = guide[place >> guide_bits];
    for (uint32_t last = guide[(place >> guide_bits) + 1]; item < last;) {
      const uint32_t middle = (item + last + 1) / 2;
      if (shares[middle].start <= place) {
        item = middle;
      } else {
        last = middle - 1;
      }
    }
    const uint64_t done = uint64_t(round) * shares[item].blocks;
    const uint32_t block = uint32_t(done >> round_bits) + (place - shares[item].start);
    if (block >= uint32_t((done + shares[item].blocks) >> round_bits)) return follow_previous_grid();
    run_item(items[item], block);
  }
};

}  // namespace sj::detail
