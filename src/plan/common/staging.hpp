#pragma once

#include "plan/common/cells.hpp"
#include "plan/common/warp.hpp"

// Passing operands through shared memory. templates/staging.cuh has the device's side of it.

namespace scalarjit {

/// Where a staged operand's tile lies in shared memory.
struct SharedLayout {
  std::int64_t origin = 0;
  Sizes pitches;
  Sizes pads;
  std::int64_t rows = 0;
  std::int64_t chunks = 0;  ///< In a row.
  double wavefronts = 1;    ///< What one access by a warp costs, given its bank conflicts.
};

/// The boxes that blocks own, and their place in shared memory.
struct Tiling {
  Sizes tile;
  Sizes box;                ///< The tile with its halo.
  int halo_axis = -1;       ///< Along which a block computes past its tile, to write whole sectors.
  Axes partial;             ///< Where a tile may hang over the edge.
  Axes block_order;         ///< How tiles are dealt to blocks.
  Sizes patch;              ///< The box of tiles that consecutive blocks take before that order applies.
  bool through_l1 = false;  ///< Whether staged inputs pass through L1, which needs room left for it.
  std::vector<SharedLayout> layouts;  ///< One for each of the problem's operands.
  std::int64_t shared_bytes = 0;

  /// The axes along which a patch has more than one tile.
  [[nodiscard]] Axes patch_axes() const;
};

/// A tiling with no halo, and nothing staged yet.
Tiling tiling_of(const Problem& problem, const Sizes& tile, const Axes& block_order);

/// Splits an operand's part of the box into rows. An input's row may have small gaps, and an output's has
/// none.
StagedRows rows_of(const Problem& problem, const Problem::Operand& operand, const Tiling& tiling);

/// Places every staged operand in shared memory, padded against the bank conflicts of a warp whose cells are
/// `lanes`. Padding is the costly part of planning, so with no lanes there is none, and no conflict is
/// counted.
void lay_out_shared_memory(const Problem& problem, const Cells& cells, const std::vector<Lanes>& lanes,
                           Tiling& tiling);

/// How a block's threads share a staged operand's chunks.
struct ChunkWalk {
  std::int64_t starts = 0;   ///< The chunks whose rows a thread finds by dividing.
  std::int64_t step = 0;     ///< From such a row, it goes on by this much along the slowest axis.
  std::int64_t repeats = 1;  ///< The rows that it then visits.

  /// Roughly those of all threads.
  [[nodiscard]] double instructions(const Problem::Operand& operand, const StagedRows& rows) const;
};
ChunkWalk walk_of(const Cells& cells, const Tiling& tiling, std::size_t operand);

/// Whether the resident blocks leave L1 room for the loads on their way through it.
bool leaves_room_for_l1(const Problem& problem, int threads, const Tiling& tiling);

}  // namespace scalarjit
