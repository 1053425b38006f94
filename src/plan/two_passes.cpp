#include "plan/two_passes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan/chain.hpp"

// With three or more orders among the operands, no tile may have room for long stretches of them all. A copy
// takes one order away, at the price of writing and reading that input once more.

namespace scalarjit {
namespace {

/// A call that takes less than this, beside one with dense operands, has too little to gain.
constexpr double slow_pass = 1.3;
/// Two passes must save more than the model's usual error to be worth their memory.
constexpr double least_gain = 1.1;
/// Each takes a search for every input.
constexpr std::size_t most_copies = 3;

/// Some copies of inputs, and the call that then reads those.
struct CopiedCall {
  Chain copies;
  Call call;
  std::vector<LinkOperand> places;
  BoundPlan plan;
};

/// One more input's distinct elements go into one block, in the order of an output.
CopiedCall with_copy(CopiedCall next, std::size_t input, std::size_t output) {
  Call::Operand source = next.call.operands[input];
  for (int axis = 0; axis < source.shape.rank(); ++axis) {
    if (source.shape.stride(axis) == 0) source.shape = source.shape.slice(axis, 0, 1);
  }
  const Call::Operand buffer{source.dtype,
                             dense_like(source.shape.extents(), next.call.operands[output].shape)};
  next.places[input] = next.copies.reserve(buffer);
  next.copies.add_copy(
      buffer, next.places[input], source, {input},
      fmt::format("copies {} into the output's order", next.call.expression->name_of(input)));
  next.call.operands[input] = {buffer.dtype, buffer.shape.broadcast(next.call.extents)};

  Chain chain = next.copies;
  chain.add(next.call, next.places, "runs the text");
  next.plan = chain.joined(next.copies.size());
  return next;
}

/// The fastest way on with one more copy, if any input is out of order.
std::optional<CopiedCall> best_next(const CopiedCall& before) {
  const Problem& problem = before.plan.binding->sizing.problem;
  const auto is_ordinary = [&](const Problem::Operand& operand) {
    return before.call.expression->kinds[operand.slot] <= OperandKind::inout && operand.is<OrdinaryOperand>();
  };
  const auto output = std::ranges::find_if(problem.operands, [&](const Problem::Operand& operand) {
    return is_ordinary(operand) && operand.writes && std::ranges::is_sorted(operand.order);
  });
  std::optional<CopiedCall> best;
  for (const Problem::Operand& input : problem.operands) {
    if (output == problem.operands.end() || !is_ordinary(input) || input.writes ||
        std::ranges::is_sorted(input.order))
      continue;
    CopiedCall next = with_copy(before, input.slot, output->slot);
    if (!best || time_of(next.plan) < time_of(best->plan)) best = std::move(next);
  }
  return best;
}

}  // namespace

BoundPlan weigh_two_passes(const Call& call, const PlanOptions& options, BoundPlan best) {
  if (call.reduces || !options.tuning.two_passes) return best;
  // A forced tile names merged axes, and those change with the copies.
  if (time_of(best) <= slow_pass * streaming_time(best) || !options.tuning.tile.empty()) return best;

  // Two copies may pay where neither does alone.
  std::optional<CopiedCall> copied = CopiedCall{{call, options}, call, own_places(call), best};
  while (copied->copies.size() < most_copies && (copied = best_next(*copied)))
    prefer_quicker(best, copied->plan, best.chain.empty() ? 1 / least_gain : 1);
  return best;
}

}  // namespace scalarjit
