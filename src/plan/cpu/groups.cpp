#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/dtype.hpp"
#include "ir/builtins.hpp"
#include "plan/common/passes.hpp"
#include "plan/cpu/rules.hpp"

namespace scalarjit::cpu {
namespace {

/// With fewer groups side by side, a buffer does not repay its filling.
constexpr std::int64_t fewest_buffered_groups = 32;

std::int64_t members_of(const Problem& problem) {
  std::int64_t members = 1;
  for (int axis = 0; axis < problem.rank(); ++axis)
    members *= problem.axes[axis].is_reduced() ? problem.extents[axis] : 1;
  return members;
}

std::int64_t power_of_two_within(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(value));
}

bool is_gathered(const Problem::Operand& operand, int axis) {
  return !operand.per_group && std::abs(operand.strides[axis]) > short_step * operand.size;
}

/// Whether whole groups fit in the buffers of the operands that would need one.
bool may_stage_groups(const LoopPlan& plan, const Problem& problem) {
  return !plan.is_plain && !problem.batch_invariant && !problem.may_have_empty_groups &&
         problem.tables.empty() &&
         std::ranges::all_of(streamed_operands(problem), [&](const Problem::Operand* operand) {
           return operand->per_group || (may_stage(problem, *operand) &&
                                         fits_buffer(*operand, fewest_buffered_groups, members_of(problem)));
         });
}

/// A long axis that is not reduced: the one that most operands need not gather along.
std::optional<int> best_kept_axis(const Problem& problem) {
  const std::vector<const Problem::Operand*> streamed = streamed_operands(problem);
  const auto gathers = [&](int axis) {
    return std::ranges::count_if(streamed, [&](const auto* operand) { return is_gathered(*operand, axis); });
  };
  std::optional<int> best;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (problem.axes[axis].is_reduced() || problem.extents[axis] < short_loop) continue;
    if (!best || gathers(axis) < gathers(*best)) best = axis;
  }
  return best;
}

/// Strips run along the fastest axis, unless it is short and the fastest of the other kind is not. Small
/// groups also go side by side, through buffers, if their own strips would be fairly short or gathered.
int inner_axis_of_groups(const LoopPlan& plan, const Problem& problem) {
  constexpr std::int64_t long_enough = 64;
  const auto first_of = [&](bool is_reduced) {
    const auto found =
        std::ranges::find(plan.order, is_reduced, [&](int axis) { return problem.axes[axis].is_reduced(); });
    return found == plan.order.end() ? plan.order[0] : *found;
  };
  if (problem.batch_invariant) return first_of(true);
  const bool is_reduced = problem.axes[0].is_reduced();
  const int other = first_of(!is_reduced);
  const bool is_short = problem.extents[0] < (is_reduced ? short_loop : vector_lanes);
  const int plain = is_short && problem.extents[other] >= short_loop ? other : first_of(is_reduced);

  const std::optional<int> kept = best_kept_axis(problem);
  if (!kept || !may_stage_groups(plan, problem)) return plain;
  const bool gathers = std::ranges::any_of(streamed_operands(problem),
                                           [&](const auto* operand) { return is_gathered(*operand, plain); });
  return gathers || problem.extents[plain] < (problem.axes[plain].is_reduced() ? long_enough : vector_lanes)
             ? *kept
             : plain;
}

/// A strip should be long for DRAM's sake, and its terms and states should stay near.
std::int64_t strip_width(const LoopPlan& plan, const Problem& problem) {
  constexpr std::int64_t bytes_of_groups = 2048;
  constexpr std::int64_t bytes_of_states = 16384;
  constexpr std::int64_t bytes_of_members = 1 << 20;
  int widest = 1;
  for (const Problem::Operand& operand : problem.operands)
    widest = std::max(widest, operand.per_group ? 1 : operand.size);
  if (!plan.lanes_are_groups(problem))
    return widest == 1 && !problem.batch_invariant ? 4 * buffered_strip : buffered_strip;

  std::int64_t width =
      std::min(bytes_of_groups / std::min(widest, 4), bytes_of_states / most_state_bytes(problem));
  // Later passes should find the groups in the cache.
  if (const std::int64_t fitting = bytes_of_members / widest / members_of(problem);
      finishes_all(problem) && fitting >= 64)
    width = std::min(width, fitting);
  return power_of_two_within(std::max(width, fewest_buffered_groups));
}

