#include "plan/reduction_chains.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/limits.hpp"
#include "expression/extract_pass.hpp"
#include "plan/chain.hpp"
#include "plan/common/in_place.hpp"
#include "plan/groups.hpp"
#include "plan/normalize.hpp"

namespace scalarjit {
namespace {

/// A reduction that takes less than this, beside a copy of its traffic, has too little to gain.
constexpr double slow_reduction = 1.15;

/// An output with one value a group, in the order in which the call's kernel comes to them.
Call::Operand buffer_for_groups(const Call& call, DType dtype) {
  const Sizes extents = per_group_extents(call.reduced_axes, call.extents);
  return {.dtype = dtype, .shape = dense_like(extents, leading_operand(call)->shape), .per_group = true};
}

/// Has some outputs with one value a group go through scratch memory.
class Detours {
 public:
  /// `own` is the call that writes them, which is changed to use the buffers.
  template <class IsWanted>
  Detours(const Call& whole, Call& own, std::vector<LinkOperand>& places, Chain& chain,
          const IsWanted& is_wanted)
      : expression_(*whole.expression) {
    for (std::size_t k = 0; k < whole.operands.size(); ++k) {
      const Call::Operand& output = whole.operands[k];
      if (!output.per_group || !is_wanted(k)) continue;
      own.operands[k] = buffer_for_groups(own, output.dtype);
      places[k] = chain.reserve(own.operands[k]);
      detours_.push_back({k, output, own.operands[k], places[k]});
      if (is_read(whole.expression->kinds[k]))
        chain.add_copy(own.operands[k], places[k], output, {k},
                       fmt::format("fetches the old values of {}", whole.expression->name_of(k)));
    }
  }

  [[nodiscard]] bool empty() const { return detours_.empty(); }

  void deliver(Chain& chain) const {
    for (const auto& [slot, output, buffer, place] : detours_)
      chain.add_copy(output, {slot}, buffer, place,
                     fmt::format("puts the values of {} in place", expression_.name_of(slot)));
  }

 private:
  struct Detour {
    std::size_t slot;
    Call::Operand output;
    Call::Operand buffer;
    LinkOperand place;
  };
  const Expression& expression_;
  std::vector<Detour> detours_;
};

/// In an empty group, even the one element that an idle operand is given may have no memory.
bool has_members(const Call& call) { return std::ranges::count(call.extents, 0) == 0; }

bool may_separate(const Call& call) {
  const Expression& expression = *call.expression;
  std::size_t operands = call.operands.size();
  for (const Pass& pass : expression.passes) operands += pass.reductions.size();
  bool writes_all = false;
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    writes_all |= is_written(expression.kinds[k]) && !call.operands[k].per_group;
  }
  return writes_all && has_members(call) && operands <= max_operands && can_extract_passes(expression);
}

/// The call of one pass, as yet with only the text's own operands. It reaches one element of those that it
/// does not need.
Call call_of_pass(const Call& whole, std::size_t number) {
  const std::vector<Pass>& passes = whole.expression->passes;
  const bool is_last = number + 1 == passes.size();
  std::uint32_t stored = 0;
  for (std::size_t k = 0; k < whole.operands.size(); ++k) {
    const bool is_due = whole.operands[k].per_group ? number + 2 == passes.size() : is_last;
    if (is_due && is_written(whole.expression->kinds[k])) stored |= 1U << k;
  }

  Call call = whole;
  call.expression = extract_pass(*whole.expression, number, stored);
  call.reduces = !is_last;
  call.reduced_axes = is_last ? 0 : whole.reduced_axes;
  const std::uint32_t mentioned = call.expression->uses.operands;
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    if ((stored >> k & 1U) != 0) continue;
    Call::Operand& operand = call.operands[k];
    operand.per_group = false;
    operand.shape = (mentioned >> k & 1U) != 0 && is_read(whole.expression->kinds[k])
                        ? operand.shape.broadcast(call.extents)
                        : StridedShape(call.extents, Sizes(call.extents.size(), 0), operand.shape.offset());
  }
  return call;
}

}  // namespace

std::optional<BoundPlan> separate_passes(const Call& call, const PlanOptions& options) {
  if (!may_separate(call)) return {};
  const std::vector<Pass>& passes = call.expression->passes;
  Chain chain(call, options);
  std::vector<Call::Operand> results;
  std::vector<LinkOperand> result_places;
  std::optional<Detours> detours;
  std::size_t main = 0;
  for (std::size_t number = 0; number < passes.size(); ++number) {
    Call own = call_of_pass(call, number);
    std::vector<LinkOperand> places = own_places(call);
    own.operands.insert(own.operands.end(), results.begin(), results.end());
    for (const ir::Id reduction : passes[number].reductions) {
      const Call::Operand buffer =
          buffer_for_groups(own, call.expression->program[reduction].type.value_or(DType::u64));
      own.operands.push_back(buffer);
      results.push_back({buffer.dtype, buffer.shape.broadcast(call.extents)});
      result_places.push_back(chain.reserve(buffer));
    }
    places.insert(places.end(), result_places.begin(), result_places.end());
    if (number + 2 == passes.size()) {
      // The last kernel must still find the old values.
      detours.emplace(call, own, places, chain,
                      [&](std::size_t k) { return update_of(call, k) != InPlaceUpdate::never; });
      main = chain.size();
    }
    chain.add(own, std::move(places), fmt::format("runs pass {} of the text", number + 1));
  }
  if (detours) detours->deliver(chain);
  return chain.joined(main);
}

std::optional<BoundPlan> reorder_results(const Call& call, const PlanOptions& options) {
  if (!has_members(call)) return {};
  const Problem problem = normalize(call);
  const auto is_out_of_order = [&](std::size_t slot) {
    return !std::ranges::is_sorted(
        std::ranges::find(problem.operands, static_cast<int>(slot), &Problem::Operand::slot)->order);
  };
  Chain chain(call, options);
  Call own = call;
  std::vector<LinkOperand> places = own_places(call);
  const Detours detours(call, own, places, chain, is_out_of_order);
  if (detours.empty()) return {};
  const std::size_t main = chain.size();
  chain.add(own, std::move(places), "runs the text");
  detours.deliver(chain);
  return chain.joined(main);
}

BoundPlan weigh_reduction_chains(const Call& call, const PlanOptions& options, BoundPlan best) {
  if (!call.reduces || call.expression->scans || options.tuning.schedule || options.tuning.threads != 0)
    return best;
  if (call.batch_invariant || time_of(best) <= slow_reduction * streaming_time(best)) return best;
  prefer_quicker(best, separate_passes(call, options));
  prefer_quicker(best, reorder_results(call, options));
  return best;
}

}  // namespace scalarjit
