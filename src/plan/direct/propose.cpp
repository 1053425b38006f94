#include <algorithm>
#include <numeric>
#include <set>

#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"
#include "plan/direct/plan.hpp"
#include "plan/lookups/sharing.hpp"
#include "plan/lookups/tallies.hpp"

namespace scalarjit {
namespace {

constexpr int direct_threads = 256;
/// A block keeps its place until its last warp is done, and warps that share out cells differ in their times.
constexpr int sharing_threads = 128;
/// Large blocks have fewer private tables to merge.
constexpr int private_threads = 512;
/// The GPU cannot start blocks that move less than this as fast as DRAM would serve them.
constexpr double least_block_bytes = 2200;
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
  const std::int64_t room = std::min<std::int64_t>(problem.largest_cell, max_cell_bytes / widest);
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
      // A wide value that several narrow results share takes its registers, and its conversion, only once.
      const auto is_small_or_shared = [&](const Problem::Operand& operand) {
        return operand.size <= 2 || (operand.is<OrdinaryOperand>() && operand.strides[axis] == 0);
      };
      repeated[axis] = short_extent;
      if (widest > 4 && extent >= short_extent &&
          product_of(repeated) <= std::min(32, problem.largest_cell) &&
          std::ranges::all_of(problem.operands, is_small_or_shared))
        cells.insert(repeated);
    }
  }
}

/// Wrapping is for a cell that lies along rows whose length it does not divide.
bool may_wrap(const Problem& problem, const Sizes& cell) {
  const Problem::Axis& row = problem.axes[0];
  return problem.rank() > 1 && product_of(cell) == cell[0] && row.dynamic < 0 && row.divisor() % cell[0] != 0;
}

int usual_threads(const Problem& problem, const Sizes& cell, bool shares) {
  const double block_bytes =
      problem.traffic / real(std::max<std::int64_t>(problem.count(), 1)) * real(cell[0] * sharing_threads);
  return shares && block_bytes >= least_block_bytes ? sharing_threads : direct_threads;
}

bool splits_a_store(const Problem& problem, const Cells& cells) {
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (problem.operands[k].writes && cells.patterns[k].access.crossing) return true;
  }
  return false;
}

}  // namespace

DirectPlan DirectPlan::with(const Problem& problem, const Sizes& cell, bool wraps, int threads, bool shares) {
  Cells cells;
  // One element a thread is the plain kernel, which small problems share.
  cells.private_tables = product_of(cell) > 1 && !shares ? tables_to_keep_private(problem) : 0;
  cells.threads = threads != 0                ? threads
                  : cells.private_tables != 0 ? private_threads
                                              : usual_threads(problem, cell, shares);
  cells.cell = cell;
  cells.edge = wraps ? Edge::wraps : Edge::single;
  cells.shares = shares;
  if (const Problem::Operand* scatter = shares && !wraps ? scatter_to_peel(problem) : nullptr)
    cells.peel = std::clamp<std::int64_t>(scatter->lookup()->row_alignment / scatter->size, 1, cell[0]);
  cells.ragged = ragged_axes(problem, cell);
  if (wraps) {
    std::int64_t multiple = 1;
    for (const Problem::Axis& axis : problem.axes) multiple *= axis.divisor();
    if (multiple % cell[0] == 0) cells.ragged.clear();
  }
  cells.lane_order.resize(cell.size());
  std::iota(cells.lane_order.begin(), cells.lane_order.end(), 0);
  for (const Problem::Operand& operand : problem.operands) {
    cells.patterns.push_back(choose_pattern(problem, operand, cells));
    cells.patterns.back().looks_ahead = product_of(cell) > 1 && feeds_a_lookup(problem, operand);
  }
  return {std::move(cells)};
}

std::int64_t DirectPlan::items_along(const Problem& problem, int axis, std::int64_t extent) const {
  if (cells.wraps()) return extent;
  if (!cells.peels() || axis > 0) return divide_up(extent, cells.cell[axis]);
  // Whole sectors, so that no two warps share one.
  const std::int64_t sector = sector_bytes / scatter_to_peel(problem)->size;
  return round_up(extent + sector - cells.peel, std::max(sector, cells.cell[0])) / cells.cell[0];
}

Shortlist<DirectPlan> DirectPlan::propose(const Request& request) {
  const Problem& problem = request.problem;
  std::set<Sizes> cells;
  if (request.form == Form::plain) {
    cells.insert(Sizes(problem.rank(), 1));
  } else if (request.box.empty()) {
    add_cells(problem, Sizes(problem.rank(), 1), cells);
    add_cells(problem, interleaving_cell(problem), cells);
  } else {
    cells.insert(request.box);
  }

  const bool is_tallied = tables_to_keep_private(problem) != 0 && product_of(*cells.rbegin()) > 1;
  Shortlist<DirectPlan> shortlist;
  for (const Sizes& cell : cells) {
    for (const bool shares : {false, true}) {
      if (shares && !may_share(problem, cell)) continue;
      if (is_tallied && (shares || product_of(cell) == 1)) continue;
      weigh(problem, with(problem, cell, false, request.threads, shares), shortlist);
      if (!may_wrap(problem, cell)) continue;
      DirectPlan wrapping = with(problem, cell, true, request.threads, shares);
      if (!splits_a_store(problem, wrapping.cells)) weigh(problem, std::move(wrapping), shortlist);
    }
  }
  return shortlist;
}

Choices DirectPlan::choices(const Problem& problem) const {
  return Choices(problem.rank())
      .add_box("cell", cells.cell)
      .add("wraps", cells.wraps() ? 1 : 0)
      .add("shares", cells.shares ? 1 : 0)
      .add("threads", cells.threads);
}

DirectPlan DirectPlan::from(const Problem& problem, const Choices& choices) {
  const Sizes cell = choices.box("cell");
  const bool wraps = choices.number("wraps") != 0;
  choices.require(!cell.empty() && product_of(cell) <= max_cell_elements, "cell");
  const bool shares = choices.number("shares") != 0;
  choices.require(!shares || may_share(problem, cell), "shares");
  DirectPlan plan = with(problem, cell, wraps, static_cast<int>(choices.number("threads")), shares);
  choices.require(!wraps || (may_wrap(problem, cell) && !splits_a_store(problem, plan.cells)), "wraps");
  return plan;
}

}  // namespace scalarjit
