#include <algorithm>
#include <numeric>

#include "plan/common/traffic.hpp"
#include "plan/common/workload.hpp"
#include "plan/skewed/plan.hpp"

namespace scalarjit {
namespace {

constexpr int skewed_threads = 256;
/// Shorter rows leave too many threads without a whole cell.
constexpr std::int64_t min_row_bytes = 64;
/// A thread with no more traffic than this takes a second cell, to keep enough loads in flight.
constexpr int light_cell_bytes = 48;
/// Unless the text is dearer than this, since each cell has its own copies of it.
constexpr double light_work = 30;

/// The widest output.
int leader_of(const Problem& problem) {
  const auto weight = [](const Problem::Operand& operand) { return operand.writes ? operand.size : 0; };
  return static_cast<int>(std::ranges::max_element(problem.operands, {}, weight) - problem.operands.begin());
}

/// The access pattern of a misaligned cell, which is the worst that the kernel meets.
AccessPattern pattern_of(const Problem::Operand& operand, const Sizes& cell) {
  Access access{cell, Sizes(cell.size(), 0)};
  access.steps[0] = operand.strides[0];
  access.length = static_cast<int>(operand.strides[0] * (cell[0] - 1)) + operand.size;
  access.shifted = operand.reads && operand.size < 4 && access.length >= 4;
  access.word = access.shifted ? 4 : access.length;
  return {.access = std::move(access), .prefetches = false, .rows = {}, .adapts = true};
}

SkewedPlan plan_with(const Problem& problem, int threads) {
  const int widest = std::ranges::max(problem.operands, {}, &Problem::Operand::size).size;
  SkewedPlan plan{.cells = {}, .leader = leader_of(problem)};
  Cells& cells = plan.cells;
  cells.threads = threads;
  cells.cell.assign(problem.rank(), 1);
  cells.cell[0] = chunk_bytes / widest;
  cells.edge = Edge::masked;
  cells.ragged = {0};
  cells.lane_order.resize(problem.rank());
  std::iota(cells.lane_order.begin(), cells.lane_order.end(), 0);
  int bytes = 0;
  for (const Problem::Operand& operand : problem.operands) {
    cells.patterns.push_back(pattern_of(operand, cells.cell));
    bytes += cells.patterns.back().access.length * (operand.reads && operand.writes ? 2 : 1);
  }
  plan.cells_per_thread = bytes <= light_cell_bytes && problem.work < light_work ? 2 : 1;
  return plan;
}

}  // namespace

bool SkewedPlan::accepts(const Problem& problem) {
  if (problem.is_empty || problem.reduces || problem.operands.empty()) return false;
  if (!problem.tables.empty()) return false;
  const Problem::Operand& leader = problem.operands[leader_of(problem)];
  const auto runs_along_rows = [](const Problem::Operand& operand) {
    if (!operand.is<OrdinaryOperand>()) return false;
    return operand.strides[0] == operand.size || (operand.strides[0] == 0 && !operand.writes);
  };
  return leader.writes && std::ranges::all_of(problem.operands, runs_along_rows) &&
         (problem.rank() == 1 || problem.extents[0] * leader.size >= min_row_bytes);
}

Shortlist<SkewedPlan> SkewedPlan::propose(const Request& request) {
  if (request.form != Form::general) return {};
  Shortlist<SkewedPlan> shortlist;
  weigh(request.problem, plan_with(request.problem, skewed_threads), shortlist);
  return shortlist;
}

/// It is never compared with another plan, so only `explain` reads this.
Demand SkewedPlan::demand(const Problem& problem) const {
  const std::int64_t elements = cells.threads * cells_per_thread * cells.cell[0];
  Sizes box(problem.rank(), 1);
  box[0] = std::min(problem.extents[0], elements);
  if (problem.rank() > 1) box[1] = std::min(problem.extents[1], elements / box[0]);
  Demand demand = memory_demand(problem, box, cells.lane_order);
  demand.blocks = real(problem.count()) / real(elements);
  demand.rounds = 1;
  const auto workload =
      Workload::untiled(problem, cells, box, demand.blocks, real(problem.count()) / real(cells.cell[0]));
  add_parallelism(workload, add_cell_demand(workload, demand), 0, demand);
  return demand;
}

Choices SkewedPlan::choices(const Problem& problem) const {
  return Choices(problem.rank()).add_box("cell", cells.cell).add("threads", cells.threads);
}

SkewedPlan SkewedPlan::from(const Problem& problem, const Choices& choices) {
  return plan_with(problem, static_cast<int>(choices.number("threads")));
}

}  // namespace scalarjit
