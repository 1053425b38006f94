#include "plan/direct.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "plan/access.hpp"

namespace scalarjit {
namespace {

constexpr int direct_threads = 256;
/// An axis up to this long can lie whole in a cell, as a pixel's channels do.
constexpr std::int64_t short_extent = 8;
/// What one operand's cell may take of a thread's registers.
constexpr std::int64_t max_cell_bytes = 128;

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
    structure.routes.push_back({choose_access(problem, operand, structure), std::nullopt});
  }

  std::int64_t lanes = structure.threads;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const std::int64_t extent = problem.axes[axis].extent;
    mapping.tile.push_back(std::min(extent, lanes * cell[axis]));
    lanes = std::max<std::int64_t>(1, lanes / divide_up(extent, cell[axis]));
  }
  return mapping;
}

/// The cell that holds each operand's short leading axes whole.
Sizes interleaving_cell(const Problem& problem) {
  Sizes cell(problem.rank(), 1);
  for (const Problem::Operand& operand : problem.operands) {
    for (const int axis : operand.order) {
      const Problem::Axis& known = problem.axes[axis];
      if (known.extent > short_extent || known.dynamic >= 0) break;
      if (cell[axis] == 1 && product_of(cell) * known.extent > max_cell_elements) break;
      cell[axis] = known.extent;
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
  for (; cell[open] <= std::min<std::int64_t>(chunk_bytes, problem.axes[open].extent); cell[open] *= 2) {
    if (product_of(cell) > room) return;
    cells.insert(cell);
    if (open + 1 == problem.rank() || cell[open + 1] != 1) continue;
    for (Sizes repeated = cell;
         (repeated[open + 1] *= 2) <= std::min<std::int64_t>(4, problem.axes[open + 1].extent);) {
      if (product_of(repeated) * widest <= 2 * chunk_bytes) cells.insert(repeated);
    }
  }
}

}  // namespace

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
    if (problem.rank() == 1 || product_of(cell) != cell[0] || row.dynamic >= 0 || row.extent % cell[0] == 0)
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
