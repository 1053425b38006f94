#include <algorithm>
#include <numeric>

#include "analysis/widening.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "plan/common/passes.hpp"
#include "plan/cpu/rules.hpp"
#include "plan/lookups/tallies.hpp"

namespace scalarjit {
namespace {

/// Where several elements may write one place, their order must not depend on the threads.
bool must_run_in_order(const Expression& expression) {
  return std::ranges::any_of(expression.kinds,
                             [](OperandKind kind) { return is_written(kind) && !is_ordinary(kind); });
}

/// Whether it writes no table but private ones, which give the same in whatever order they are merged.
bool merges_in_any_order(const Problem& problem, std::uint32_t private_tables) {
  const auto rounds = [&](const Problem::TableLayout& table) {
    return has_bit(private_tables, table.slot) && !is_integer(table.dtype) &&
           problem.expression->lookups.tallies.at(table.slot) == analysis::Tally::sum;
  };
  return written_tables(problem.expression->program) == private_tables &&
         std::ranges::none_of(problem.tables, rounds);
}

void choose_widened(LoopPlan& plan, const Problem& problem) {
  if (plan.strip_length(problem) > 0) return;
  for (const Problem::Operand& operand : problem.operands) {
    const bool has_memory_alone = operand.per_group && (operand.writes || problem.may_have_empty_groups);
    if (operand.is<IndexedOperand>() || operand.dtype != DType::f16 || has_memory_alone) continue;
    if ((plan.is_plain || operand.strides[plan.inner] == operand.size || plan.is_staged(operand)) &&
        !cpu::gives_coordinates(problem, operand) &&
        analysis::may_widen(problem.expression->program, operand.slot))
      plan.widened.push_back(operand.slot);
  }
}

void fit_strips_to_buffers(LoopPlan& plan, const Problem& problem) {
  const auto repeats = [&](const Problem::Operand& operand) {
    return plan.follows_ramp(problem, operand) && operand.lookup()->ramp->divisor > 1;
  };
  const bool has_buffers = !plan.widened.empty() || std::ranges::any_of(problem.operands, repeats);
  if (!has_buffers || plan.tile[plan.inner] <= cpu::buffered_strip) return;
  plan.tile[plan.inner] = cpu::buffered_strip;
  // Rows that no longer fit in a tile are still walked from end to end.
  if (!problem.reduces && !plan.jumps && problem.rank() > 1 && problem.extents[0] > cpu::buffered_strip)
    plan.tile[1] = 1;
}

LoopPlan plan_loops(const Problem& problem, bool is_plain) {
  constexpr int any_threads = 1024;
  const Sizes ones(problem.rank(), 1);
  LoopPlan plan{.cells = {}, .is_plain = is_plain, .tile = ones, .order = Axes(problem.rank())};
  std::iota(plan.order.begin(), plan.order.end(), 0);
  if (problem.reduces) {
    cpu::choose_groups(plan, problem, must_run_in_order(*problem.expression));
  } else {
    cpu::choose_tiles(plan, problem);
  }
  choose_widened(plan, problem);
  fit_strips_to_buffers(plan, problem);

  plan.cells.private_tables = is_plain ? 0 : tables_to_keep_private(problem);
  plan.cells.threads = merges_in_any_order(problem, plan.cells.private_tables) ? any_threads : 1;
  plan.cells.cell = ones;
  if (!is_plain) plan.cells.cell[plan.inner] = cpu::vector_lanes;
  plan.cells.patterns.resize(problem.operands.size());
  for (AccessPattern& pattern : plan.cells.patterns) pattern.access = {.run = ones, .steps = ones};
  return plan;
}

}  // namespace

int most_state_bytes(const Problem& problem) {
  return std::ranges::max(problem.expression->passes, {}, &Pass::most_state_bytes).most_state_bytes;
}

int LoopPlan::strip_length(const Problem& problem) const {
  // A known strip is unrolled. A reduction has no loop around it to vectorise in its place.
  const int longest = problem.reduces ? cpu::vector_lanes - 1 : cpu::short_loop;
  const bool is_known = !is_plain && problem.axes[inner].dynamic < 0 && problem.extents[inner] <= longest;
  return is_known ? static_cast<int>(problem.extents[inner]) : 0;
}

bool LoopPlan::follows_ramp(const Problem& problem, const Problem::Operand& operand) const {
  constexpr int largest_divisor = 256;
  const IndexedOperand* const lookup = operand.lookup();
  return lookup != nullptr && lookup->ramp && may_hold_rows(problem) &&
         !is_written(problem.expression->kinds[operand.slot]) && lookup->ramp->stretch >= cpu::short_loop &&
         lookup->ramp->divisor <= largest_divisor && problem.extents[0] > cpu::short_loop;
}

Shortlist<LoopPlan> LoopPlan::propose(const Request& request) {
  return {{plan_loops(request.problem, request.form == Form::plain), 1}};
}

Choices LoopPlan::choices(const Problem& problem) const {
  return Choices(problem.rank())
      .add_box("tile", tile)
      .add_axes("order", order)
      .add("parts", most_parts > 1 ? most_parts : 0);
}

LoopPlan LoopPlan::from(const Problem& /*problem*/, const Choices& /*choices*/) {
  fail(ErrorCode::invalid_argument, "the CPU's plan follows from its problem, and cannot be chosen");
}

std::string LoopPlan::reason(const Problem& problem) const {
  if (cells.threads == 1) return "the text scatters, so one thread takes the elements in a fixed order";
  if (most_parts > 1) return "the groups are few and long, so each is split in a fixed order";
  if (problem.reduces)
    return lanes_are_groups(problem) ? "a vector holds several groups"
                                     : "a vector holds members of one group";
  return staged.empty() ? "every operand is walked where it lies"
                        : "operands disagree on the fastest axis, so tiles are turned in the cache";
}

}  // namespace scalarjit
