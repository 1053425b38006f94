#include "plan/tiles.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <numeric>

#include "plan/access.hpp"
#include "plan/cost.hpp"

namespace scalarjit {
namespace {

std::int64_t power_of_two_from(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// Lengthens the tile along an axis. One that would be more than two thirds covered is taken whole.
void lengthen(const Problem& problem, Sizes& tile, int axis, std::int64_t wanted) {
  const std::int64_t extent = problem.axes[axis].extent;
  tile[axis] = std::max(tile[axis], 3 * wanted > 2 * extent ? extent : wanted);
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
    while (tile[axis] < problem.axes[axis].extent) {
      if (box_traffic(problem, tile) * 1.4 > bytes) return;
      lengthen(problem, tile, axis, 2 * tile[axis]);
    }
  }
}

/// Shortens the tile where that leaves as many tiles along an axis, so that the last is not mostly empty.
void even_out(const Problem& problem, Sizes& tile) {
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const std::int64_t extent = problem.axes[axis].extent;
    if (tile[axis] == extent) continue;
    // Keep rows on sector boundaries, and leave a choice of cells.
    std::int64_t granule = 4;
    for (const Problem::Operand& operand : problem.operands) {
      if (operand.strides[axis] != 0 &&
          std::abs(operand.strides[axis]) < 2 * stretch_bytes(operand, tile) / tile[axis]) {
        granule =
            std::max(granule, sector_bytes / std::gcd<std::int64_t>(sector_bytes, operand.strides[axis]));
      }
    }
    tile[axis] = std::min(tile[axis], round_up(divide_up(extent, divide_up(extent, tile[axis])), granule));
  }
}

}  // namespace

std::vector<Sizes> propose_tiles(const Problem& problem, std::size_t most) {
  Sizes extents;
  for (const Problem::Axis& axis : problem.axes) extents.push_back(axis.extent);
  const double traffic = box_traffic(problem, extents);
  std::vector<bool> is_minor;  // Such an operand comes from the cache, which only needs whole sectors.
  for (const Problem::Operand& operand : problem.operands)
    is_minor.push_back(box_bytes(operand, extents) < traffic / 50);

  std::map<Sizes, double> costs;
  for (const int output_bytes : {32, 64, 128, 256, 512, 1024}) {
    for (const int input_bytes : {32, 64, 128, 256, 512}) {
      if (output_bytes > 8 * input_bytes || input_bytes > 4 * output_bytes) continue;
      Sizes grown(extents.size(), 1);
      for (std::size_t k = 0; k < problem.operands.size(); ++k) {
        const Problem::Operand& operand = problem.operands[k];
        grow_stretch(problem, operand,
                     operand.writes ? output_bytes
                     : is_minor[k]  ? sector_bytes
                                    : input_bytes,
                     grown);
      }
      for (const double kibibytes : {8, 16, 32, 64}) {
        grow_volume(problem, kibibytes * 1024, grown);
        Sizes tile = grown;
        even_out(problem, tile);
        if (!costs.contains(tile)) costs.emplace(tile, tile_promise(problem, tile));
      }
    }
  }

  std::vector<Sizes> tiles;
  for (const auto& [tile, cost] : costs) tiles.push_back(tile);
  std::ranges::stable_sort(tiles, {}, [&](const Sizes& tile) { return costs.at(tile); });
  tiles.resize(std::min(most, tiles.size()));
  return tiles;
}

}  // namespace scalarjit
