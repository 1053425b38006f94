#pragma once

namespace scalarjit {

/// What each count of a Demand costs, where a memcpy's time for one byte is 1. A weight has its count's name.
struct Weights {
  // DRAM.
  double base = 0.912;  ///< Of a byte that is only read, in one long stretch.
  double read_stretches = 6.6;
  double read_rows = 3.1;
  double shared_lines = 0.043;
  double cached_lines = 0.0047;
  double wasted_lines = 0.28;
  double wasted_bursts = 0.25;
  double around_l1 = 0.0038;
  double written = 0.088;
  double write_stretches = 38;
  double write_rows = 2.4;
  double written_lines = 0.08;
  double reordered = 0.012;
  double in_flight = 1.2e-7;  ///< The more bytes that are in flight, the less of them share a DRAM page.

  // Sectors that are written in parts.
  double split_by_words = 10;
  double split_by_threads = 0.43;
  double split_by_warps = 4.2;
  double split_by_blocks = 78;
  double gaps = 280;
  double prefetched_gaps = 36;

  // The multiprocessors.
  double sectors = 8.9;
  double global_wavefronts = 10;
  double shared_wavefronts = 9.2;
  double unstaged_reads = 9.1e4;
  double issue = 0.084;  ///< Of an integer instruction.

  // A block's life, counted in the bytes that its multiprocessor should move meanwhile.
  double start = 370;
  double waits = 1.4e4;
  double rounds = 490;
  double instructions = 49;  ///< Each of one thread's.

  double large = 0.12;  ///< While a large block computes, few others are there to keep DRAM busy.
  double tail = 1.3;    ///< The lives that the last blocks run out alone.
};

}  // namespace scalarjit
