#include "plan/compile_budget.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "plan/bind.hpp"

namespace scalarjit {
namespace {

/// The compiles that a family may take for its best kernels, and then in all before only plain ones are left.
constexpr std::size_t for_best = 12;
constexpr std::size_t for_shared = 24;
/// A call earns its best kernel by running this often, or sooner by moving this many bytes.
constexpr double most_runs = 64;
constexpr double most_bytes = 4e9;
/// Trades memory against some more compiles.
constexpr std::size_t most_families = 256;

/// Each operand's type and order of axes.
std::vector<int> family_of(const Call& call) {
  std::vector<int> family;
  for (const Call::Operand& operand : call.operands) {
    const StridedShape& shape = operand.shape;
    std::vector<int> order(shape.rank());
    std::iota(order.begin(), order.end(), 0);
    // In a dense array, an axis of extent 1 has the stride of the next slower one.
    std::ranges::stable_sort(
        order, {}, [&](int axis) { return std::pair(std::abs(shape.stride(axis)), shape.extent(axis) > 1); });
    family.insert(family.end(), {static_cast<int>(operand.dtype), shape.rank()});
    family.insert(family.end(), order.begin(), order.end());
  }
  return family;
}

}  // namespace

std::set<std::string> signatures_of(const BoundPlan& plan) {
  std::set<std::string> signatures;
  for (const Link& link : plan.chain) signatures.merge(signatures_of(link.plan));
  if (plan.chain.empty() && launches_kernel(plan.schedule)) signatures.insert(signature_of(*plan.spec));
  return signatures;
}

CompileBudget::Choice CompileBudget::choose(const Call& call, PlanOptions options) const {
  BoundPlan best = make_plan(call, options);
  const int runs = static_cast<int>(std::min(most_runs, most_bytes / best.binding->sizing.problem.traffic));
  if (call.reduces || call.expression->fast_math || options.architecture.is_cpu() || runs == 0 ||
      can_afford(call, best, for_best))
    return {std::move(best)};
  options.shares_widely = true;
  BoundPlan shared = plan_one_kernel(call, options);
  if (can_afford(call, shared, for_shared)) return {std::move(shared), runs};
  return {plan_one_kernel(call, {options.architecture, Form::plain}), runs};
}

bool CompileBudget::can_afford(const Call& call, const BoundPlan& plan, std::size_t most) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_family_.find(family_of(call));
  return found == by_family_.end() || found->second.compiles < most ||
         std::ranges::includes(found->second.kernels, signatures_of(plan));
}

void CompileBudget::spend(const Call& call, const BoundPlan& plan, std::size_t compiles) {
  if (call.reduces) return;
  const std::lock_guard lock(mutex_);
  if (by_family_.size() > most_families) by_family_.clear();
  Spending& spending = by_family_[family_of(call)];
  spending.kernels.merge(signatures_of(plan));
  spending.compiles += compiles;
}

}  // namespace scalarjit
