#include "plan/two_passes.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "plan/bind.hpp"

// With three or more orders among the operands, no tile may have room for long stretches of them all. A copy
// takes one order away, at the price of writing and reading that input once more.

namespace scalarjit {
namespace {

/// A call that takes less than this, beside one with dense operands, has too little to gain.
constexpr double slow_pass = 1.3;
/// Two passes must save more than the model's usual error to be worth their memory.
constexpr double least_gain = 1.1;
/// Each takes a search for every input.
constexpr std::size_t most_first_passes = 3;
constexpr std::int64_t buffer_alignment = 256;

/// A plan's time, as the bytes that a memcpy would move meanwhile.
double time_of(const BoundPlan& plan) {
  const Problem& problem = plan.binding->sizing.problem;
  double time = problem.traffic * cost_of(demand_of(problem, plan.binding->plan), problem.machine);
  for (const FirstPass& pass : plan.first_passes)
    time += problem.machine.weights.launches + time_of(pass.copy);
  return time;
}

/// A call, and the plan that it has after some first passes.
struct Attempt {
  Call call;
  BoundPlan plan;
};

/// The copy of an input's distinct elements into one block, in the order of `model`.
Call copy_into_order(const Call::Operand& input, const StridedShape& model) {
  StridedShape source = input.shape;
  std::vector<int> axes(source.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, {}, [&](int axis) { return std::abs(model.stride(axis)); });
  Sizes strides(axes.size());
  std::int64_t count = 1;
  for (const int axis : axes) {
    if (source.stride(axis) == 0) source = source.slice(axis, 0, 1);
    strides[axis] = std::exchange(count, count * source.extent(axis));
  }
  const Sizes extents(source.extents().begin(), source.extents().end());
  Call copy;
  copy.expression = scan_expression("*x0 = *x1");
  copy.operands = {{input.dtype, {extents, strides}}, {input.dtype, source, input.alignment}};
  copy.extents = extents;
  return copy;
}

Attempt with_first_pass(const Attempt& before, std::size_t input, std::size_t output,
                        const PlanOptions& options) {
  Call call = before.call;
  const Call copy = copy_into_order(call.operands[input], call.operands[output].shape);
  const Call::Operand& buffer = copy.operands[0];
  call.operands[input] = {buffer.dtype, buffer.shape.broadcast(call.extents)};

  BoundPlan plan = make_plan(call, options);
  plan.first_passes = before.plan.first_passes;
  PlanOptions copying = options;
  copying.tuning = {};
  plan.first_passes.push_back({input, before.plan.scratch_bytes, make_plan(copy, copying)});
  plan.scratch_bytes =
      before.plan.scratch_bytes + round_up(buffer.shape.count() * size_of(buffer.dtype), buffer_alignment);
  plan.steps = before.plan.steps + 1;
  for (const FirstPass& pass : plan.first_passes) plan.alignment[pass.operand] = pass.copy.alignment[1];
  return {std::move(call), std::move(plan)};
}

/// The fastest way on with one more first pass, if any input is out of order.
std::optional<Attempt> best_next(const Attempt& before, const PlanOptions& options) {
  const Problem& problem = before.plan.binding->sizing.problem;
  const auto is_ordinary = [&](const Problem::Operand& operand) {
    return before.call.expression->kinds[operand.slot] <= OperandKind::inout && operand.strands.empty();
  };
  const auto output = std::ranges::find_if(problem.operands, [&](const Problem::Operand& operand) {
    return is_ordinary(operand) && operand.writes && std::ranges::is_sorted(operand.order);
  });
  std::optional<Attempt> best;
  for (const Problem::Operand& input : problem.operands) {
    if (output == problem.operands.end() || !is_ordinary(input) || input.writes ||
        std::ranges::is_sorted(input.order))
      continue;
    Attempt next = with_first_pass(before, input.slot, output->slot, options);
    const bool has_kernels =
        launches_kernel(next.plan.schedule) && launches_kernel(next.plan.first_passes.back().copy.schedule);
    if (has_kernels && (!best || time_of(next.plan) < time_of(best->plan))) best = std::move(next);
  }
  return best;
}

}  // namespace

BoundPlan weigh_two_passes(const Call& call, PlanOptions options, BoundPlan one_pass) {
  const Problem& problem = one_pass.binding->sizing.problem;
  double to_beat = time_of(one_pass) / least_gain;
  const bool is_slow = time_of(one_pass) > slow_pass * problem.traffic * streaming_cost(problem);
  // A forced tile names merged axes, and those change with the copies.
  if (!is_slow || call.reduces || !call.dynamic_axes.empty() || !call.varying.empty() ||
      !options.tuning.tile.empty())
    return one_pass;

  options.tuning.two_passes = false;
  std::optional<Attempt> attempt = Attempt{call, one_pass};
  BoundPlan best = std::move(one_pass);
  // Two copies may pay where neither does alone.
  while (attempt->plan.first_passes.size() < most_first_passes) {
    attempt = best_next(*attempt, options);
    if (!attempt) break;
    if (time_of(attempt->plan) < to_beat) {
      best = attempt->plan;
      to_beat = time_of(best);
    }
  }
  return best;
}

}  // namespace scalarjit
