#include "plan/reduction/tiles.hpp"

#include <algorithm>
#include <bit>

#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// Doubles the tile along the first kept axis of `order` that it does not cover yet.
bool double_tile(const Problem& problem, const Axes& order, Sizes& tile) {
  const auto axis = std::ranges::find_if(order, [&](int each) { return tile[each] < problem.extents[each]; });
  if (axis == order.end()) return false;
  tile[*axis] = std::min(2 * tile[*axis], problem.extents[*axis]);
  return true;
}

}  // namespace

std::set<Sizes> promising_group_tiles(const Problem& problem) {
  constexpr double least_bytes = 6 * 1024;
  constexpr double usual_bytes = 40 * 1024;
  constexpr std::int64_t enough_stretch = 128;
  Sizes tile(problem.rank(), 1);
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (problem.axes[axis].is_reduced()) tile[axis] = problem.extents[axis];
  }

  // The tile grows for whichever operand has the shortest stretches in it.
  std::set<Sizes> tiles;
  while (box_traffic(problem, tile) <= problem.machine.block_shared_bytes * 0.9) {
    const Problem::Operand* neediest = nullptr;
    std::int64_t shortest = 0;
    for (const Problem::Operand& operand : problem.operands) {
      const std::int64_t stretch = stretch_bytes(operand, tile);
      if (!is_large(problem, operand) || stretch == stretch_bytes(operand, problem.extents)) continue;
      if (neediest == nullptr || stretch < shortest)
        std::tie(neediest, shortest) = std::tuple{&operand, stretch};
    }
    const double bytes = box_traffic(problem, tile);
    if (bytes >= least_bytes && (neediest == nullptr || shortest >= sector_bytes)) tiles.insert(tile);
    if (2 * bytes > usual_bytes && (neediest == nullptr || shortest >= enough_stretch)) break;
    Axes order = neediest != nullptr ? neediest->order : Axes();
    for (int axis = 0; axis < problem.rank(); ++axis) order.push_back(axis);
    if (!double_tile(problem, order, tile)) break;
  }
  return tiles;
}

Tiling tiling_of_groups(const Problem& problem, const Sizes& tile) {
  Axes block_order;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (tile[axis] < problem.extents[axis]) block_order.push_back(axis);
  }
  return tiling_of(problem, tile, block_order);
}

std::vector<std::optional<StagedRows>> rows_of_staged(const Problem& problem, const Tiling& tiling,
                                                      const std::vector<bool>& wanted) {
  std::vector<std::optional<StagedRows>> rows(problem.operands.size());
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (!wanted[k]) continue;
    StagedRows own = rows_of(problem, problem.operands[k], tiling);
    if (!own.along.empty()) rows[k] = std::move(own);
  }
  return rows;
}

}  // namespace scalarjit
