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

  // What a block that reduces does besides.
  double reduces = 0;       ///< 1 if it does.
  double group_merges = 0;  ///< For each byte, the instructions that merge a cell's states into the thread's,
  double group_instructions = 0;  ///< the others in place of data_instructions,
  double group_indexing = 0;      ///< of index_instructions,
  double group_wavefronts = 0;    ///< of global_wavefronts,
  double group_requests = 0;      ///< and of requests.
  double group_stores = 0;        ///< For each byte, the lines that its stores send to L2,
  double group_splits = 0;        ///< the parts of sectors that it writes apart,
  double scattered = 0;           ///< and those that it leaves to other blocks.
  double group_waits = 0;         ///< Its first wait for DRAM.
  double tile_waits = 0;          ///< The same, for a staged tile.
  double loop_waits = 0;          ///< The later ones.
  double loops = 1;               ///< How often it fills its registers anew.
  double cascades = 0;            ///< 1 if its threads take so many cells that their sums cascade.
  double near_waits = 0;          ///< Waits for loads that a cache serves.
  double shuffles = 0;            ///< One after another.
  double exchanges = 0;           ///< Through shared memory.
  double cluster_waits = 0;       ///< For the other blocks of its cluster.
  double clustered = 0;           ///< The doublings from a block to its cluster.
  double last_wave = 0;   ///< The share of its life that is spent looping, if there are blocks to follow it.
  double imbalance = 0;   ///< If none follow, how much more than the mean the busiest multiprocessor has.
  double one_wave = 0;    ///< 1 if groups are split and no block follows, so that all wait for the slowest.
  double launches = 0;    ///< After the first.
  double last_waits = 0;  ///< For the partial results, in the last launch.
};

/// The part of the demand that follows from the tile and the order of blocks alone.
Demand memory_demand(const Problem& problem, const Sizes& tile, const Axes& order, const Sizes& patch = {});

}  // namespace scalarjit