void choose_staged(LoopPlan& plan, const Problem& problem) {
  // The buffer of floats of this many stays in L1.
  constexpr std::int64_t elements = 4096;
  Axes reduced;
  for (const int axis : plan.order) {
    if (problem.axes[axis].is_reduced()) reduced.push_back(axis);
  }
  for (const Problem::Operand* operand : streamed_operands(problem)) {
    if (is_gathered(*operand, plan.inner)) stage(plan, *operand, reduced);
  }
  if (plan.staged.empty()) return;
  const std::int64_t members = members_of(problem);
  std::int64_t& width = plan.tile[plan.inner];
  width = std::min(width, power_of_two_within(std::max(elements / members, 4 * fewest_buffered_groups)));
  for (const Problem::Operand& operand : problem.operands) {
    while (plan.is_staged(operand) && !fits_buffer(operand, width, members)) width /= 2;
  }
}

/// The outermost call of a costly function that two passes would both make, if there is room for its values.
std::vector<ir::Id> values_to_save(const LoopPlan& plan, const Problem& problem) {
  constexpr int costly = 12;
  const Expression& expression = *problem.expression;
  const ir::Program& program = expression.program;
  if (program.opaque_text || problem.scans || problem.may_have_empty_groups || plan.most_parts > 1 ||
      plan.is_plain)
    return {};

  std::vector<int> uses(program.size());
  for (std::size_t number = 0; number < expression.passes.size(); ++number) {
    const ir::Slice code = analysis::code_of_pass(program, expression.passes, number);
    for (ir::Id id = 0; id < program.size(); ++id) uses[id] += code[id] ? 1 : 0;
  }
  for (const Pass& pass : expression.passes) {
    for (const ir::Id id : pass.invariants) uses[id] = 0;
  }
  const std::int64_t elements =
      members_of(problem) * (plan.lanes_are_groups(problem) ? plan.tile[plan.inner] : 1);
  for (ir::Id id = program.size(); id-- > 0;) {
    const ir::Instruction& own = program[id];
    if (uses[id] < 2 || own.op != ir::Op::call || own.scope != ir::none ||
        (own.type != DType::f32 && own.type != DType::f64))
      continue;
    if (ir::builtin(own.name).work >= costly && is_pure(program, own) &&
        elements * size_of(*own.type) <= LoopPlan::saved_bytes)
      return {id};
  }
  return {};
}

}  // namespace

void choose_groups(LoopPlan& plan, const Problem& problem, bool runs_in_order) {
  // With this many blocks, the threads of most machines stay busy.
  constexpr std::int64_t enough_blocks = 64;

  if (problem.batch_invariant || problem.scans) {
    // The members' order is then the caller's, whatever the layout.
    std::ranges::stable_sort(plan.order, {}, [&](int axis) {
      return problem.axes[axis].is_reduced() ? -problem.axes[axis].caller_axis : 1;
    });
  }
  plan.inner = inner_axis_of_groups(plan, problem);
  plan.tile[plan.inner] = strip_width(plan, problem);
  if (plan.lanes_are_groups(problem) && may_stage_groups(plan, problem)) choose_staged(plan, problem);
  plan.jumps = !plan.is_plain && !problem.scans;

  std::int64_t tiles = 1;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (!problem.axes[axis].is_reduced()) tiles *= divide_up(problem.extents[axis], plan.tile[axis]);
  }
  // Another block could still be reading the old value of an output with one value a group.
  const bool may_split = !problem.batch_invariant && !runs_in_order && plan.staged.empty() &&
                         (!finishes_all(problem) || problem.update != InPlaceUpdate::possible);
  if (may_split && problem.count() / tiles >= 2 * LoopPlan::block_elements)
    plan.most_parts = static_cast<int>(std::max<std::int64_t>(enough_blocks / tiles, 1));
  plan.saved = values_to_save(plan, problem);
}

}  // namespace scalarjit::cpu
