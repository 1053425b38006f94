#include <algorithm>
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

WindowPlan plan_window(const Problem& problem, const Window& window, const Sizes& cell, int threads) {
  WindowPlan plan{{.threads = threads != 0 ? threads : window_threads,
                   .cell = cell,
                   .edge = Edge::overlaps,
                   .ragged = ragged_axes(problem, cell),
                   .lane_order = Axes(problem.rank()),
                   .patterns = {}},
                  std::make_shared<CellCode>(code_of_cell(problem, window, cell))};
  std::iota(plan.cells.lane_order.begin(), plan.cells.lane_order.end(), 0);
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

}  // namespace

bool WindowPlan::accepts(const Problem& problem) {
  return !problem.reduces && problem.expression->effects.is_repeatable && reads_many(problem) &&
         std::ranges::none_of(problem.operands, &Problem::Operand::is<InterleavedOperand>);
}

/// Each plan takes a program to weigh, so the cell grows a step at a time, for as long as that helps.
Shortlist<WindowPlan> WindowPlan::propose(const Request& request) {
  const Problem& problem = request.problem;
  if (request.form == Form::plain || (!request.box.empty() && !is_legal_cell(problem, request.box)))
    return {};
  const Window window = window_of(problem);
  Shortlist<WindowPlan> shortlist;
  weigh(problem,
        plan_window(problem, window, request.box.empty() ? Sizes(problem.rank(), 1) : request.box,
                    request.threads),
        shortlist);
  for (WindowPlan latest = shortlist.front().plan; request.box.empty() && has_room_to_grow(latest);) {
    Shortlist<WindowPlan> steps;
    for (const Sizes& cell : larger_cells(problem, latest.cells.cell)) {
      weigh(problem, plan_window(problem, window, cell, request.threads), steps);
    }
    const bool helps = !steps.empty() && steps.front().cost < shortlist.front().cost;
    if (!steps.empty()) latest = steps.front().plan;
    for (Weighed<WindowPlan>& step : steps) add_to(shortlist, std::move(step));
    if (!helps && (steps.empty() || request.search == SearchEffort::quick)) break;
  }
  return shortlist;
}

Choices WindowPlan::choices(const Problem& problem) const {
  return Choices(problem.rank()).add_box("cell", cells.cell).add("threads", cells.threads);
}

WindowPlan WindowPlan::from(const Problem& problem, const Choices& choices) {
  const Sizes cell = choices.box("cell");
  choices.require(!cell.empty() && is_legal_cell(problem, cell), "cell");
  return plan_window(problem, window_of(problem), cell, static_cast<int>(choices.number("threads")));
}

}  // namespace scalarjit
