#include "plan/tiled.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>

#include "plan/access.hpp"
#include "plan/cost.hpp"
#include "plan/staging.hpp"

namespace scalarjit {
namespace {

constexpr int tiled_threads = 256;
/// What all operands' cells together may take of a thread's registers.
constexpr std::int64_t max_register_bytes = 192;

/// The largest divisor of `extent` up to `most`.
std::int64_t divisor_up_to(std::int64_t extent, std::int64_t most) {
  while (extent % most != 0) --most;
  return most;
}

/// Cells that make words for the output and the inputs, or that only share index arithmetic among elements.
std::set<Sizes> tile_cells(const Problem& problem, const Sizes& tile) {
  std::int64_t element_bytes = 0;
  for (const Problem::Operand& operand : problem.operands) element_bytes += operand.size;
  const std::int64_t room = std::clamp<std::int64_t>(
      max_register_bytes / std::max<std::int64_t>(element_bytes, 1), 1, max_cell_elements);

  // Gives an operand a run of up to `bytes`, along as many of its leading axes as that takes.
  const auto widen = [&](Sizes cell, const Problem::Operand& operand, std::int64_t bytes) {
    std::int64_t elements = bytes / operand.size;
    for (const int axis : operand.order) {
      if (elements <= 1) break;
      const std::int64_t most = std::min(elements, room / (product_of(cell) / cell[axis]));
      cell[axis] = std::max(cell[axis], divisor_up_to(tile[axis], most));
      if (cell[axis] < problem.axes[axis].extent) break;
      elements /= cell[axis];
    }
    return cell;
  };

  std::set<Sizes> cells;
  for (const int output_bytes : {1, 4, 8, 16}) {
    for (const int input_bytes : {1, 4, 8, 16}) {
      Sizes cell(tile.size(), 1);
      for (const bool outputs : {true, false}) {
        for (const Problem::Operand& operand : problem.operands) {
          if (operand.writes == outputs) cell = widen(cell, operand, outputs ? output_bytes : input_bytes);
        }
      }
      cells.insert(cell);
    }
  }
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    for (const std::int64_t most : {8, 20}) {
      Sizes cell(tile.size(), 1);
      cell[axis] = divisor_up_to(tile[axis], std::min(most, room));
      cells.insert(cell);
    }
  }
  return cells;
}

/// The axes with more than one cell in a tile: first those of `leading`, then the rest in the output's order.
Axes lane_order(const Sizes& tile, const Sizes& cell, Axes leading) {
  for (int axis = 0; axis < static_cast<int>(tile.size()); ++axis) {
    if (std::ranges::count(leading, axis) == 0) leading.push_back(axis);
  }
  std::erase_if(leading, [&](int axis) { return tile[axis] == cell[axis]; });
  return leading;
}

/// The output's order, except that an axis comes first if a large input is broadcast along it and would
/// otherwise leave the cache between uses.
Axes block_order(const Problem& problem, const Sizes& tile) {
  Axes order;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (tile[axis] < problem.axes[axis].extent) order.push_back(axis);
  }
  for (std::size_t k = 1; k < order.size(); ++k) {
    Axes moved = order;
    std::rotate(moved.begin() + 1, moved.begin() + static_cast<int>(k),
                moved.begin() + static_cast<int>(k) + 1);
    if (k == 1) std::swap(moved[0], moved[1]);
    if (repeated_traffic(problem, tile, moved) < 0.99 * repeated_traffic(problem, tile, order)) order = moved;
  }
  return order;
}

/// Which operands pass through shared memory.
std::set<std::vector<bool>> stagings(const Problem& problem, const std::vector<Rows>& rows) {
  std::set<std::vector<bool>> choices;
  for (const bool all_inputs : {true, false}) {
    for (const bool outputs : {true, false}) {
      std::vector<bool> staged;
      for (std::size_t k = 0; k < rows.size(); ++k) {
        const Problem::Operand& operand = problem.operands[k];
        const bool follows_lanes = operand.order.empty() || operand.order[0] == 0;
        staged.push_back(!rows[k].along.empty() && (operand.writes ? outputs : all_inputs || !follows_lanes));
      }
      choices.insert(staged);
    }
  }
  return choices;
}

}  // namespace

std::vector<Mapping> tiled_mappings(const Problem& problem, const Sizes& tile, int threads) {
  Mapping base;
  base.tile = tile;
  base.structure.schedule = Schedule::tiled;
  base.structure.block_order = block_order(problem, tile);
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (problem.axes[axis].multiple % tile[axis] != 0) base.structure.partial.push_back(axis);
  }
  std::vector<Rows> rows;
  for (const Problem::Operand& operand : problem.operands) {
    rows.push_back(rows_of(problem, operand, tile, base.structure.partial));
  }

  std::vector<Mapping> mappings;
  const std::set<std::vector<bool>> choices = stagings(problem, rows);
  for (const Sizes& cell : tile_cells(problem, tile)) {
    Structure& structure = base.structure;
    const std::int64_t cells = product_of(tile) / product_of(cell);
    structure.threads = threads != 0                 ? threads
                        : cells <= tiled_threads / 2 ? tiled_threads / 2
                                                     : tiled_threads;
    structure.cell = cell;
    structure.ragged = ragged_axes(problem, cell);
    for (const std::vector<bool>& staged : choices) {
      std::set<Axes> orders = {lane_order(tile, cell, {})};
      bool outputs_are_staged = true;
      structure.routes.clear();
      for (std::size_t k = 0; k < rows.size(); ++k) {
        const Problem::Operand& operand = problem.operands[k];
        structure.routes.push_back(
            {choose_access(problem, operand, structure, staged[k] ? &rows[k] : nullptr),
             staged[k] ? std::optional(rows[k]) : std::nullopt});
        outputs_are_staged &= staged[k] || !operand.writes;
        if (staged[k]) orders.insert(lane_order(tile, cell, rows[k].along));
      }
      lay_out_shared_memory(problem, base, false);
      if (base.shared_bytes > max_shared_bytes) continue;
      for (const Axes& order : outputs_are_staged ? orders : std::set{lane_order(tile, cell, {})}) {
        structure.lane_order = order;
        mappings.push_back(base);
      }
    }
  }
  return mappings;
}

}  // namespace scalarjit
