#pragma once

#include "plan/common/cells.hpp"

namespace scalarjit {

/// What a plan asks of the GPU. Unless noted, each is a count for every byte that the problem must move.
struct Demand {
  // DRAM and L2.
  double written = 0;         ///< Bytes.
  double repeated = 0;        ///< Bytes of broadcast inputs that are read again.
  double read_stretches = 0;  ///< Separate stretches, where those of consecutive blocks count as one.
  double write_stretches = 0;
  double read_rows = 0;  ///< Separate stretches within one block.
  double write_rows = 0;
  double shared_lines = 0;   ///< Bytes of lines that are read in part, and whose rest the next block reads.
  double cached_lines = 0;   ///< The same, where the rest is read while still in L2.
  double wasted_lines = 0;   ///< The same, where it is read too late.
  double wasted_bursts = 0;  ///< The same for DRAM's bursts of 64 bytes.
  double written_lines = 0;  ///< Bytes of lines that are written in part.
  double read_pages = 0;     ///< Pages of the address map, past the first, that a block reaches.
  double written_pages = 0;
  double reordered = 0;  ///< 1 if blocks are not in the output's order.

  // Sectors that are written in parts.
  double split_by_words = 0;    ///< By one thread's 16-byte words.
  double split_by_threads = 0;  ///< By one warp's stores.
  double split_by_warps = 0;    ///< Times the runs in a cell, over which two warps drift apart.
  double split_by_blocks = 0;
  double gaps = 0;  ///< Part is never written, so L2 must fetch it.
  double prefetched_gaps = 0;

  // The multiprocessors.
  double unstaged_reads = 0;     ///< Bytes, which need room in L1.
  double sectors = 0;            ///< Moved to and from L2.
  double stored_sectors = 0;     ///< Sent to L2, whole or in part, by stores that are not staged.
  double requests = 0;           ///< Lines that loads ask of L2.
  double global_wavefronts = 0;  ///< Passes through L1.
  double shared_wavefronts = 0;  ///< Passes through shared memory.
  double index_instructions = 0;
  double data_instructions = 0;
  double edge_instructions = 0;  ///< For cells and rows that are cut short.
  double row_ends = 0;           ///< Those of them that end the rows of a staged output.

  // Parallelism. These are not for each byte.
  double blocks = 0;
  double block_bytes = 0;  ///< The traffic of one block.
  double resident = 0;     ///< The blocks that fit on one multiprocessor.
  double waits = 0;        ///< How often a block waits for loads, one after another.
  double threads = 0;
  double shared_bytes = 0;  ///< Of the resident blocks.
  double around_l1 = 0;     ///< 1 if staged inputs bypass L1.
  double large = 0;         ///< 1 if a block has more than the usual shared memory.
  double persistent = 0;    ///< 1 in place of that, if it loads one tile while it stores another.
  double rounds = 0;        ///< Cells for each thread.
  double loops = 1;         ///< How often a block fills its registers anew.
  double launches = 0;      ///< After the first.
};

/// The part of the demand that follows from the tile and the order of blocks alone.
Demand memory_demand(const Problem& problem, const Sizes& tile, const Axes& order, const Sizes& patch = {});

}  // namespace scalarjit
