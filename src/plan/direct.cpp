#include "plan/direct.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "plan/access.hpp"
#include "plan/traffic.hpp"

namespace scalarjit {
namespace {

constexpr int direct_threads = 256;
/// An axis up to this long can lie whole in a cell, as a pixel's channels do.
constexpr std::int64_t short_extent = 8;
/// What one operand's cell may take of a thread's registers.
constexpr std::int64_t max_cell_bytes = 128;

/// The cell that holds each operand's short leading axes whole.
Sizes interleaving_cell(const Problem& problem) {
  Sizes cell(problem.rank(), 1);
  for (const Problem::Operand& operand : problem.operands) {
    for (const int axis : operand.order) {
      const std::int64_t extent = problem.extents[axis];
      if (extent > short_extent || problem.axes[axis].dynamic >= 0) break;
      if (cell[axis] == 1 && product_of(cell) * extent > max_cell_elements) break;
      cell[axis] = extent;
      if (stretch_bytes(operand, cell) >= chunk_bytes) break;
    }
  }
  return cell;
}

/// A base cell, lengthened into a vector along its first open axis and perhaps repeated along the next.
void add_cells(const Problem& problem, Sizes cell, std::set<Sizes>& cells) {
  int widest = 1;
  for (const Problem::Operand& operand : problem.operands) widest = std::max(widest, operand.size);
  const std::int64_t room = std::min<std::int64_t>(max_cell_elements, max_cell_bytes / widest);
  if (product_of(cell) > room) return;
  cells.insert(cell);

  const auto open = static_cast<int>(std::ranges::find(cell, 1) - cell.begin());
  if (open == problem.rank()) return;
  for (; cell[open] <= std::min<std::int64_t>(chunk_bytes, problem.extents[open]); cell[open] *= 2) {
    if (product_of(cell) > room) return;
    cells.insert(cell);
    // Repeating the vector shares index arithmetic, and shares the loads of an input that is broadcast.
    for (int axis = open + 1; axis < problem.rank(); ++axis) {
      const auto is_broadcast = [&](const Problem::Operand& operand) {
        return operand.strides[axis] == 0 && operand.strides[open] != 0;
      };
      if (cell[axis] > 1 || (axis > open + 1 && std::ranges::none_of(problem.operands, is_broadcast)))
        continue;
      Sizes repeated = cell;
      const std::int64_t extent = problem.extents[axis];
      for (const std::int64_t count : {std::int64_t{2}, std::int64_t{4}, extent}) {
        repeated[axis] = count;
        if (count <= std::min(extent, short_extent) && product_of(repeated) <= room) cells.insert(repeated);
      }
    }
  }
}

}  // namespace

Mapping direct_mapping(const Problem& problem, const Sizes& cell, bool wraps, int threads) {
  Mapping mapping;
  Structure& structure = mapping.structure;
  structure.threads = threads == 0 ? direct_threads : threads;
  structure.cell = cell;
  structure.wraps = wraps;
  structure.ragged = ragged_axes(problem, cell);
  if (wraps) {
    std::int64_t multiple = 1;
    for (const Problem::Axis& axis : problem.axes) multiple *= axis.multiple;
    if (multiple % cell[0] == 0) structure.ragged.clear();
  }
  structure.lane_order.resize(cell.size());
  std::iota(structure.lane_order.begin(), structure.lane_order.end(), 0);
  for (const Problem::Operand& operand : problem.operands) {
    structure.routes.push_back(choose_route(problem, operand, structure));
  }

  std::int64_t lanes = structure.threads;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const std::int64_t extent = problem.extents[axis];
    mapping.tile.push_back(std::min(extent, lanes * cell[axis]));
    lanes = std::max<std::int64_t>(1, lanes / divide_up(extent, cell[axis]));
  }
  mapping.box = mapping.tile;
  return mapping;
}

Mapping plain_mapping(const Problem& problem) {
  return direct_mapping(problem, Sizes(problem.rank(), 1), false, 0);
}

std::vector<Mapping> direct_mappings(const Problem& problem, const Sizes& forced_cell, int threads) {
  std::set<Sizes> cells;
  if (forced_cell.empty()) {
    add_cells(problem, Sizes(problem.rank(), 1), cells);
    add_cells(problem, interleaving_cell(problem), cells);
  } else {
    cells.insert(forced_cell);
  }

  std::vector<Mapping> mappings;
  for (const Sizes& cell : cells) {
    mappings.push_back(direct_mapping(problem, cell, false, threads));
    const Problem::Axis& row = problem.axes[0];
    if (problem.rank() == 1 || product_of(cell) != cell[0] || row.dynamic >= 0 || row.multiple % cell[0] == 0)
      continue;
    Mapping wrapping = direct_mapping(problem, cell, true, threads);
    bool splits_a_store = false;
    for (std::size_t k = 0; k < problem.operands.size(); ++k) {
      splits_a_store |= problem.operands[k].writes && wrapping.structure.routes[k].access.crossing;
    }
    if (!splits_a_store) mappings.push_back(std::move(wrapping));
  }
  return mappings;
}

}  // namespace scalarjit
