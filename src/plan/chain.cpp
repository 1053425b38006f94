#include "plan/chain.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "expression/specialize.hpp"

namespace scalarjit {

double time_of(const BoundPlan& plan) {
  const Problem& problem = plan.binding->sizing.problem;
  if (plan.chain.empty()) return problem.traffic * cost_of(problem, plan.binding->plan);
  double time = static_cast<double>(plan.chain.size() - 1) * launch_time(problem.machine);
  for (const Link& link : plan.chain) time += time_of(link.plan);
  return time;
}

double streaming_time(const BoundPlan& plan) {
  const Problem& problem = plan.binding->sizing.problem;
  return problem.traffic * streaming_cost(problem);
}

std::vector<LinkOperand> own_places(const Call& call) {
  std::vector<LinkOperand> places;
  while (places.size() < call.operands.size()) places.push_back({places.size()});
  return places;
}

StridedShape dense_like(Span<std::int64_t> extents, const StridedShape& model) {
  std::vector<int> axes(extents.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, {}, [&](int axis) { return std::abs(model.stride(axis)); });
  Sizes strides(axes.size());
  std::int64_t count = 1;
  for (const int axis : axes) {
    if (extents[axis] > 1) strides[axis] = std::exchange(count, count * extents[axis]);
  }
  return {extents, strides};
}

Chain::Chain(const Call& whole, PlanOptions options) : options_(std::move(options)) {
  for (const Call::Operand& operand : whole.operands) alignment_.push_back(size_of(operand.dtype));
}

std::size_t Chain::reserve_bytes(std::size_t bytes) {
  const auto rounded =
      static_cast<std::size_t>(round_up(static_cast<std::int64_t>(bytes), scratch_alignment));
  return std::exchange(scratch_bytes_, scratch_bytes_ + rounded);
}

LinkOperand Chain::reserve(const Call::Operand& operand) {
  return {std::nullopt, reserve_bytes(operand.shape.count() * size_of(operand.dtype))};
}

void Chain::add(const Call& call, std::vector<LinkOperand> places, std::string job) {
  add(call, options_, std::move(places), std::move(job));
}

void Chain::add_copy(Call::Operand to, LinkOperand to_place, Call::Operand from, LinkOperand from_place,
                     std::string job) {
  to.per_group = from.per_group = false;
  const Span<std::int64_t> extents = to.shape.extents();
  const Call copy{specialize(read_expression("*x0 = *x1"), {{to.dtype, from.dtype}}),
                  {to, from},
                  {extents.begin(), extents.end()},
                  {},
                  false,
                  0,
                  false,
                  {}};
  add(copy, {options_.architecture, options_.form}, {to_place, from_place}, std::move(job));
}

void Chain::add(const Call& call, const PlanOptions& options, std::vector<LinkOperand> places,
                std::string job) {
  BoundPlan plan = plan_one_kernel(call, options);
  // A memcpy cannot start while the kernel before it ends.
  if (plan.schedule == Schedule::memcpy)
    plan = plan_one_kernel(call, {options.architecture, options.form, {.schedule = Schedule::direct}});
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (const auto operand = places[k].operand)
      alignment_[*operand] = std::max(alignment_[*operand], plan.alignment[k]);
  }
  const std::size_t scratch_offset = reserve_bytes(plan.scratch_bytes);
  links_.push_back({std::move(plan), std::move(places), scratch_offset, std::move(job)});
}

BoundPlan Chain::joined(std::size_t main) const {
  BoundPlan whole = links_[main].plan;
  whole.alignment = alignment_;
  whole.scratch_bytes = scratch_bytes_;
  whole.chain = links_;
  whole.steps = 0;
  for (const Link& link : links_) whole.steps += link.plan.steps;
  return whole;
}

void prefer_quicker(BoundPlan& best, std::optional<BoundPlan> rival, double share) {
  if (rival && time_of(*rival) < share * time_of(best)) best = *std::move(rival);
}

}  // namespace scalarjit
