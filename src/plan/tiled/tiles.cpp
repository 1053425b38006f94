#include "plan/tiled/tiles.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <set>

#include "plan/common/cost.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

std::int64_t power_of_two_from(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// The longest that a tile may be along an axis.
std::int64_t longest(const Problem& problem, int axis) {
  const std::int64_t extent = problem.extents[axis];
  if (!problem.axes[axis].varies()) return extent;
  // The real extent may be much shorter, and should still fill most of its tiles.
  const bool is_matrix = problem.rank() == 2 && std::ranges::all_of(problem.axes, &Problem::Axis::varies);
  return power_of_two_from(extent / (is_matrix ? 12 : 4));
}

/// Lengthens the tile along an axis. One that would be more than two thirds covered is taken whole.
void lengthen(const Problem& problem, Sizes& tile, int axis, std::int64_t wanted) {
  const std::int64_t most = longest(problem, axis);
  tile[axis] = std::max(tile[axis], 3 * wanted > 2 * most ? most : wanted);
}

/// Grows the tile along an operand's own order until it holds a stretch of `bytes`, or the operand has a gap.
void grow_stretch(const Problem& problem, const Problem::Operand& operand, std::int64_t bytes, Sizes& tile) {
  std::int64_t stretch = operand.size;
  for (const int axis : operand.order) {
    const std::int64_t stride = std::abs(operand.strides[axis]);
    if (4 * stretch >= 3 * bytes || stride >= stretch + sector_bytes) return;
    lengthen(problem, tile, axis, power_of_two_from(divide_up(3 * bytes, 4 * stride)));
    stretch += (tile[axis] - 1) * stride;
  }
}

/// Grows the tile along the output's order until it moves about `bytes`.
void grow_volume(const Problem& problem, double bytes, Sizes& tile) {
  for (int axis = 0; axis < problem.rank(); ++axis) {
    while (tile[axis] < longest(problem, axis)) {
      if (box_traffic(problem, tile) * 1.4 > bytes) return;
      lengthen(problem, tile, axis, 2 * tile[axis]);
    }
  }
}

/// Shortens the tile where that leaves as many tiles along an axis, so that the last is not mostly empty.
void even_out(const Problem& problem, Sizes& tile) {
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const std::int64_t extent = problem.extents[axis];
    if (tile[axis] == extent || problem.axes[axis].varies()) continue;
    // Keep rows on sector boundaries, and leave a choice of cells.
    std::int64_t divisibility = 4;
    for (const Problem::Operand& operand : problem.operands) {
      if (operand.strides[axis] != 0 &&
          std::abs(operand.strides[axis]) < 2 * stretch_bytes(operand, tile) / tile[axis]) {
        divisibility = std::max(divisibility,
                                sector_bytes / std::gcd<std::int64_t>(sector_bytes, operand.strides[axis]));
      }
    }
    tile[axis] =
        std::min(tile[axis], round_up(divide_up(extent, divide_up(extent, tile[axis])), divisibility));
  }
}

/// Tiles that give the outputs stretches of one length, the first of the large inputs another, the rest a
/// third, and the small inputs a fourth.
void add_tiles(const Problem& problem, std::array<int, 4> bytes, std::set<Sizes>& grown,
               std::set<Sizes>& tiles) {
  const double traffic = problem.traffic;
  Sizes tile(problem.extents.size(), 1);
  std::size_t role = 1;
  for (const Problem::Operand& operand : problem.operands) {
    if (operand.writes ||
        (std::ssize(operand.order) == problem.rank() && std::ranges::is_sorted(operand.order))) {
      grow_stretch(problem, operand, bytes[0], tile);
    } else if (is_small(problem, operand)) {
      grow_stretch(problem, operand, bytes[3], tile);
    } else {
      grow_stretch(problem, operand, bytes.at(role), tile);
      if (!operand.order.empty() && operand.order[0] != 0) role = 2;
    }
  }
  if (!grown.insert(tile).second) return;
  for (const double kibibytes : {4, 8, 16, 32, 64}) {
    if (kibibytes * 1024 * 2000 < traffic && kibibytes < 16)
      continue;  // Only a small problem needs so many blocks.
    grow_volume(problem, kibibytes * 1024, tile);
    if (box_traffic(problem, tile) > 3 * problem.machine.block_shared_bytes && !tiles.empty()) return;
    tiles.insert(tile);
    Sizes even = tile;
    even_out(problem, even);
    tiles.insert(even);
  }
}

/// What an operand's part of a tile moves, in whole sectors.
struct Part {
  double rows = 0;
  double bytes = 0;
  bool is_skewed = false;
  bool is_staged = false;  ///< Most likely.
};

Part part_of(const Problem& problem, const Problem::Operand& operand, const Sizes& tile) {
  const std::int64_t stretch = stretch_bytes(operand, tile);
  const bool is_skewed = stretch_alignment(problem, operand, tile, stretch, sector_bytes) < sector_bytes;
  const double rows = box_bytes(operand, tile) / real(stretch);
  return {rows, rows * real(stretch + (is_skewed ? sector_bytes : 0)), is_skewed,
          operand.writes ? is_skewed : operand.order.empty() || operand.order[0] != 0};
}

/// How far a tile's shared memory is likely to be outside the room, as a share of that.
double misfit(const Problem& problem, const Sizes& tile, Room room) {
  double staged = 0;
  for (const Problem::Operand& operand : problem.operands) {
    const Part part = part_of(problem, operand, tile);
    staged += part.is_staged ? 1.05 * part.bytes : 0;
  }
  return std::max({0.0, staged - room.most, room.least - staged}) / room.most;
}

