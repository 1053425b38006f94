#pragma once

#include <algorithm>
#include <array>
#include <set>

#include "plan/common/cells.hpp"

namespace scalarjit {

/// A range of sizes for a block's shared memory, in bytes. Tiles are searched one such room at a time.
struct Room {
  int least = 0;
  int most = 0;
};

/// The usual room, and then all that two blocks or one can have of a multiprocessor. Fewer blocks hide
/// latency less well, and need more threads each.
inline constexpr std::array<Room, 3> rooms = {
    {{0, usual_shared_bytes}, {usual_shared_bytes + 1, 113 * 1024}, {113 * 1024 + 1, 227 * 1024}}};

/// The bytes must fit the last room.
inline Room room_for(std::int64_t bytes) {
  return *std::ranges::find_if(rooms, [&](Room room) { return bytes <= room.most; });
}

struct TileShape {
  Sizes extents;
  Axes block_order;
  Room room;
  Sizes patch{};
  double promise = 0;  ///< What it should cost, given a good cell.
};

/// A tile of the given extents, with the best order of blocks.
TileShape tile_of(const Problem& problem, const Sizes& extents, Room room);

/// Boxes of many sizes that give the operands long stretches of memory.
std::set<Sizes> tile_shapes(const Problem& problem);

/// Up to `most` of them that suit the room, the most promising first.
std::vector<TileShape> propose_tiles(const Problem& problem, const std::set<Sizes>& shapes, Room room,
                                     std::size_t most);

}  // namespace scalarjit
