#pragma once

#include "plan/mapping.hpp"

namespace scalarjit {

struct Tile {
  Sizes extents;
  Axes block_order;
  Room room;
  double promise = 0;  ///< What it should cost, given a good cell.
};

/// A tile of the given extents, with the best order of blocks.
Tile tile_of(const Problem& problem, const Sizes& extents, Room room);

/// Up to `most` tiles that give the operands long stretches of memory, the most promising first.
std::vector<Tile> propose_tiles(const Problem& problem, Room room, std::size_t most);

}  // namespace scalarjit
