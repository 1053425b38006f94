#include "plan/weigh_chains.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "plan/bind.hpp"
#include "plan/chain.hpp"

namespace scalarjit {
namespace {

/// A plan's time, as the bytes that a memcpy would move meanwhile.
double time_of(const BoundPlan& plan) {
  const Problem& problem = plan.binding->sizing.problem;
  if (plan.chain.empty()) return problem.traffic * cost_of(problem, plan.binding->plan);
  double time = static_cast<double>(plan.chain.size() - 1) * launch_time(problem.machine);
  for (const Link& link : plan.chain) time += time_of(link.plan);
  return time;
}

/// How much longer it takes than a call with the same traffic and dense operands.
double slowness_of(const BoundPlan& plan) {
  const Problem& problem = plan.binding->sizing.problem;
  return cost_of(problem, plan.binding->plan) / streaming_cost(problem);
}

/// Keeps whichever is quicker, where a rival must take at most `share` of the time.
void prefer_quicker(BoundPlan& best, std::optional<BoundPlan> rival, double share = 1) {
  if (rival && time_of(*rival) < share * time_of(best)) best = *std::move(rival);
}

bool is_out_of_order(const Problem::Operand& operand) { return !std::ranges::is_sorted(operand.order); }

BoundPlan weigh_reduction_chains(const Call& call, const PlanOptions& options, BoundPlan best) {
  constexpr double least_slowness = 1.15;
  if (options.tuning.schedule || options.tuning.threads != 0 || call.batch_invariant ||
      slowness_of(best) <= least_slowness)
    return best;
  const Problem problem = best.binding->sizing.problem;
  if (std::ranges::any_of(problem.operands,
                          [](const Problem::Operand& own) { return own.writes && !own.per_group; }))
    prefer_quicker(best, plan_chain(call, options, {.separates_passes = true}));
  if (std::ranges::any_of(problem.operands, [](const Problem::Operand& own) {
        return own.writes && own.per_group && is_out_of_order(own);
      }))
    prefer_quicker(best, plan_chain(call, options, {.reorders_results = true}));
  return best;
}

// With three or more orders among the operands, no tile may have room for long stretches of them all. A copy
// takes one order away, at the price of writing and reading that input once more.
BoundPlan weigh_two_passes(const Call& call, const PlanOptions& options, BoundPlan best) {
  constexpr double least_slowness = 1.3;
  constexpr double least_gain = 1.1;  // More than the model's usual error, to be worth the memory.
  constexpr int most_copies = 3;      // Each takes a search for every input.
  // A direct call finds its own memory, which with a second launch costs the host about this long.
  constexpr double least_direct_time = 40e6;
  const bool is_allowed =
      options.tuning.two_passes ||
      (options.form == Form::run_time && !options.tuning.schedule && time_of(best) > least_direct_time);
  // A forced tile names merged axes, and those change with the copies.
  if (!is_allowed || call.batch_invariant || !options.tuning.tile.empty() ||
      slowness_of(best) <= least_slowness)
    return best;
  const Problem problem = best.binding->sizing.problem;
  const auto output = std::ranges::find_if(problem.operands, [](const Problem::Operand& own) {
    return own.is<OrdinaryOperand>() && own.writes && !is_out_of_order(own);
  });
  if (output == problem.operands.end()) return best;

  // Two copies may pay where neither does alone.
  for (std::uint32_t copied = 0; std::popcount(copied) < most_copies;) {
    std::optional<BoundPlan> next;
    std::uint32_t chosen = copied;
    for (const Problem::Operand& input : problem.operands) {
      if (!input.is<OrdinaryOperand>() || input.writes || !is_out_of_order(input) ||
          has_bit(copied, input.slot))
        continue;
      std::optional<BoundPlan> own =
          plan_chain(call, options, {.copied = copied | bit(input.slot), .leader = output->slot});
      if (!own || (next && time_of(*own) >= time_of(*next))) continue;
      next = std::move(own);
      chosen = copied | bit(input.slot);
    }
    if (std::exchange(copied, chosen) == chosen) break;
    prefer_quicker(best, std::move(next), best.chain.empty() ? 1 / least_gain : 1);
  }
  return best;
}

}  // namespace

BoundPlan weigh_chains(const Call& call, const PlanOptions& options, BoundPlan best) {
  return (call.reduces && !call.expression->scans ? weigh_reduction_chains : weigh_two_passes)(
      call, options, std::move(best));
}

BoundPlan weigh_split_call(const Call& call, const PlanOptions& options) {
  BoundPlan best = plan_split_call(call, options);
  for (BoundPlan& crossed : plan_crossed_call(call, options)) prefer_quicker(best, std::move(crossed));
  return best;
}

}  // namespace scalarjit
