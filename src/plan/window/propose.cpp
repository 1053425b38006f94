#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>

#include "plan/common/access.hpp"
#include "plan/window/cell_code.hpp"
#include "plan/window/plan.hpp"

namespace scalarjit {
namespace {

constexpr int window_threads = 128;

/// Twice this many instructions take about a second to compile.
bool has_room_to_grow(const WindowPlan& plan) { return plan.code->program.size() <= 2500; }

bool is_legal_cell(const Problem& problem, const Sizes& cell) {
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (cell[axis] == 1) continue;
    const bool may_overlap =
        problem.is_repeatable && problem.axes[axis].dynamic < 0 && cell[axis] < problem.extents[axis];
    const auto steps_alike = [&](int index) { return step_of_index(problem, index, axis).has_value(); };
    if ((problem.axes[axis].divisor() % cell[axis] != 0 && !may_overlap) ||
        !std::ranges::all_of(problem.indices, steps_alike))
      return false;
  }
  return product_of(cell) <= max_cell_elements;
}

WindowPlan plan_window(const Problem& problem, const Window& window, const Sizes& cell, int lane_axis,
                       int threads) {
  WindowPlan plan{{.threads = threads != 0 ? threads : window_threads,
                   .cell = cell,
                   .edge = Edge::overlaps,
                   .ragged = ragged_axes(problem, cell),
                   .lane_order = Axes(problem.rank()),
                   .patterns = {}},
                  std::make_shared<CellCode>(code_of_cell(problem, window, cell))};
  Axes& order = plan.cells.lane_order;
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + lane_axis, order.begin() + lane_axis + 1);
  for (const Problem::Operand& operand : problem.operands) {
    // A table's pattern says only what its pointer may be relied on for.
    const Access words{Sizes(cell.size(), 1), Sizes(cell.size(), 0),
                       std::max(operand.size, loads_from(*plan.code, operand.slot).widest)};
    plan.cells.patterns.push_back(operand.is<IndexedOperand>()
                                      ? AccessPattern{words, false, {}}
                                      : choose_pattern(problem, operand, plan.cells));
  }
  return plan;
}

/// The legal cells that are one step larger: twice as long on an axis, or as long as a short one.
std::vector<Sizes> larger_cells(const Problem& problem, const Sizes& cell) {
  constexpr std::int64_t short_extent = 7;
  std::vector<Sizes> cells;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    Sizes larger = cell;
    for (const std::int64_t extent :
         std::set{2 * cell[axis], std::min(problem.extents[axis], short_extent + 1)}) {
      larger[axis] = extent;
      const bool is_step = extent == 2 * cell[axis] || (extent > cell[axis] && extent <= short_extent);
      if (is_step && is_legal_cell(problem, larger)) cells.push_back(larger);
    }
  }
  return cells;
}

/// The axis along which a warp's loads touch the fewest lines, if that is far fewer than along axis 0.
int nearest_axis(const Problem& problem, const CellCode& code) {
  std::vector<std::int64_t> distances(problem.rank());
  for (const auto& [load, pitches] : code.pitches) {
    for (int axis = 0; axis < problem.rank(); ++axis) {
      const bool is_short = axis > 0 && problem.extents[axis] < warp_lanes / 2;
      distances[axis] += is_short ? line_bytes : std::min<std::int64_t>(std::abs(pitches[axis]), line_bytes);
    }
  }
  const auto nearest = std::ranges::min_element(distances);
  const bool is_far =
      distances[0] > sector_bytes * std::ssize(code.pitches) / 2 && distances[0] > 4 * *nearest;
  return is_far ? static_cast<int>(nearest - distances.begin()) : 0;
}

/// Each plan takes a program to weigh, so the cell grows a step at a time, for as long as that helps.
Shortlist<WindowPlan> grown_from(WindowPlan latest, const Request& request, const Window& window) {
  const Problem& problem = request.problem;
  Shortlist<WindowPlan> shortlist;
  weigh(problem, latest, shortlist);
  while (request.box.empty() && has_room_to_grow(latest)) {
    Shortlist<WindowPlan> steps;
    for (const Sizes& cell : larger_cells(problem, latest.cells.cell))
      weigh(problem, plan_window(problem, window, cell, latest.cells.lane_order[0], request.threads), steps);
    if (steps.empty()) break;
    const bool helps = steps.front().cost < shortlist.front().cost;
    latest = steps.front().plan;
    for (Weighed<WindowPlan>& step : steps) add_to(shortlist, std::move(step));
    if (!helps && request.search == SearchEffort::quick) break;
  }
  return shortlist;
}

}  // namespace

bool WindowPlan::accepts(const Problem& problem) {
  return !problem.reduces && problem.expression->effects.is_repeatable && reads_many(problem) &&
         std::ranges::none_of(problem.operands, &Problem::Operand::is<InterleavedOperand>);
}

/// Lanes follow the output, or else the table if that lies in another order.
Shortlist<WindowPlan> WindowPlan::propose(const Request& request) {
  const Problem& problem = request.problem;
  if (request.form == Form::plain || (!request.box.empty() && !is_legal_cell(problem, request.box)))
    return {};
  const Window window = window_of(problem);
  const Sizes cell = request.box.empty() ? Sizes(problem.rank(), 1) : request.box;
  const WindowPlan first = plan_window(problem, window, cell, 0, request.threads);
  Shortlist<WindowPlan> shortlist = grown_from(first, request, window);
  if (const int axis = nearest_axis(problem, *first.code); axis != 0) {
    for (Weighed<WindowPlan>& other :
         grown_from(plan_window(problem, window, cell, axis, request.threads), request, window))
      add_to(shortlist, std::move(other));
  }
  return shortlist;
}

Choices WindowPlan::choices(const Problem& problem) const {
  return Choices(problem.rank())
      .add_box("cell", cells.cell)
      .add_axes("lanes", cells.lane_order)
      .add("threads", cells.threads);
}

WindowPlan WindowPlan::from(const Problem& problem, const Choices& choices) {
  const Sizes cell = choices.box("cell");
  choices.require(!cell.empty() && is_legal_cell(problem, cell), "cell");
  const Axes lanes = choices.axes("lanes");
  choices.require(!lanes.empty(), "lanes");
  return plan_window(problem, window_of(problem), cell, lanes[0],
                     static_cast<int>(choices.number("threads")));
}

}  // namespace scalarjit