/// What a tile would cost with a good cell, to choose among tiles before any cell is tried.
double tile_promise(const Problem& problem, const Sizes& tile, const Axes& block_order, Room room,
                    const Sizes& patch = {}) {
  Demand demand = memory_demand(problem, tile, block_order, patch);
  demand.blocks = box_count(problem, tile);
  demand.block_bytes = problem.traffic / demand.blocks;
  demand.waits = demand.rounds = 1;

  double staged = 0;
  for (const Problem::Operand& operand : problem.operands) {
    const auto [rows, bytes, is_skewed, is_staged] = part_of(problem, operand, tile);
    staged += is_staged ? bytes : 0;
    demand.sectors += bytes / sector_bytes / demand.block_bytes;
    if (operand.reads)
      demand.requests += (bytes / sector_bytes + (bytes < line_bytes * rows || is_skewed ? 3 * rows : 0)) /
                         4 / demand.block_bytes;
    demand.index_instructions += bytes * (is_skewed ? 2 : 1) / demand.block_bytes;
  }
  demand.data_instructions =
      real(product_of(tile)) * real(std::ssize(problem.operands)) * 1.5 / demand.block_bytes;
  const int threads = room.least > 0 ? 1024 : demand.block_bytes > 16e3 ? 512 : 256;
  demand.threads = threads;
  demand.resident = resident_blocks(problem.machine, threads, 0, staged);
  demand.large = room.least > 0 ? 1 : 0;
  return cost_of(demand, problem.machine);
}

/// The tile with its blocks in the output's order, but in patches that give each large input long stretches.
TileShape with_patch(const Problem& problem, TileShape tile) {
  constexpr std::int64_t long_stretch = 2048;
  constexpr std::int64_t most_along = 8;
  constexpr std::int64_t largest_patch = 64;
  tile.patch.assign(problem.rank(), 1);
  std::ranges::sort(tile.block_order);
  for (const Problem::Operand& operand : problem.operands) {
    const int axis = continuing_axis(problem, operand, tile.extents);
    if (operand.writes || axis < 0 || is_small(problem, operand) || tile.patch[axis] > 1 ||
        problem.axes[axis].varies())
      continue;
    const std::int64_t wanted = std::min({divide_up(long_stretch, stretch_bytes(operand, tile.extents)),
                                          most_along, largest_patch / product_of(tile.patch)});
    const std::int64_t tiles = divide_up(problem.extents[axis], tile.extents[axis]);
    tile.patch[axis] = divide_up(tiles, divide_up(tiles, wanted));
  }
  if (tile.block_order.empty() || product_of(tile.patch) == tile.patch[tile.block_order[0]]) return {};
  tile.promise = tile_promise(problem, tile.extents, tile.block_order, tile.room, tile.patch);
  return tile;
}

}  // namespace

TileShape tile_of(const Problem& problem, const Sizes& extents, Room room) {
  TileShape tile{extents, {}, room};
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (extents[axis] < problem.extents[axis]) tile.block_order.push_back(axis);
  }
  tile.promise = tile_promise(problem, extents, tile.block_order, room);

  // The output's order is best, unless an input then leaves L2 before it is used again or read on.
  const auto try_earlier = [&](int axis) {
    if (axis < 0 || chance_evicted(problem, extents, tile.block_order, axis) == 0) return;
    const Axes before = tile.block_order;
    for (const int place : {1, 0}) {
      Axes order = before;
      std::erase(order, axis);
      order.insert(order.begin() + std::min<std::ptrdiff_t>(place, std::ssize(order)), axis);
      const double promise = tile_promise(problem, extents, order, room);
      if (promise < tile.promise) tile = {extents, order, room, {}, promise};
    }
  };
  for (const Problem::Operand& operand : problem.operands) {
    if (operand.writes) continue;
    for (const int axis : Axes(tile.block_order)) {
      if (operand.strides[axis] == 0) try_earlier(axis);
    }
    try_earlier(continuing_axis(problem, operand, extents));
  }
  return tile;
}

std::set<Sizes> tile_shapes(const Problem& problem) {
  std::set<Sizes> grown;
  std::set<Sizes> shapes;
  // L2 needs only whole sectors. Even those may cost the other operands more room than they are worth.
  for (const int small : {int{sector_bytes}, 0}) {
    for (const int output : {16, 32, 64, 128, 256, 512}) {
      for (const int input : {16, 32, 64, 128, 256, 512}) {
        add_tiles(problem, {output, input, input, small}, grown, shapes);
        if (problem.operands.size() < 3) continue;
        add_tiles(problem, {output, input, input / 2, small}, grown, shapes);
        add_tiles(problem, {output, input / 2, input, small}, grown, shapes);
      }
    }
    if (std::ranges::none_of(problem.operands, [&](const auto& each) { return is_small(problem, each); }))
      break;
  }
  return shapes;
}

std::vector<TileShape> propose_tiles(const Problem& problem, const std::set<Sizes>& shapes, Room room,
                                     std::size_t most) {
  std::vector<TileShape> tiles;
  for (const Sizes& extents : shapes) {
    if (misfit(problem, extents, room) < 0.02) tiles.push_back(tile_of(problem, extents, room));
  }
  if (tiles.empty()) {
    const auto by_misfit = [&](const Sizes& extents) { return misfit(problem, extents, room); };
    tiles.push_back(tile_of(problem, *std::ranges::min_element(shapes, {}, by_misfit), room));
  }
  const auto keep_best = [&](std::size_t count) {
    std::ranges::stable_sort(tiles, {}, &TileShape::promise);
    tiles.resize(std::min(count, tiles.size()));
  };
  keep_best(3 * most);
  for (TileShape& tile : tiles) {
    TileShape patched = with_patch(problem, tile);
    if (!patched.patch.empty() && patched.promise < tile.promise) tile = std::move(patched);
  }
  keep_best(most);
  return tiles;
}

}  // namespace scalarjit
