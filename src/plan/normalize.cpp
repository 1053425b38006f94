#include "plan/normalize.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <tuple>

#include "plan/broadcast.hpp"
#include "plan/common/traffic.hpp"
#include "plan/groups.hpp"
#include "plan/interleave.hpp"
#include "plan/lookups/find.hpp"

namespace scalarjit {
namespace {

/// The caller's axes that are longer than 1, fastest first.
Axes walking_order(const Call& call, const Call::Operand* leader) {
  Axes order;
  for (int axis = static_cast<int>(call.extents.size()) - 1; axis >= 0; --axis) {
    // The same bits for every shape need the last reduced axis to be there in every shape.
    const bool is_needed = call.batch_invariant && call.reduced_axes >> axis == 1;
    if (call.extents[axis] > 1 || is_needed) order.push_back(axis);
  }
  // Where no ordinary operand moves along every axis, most of the traffic is in a table's rows.
  const auto is_left_out = [&](int axis) {
    return call.extents[axis] > 1 && leader->shape.stride(axis) == 0;
  };
  const int first = leader == nullptr || std::ranges::any_of(order, is_left_out) ? contiguous_axis(call) : -1;
  std::ranges::stable_sort(order, {}, [&](int axis) {
    if (axis == first && call.extents[axis] > 1) return std::int64_t{0};
    const std::int64_t stride = leader == nullptr ? 0 : leader->shape.stride(axis);
    return stride == 0 || call.extents[axis] <= 1 ? std::numeric_limits<std::int64_t>::max()
                                                  : std::abs(stride);
  });
  return order;
}

/// Whether a group must be walked from its first element on: for a scan, for positions in it, for the same
/// bits in any layout, or since an output with one value a group may tell which element is the first.
bool needs_forward_groups(const Call& call) {
  const Expression& expression = *call.expression;
  bool tells_first = expression.uses.uses_flat_index || expression.uses.coordinates != 0;
  for (std::size_t k = 0; k < call.operands.size(); ++k)
    tells_first |= !call.operands[k].per_group && (expression.passes.back().operands >> k & 1U) != 0;
  return expression.scans || expression.finds_positions || call.batch_invariant ||
         (tells_first && std::ranges::any_of(call.operands, &Call::Operand::per_group));
}

bool has_dynamic_stride(const Call::Operand& operand, int caller_axis) {
  return (operand.dynamic_stride_axes >> caller_axis & 1U) != 0;
}

AxisRole role_of(const Call& call, int caller_axis) {
  if (!call.is_reduced(caller_axis)) return AxisRole::map;
  return call.expression->scans ? AxisRole::scan : AxisRole::reduce;
}

int direction(const Problem& problem, int caller_axis) {
  return (problem.flipped >> caller_axis & 1U) != 0 ? -1 : 1;
}

/// Whether a caller's axis takes up, in every operand and index, where the last merged axis leaves off.
bool continues(const Call& call, const Problem& problem, int axis) {
  if (problem.axes.empty() || problem.axes.back().dynamic >= 0) return false;
  const Problem::Axis& inner = problem.axes.back();
  if (inner.role != role_of(call, axis) || (inner.is_reduced() && call.batch_invariant)) return false;
  const auto follows = [&](std::int64_t outer_stride, std::int64_t inner_stride) {
    return direction(problem, axis) * outer_stride ==
           direction(problem, inner.caller_axis) * inner_stride * problem.extents.back();
  };
  const auto operand_follows = [&](const Problem::Operand& operand) {
    const StridedShape& shape = call.operands[operand.slot].shape;
    return follows(shape.stride(axis), shape.stride(inner.caller_axis));
  };
  const auto index_follows = [&](int index) {
    return follows(index_stride(problem, index, axis, call.extents),
                   index_stride(problem, index, inner.caller_axis, call.extents));
  };
  const bool is_ordered = problem.scans || call.expression->finds_positions;
  return (!inner.is_reduced() || !is_ordered || index_follows(group_index)) &&
         std::ranges::all_of(problem.operands, operand_follows) &&
         std::ranges::all_of(problem.indices, index_follows);
}

void add_axis(Problem& problem, int caller_axis, AxisRole role) {
  problem.axes.push_back({.caller_axis = caller_axis, .role = role});
  problem.extents.push_back(1);
}

/// Much of a long text never runs, such as a sine's path for huge angles. So it counts for less, and is never
/// an excuse for a slow way through memory.
double likely_work(const Expression& expression) {
  constexpr double short_text = 24;
  return std::clamp(std::min(expression.work, std::sqrt(short_text * expression.work)), 2.0, 4 * short_text);
}

/// NVRTC takes about 0.15 ms for each instruction of the text, and for each element of each operand along
/// each axis.
void limit_compile_time(Problem& problem) {
  constexpr double inlined_instructions = 2400;
  constexpr std::int64_t addressed_axes = 4096;
  const double copies =
      std::clamp<double>(inlined_instructions / (problem.expression->work + 1), 1, max_cell_elements);
  problem.most_inlined = static_cast<int>(std::bit_floor(static_cast<unsigned>(copies)));
  const std::int64_t operands =
      std::max<std::int64_t>(std::ssize(problem.operands) + std::ssize(problem.indices), 1);
  problem.largest_cell = static_cast<int>(std::clamp<std::int64_t>(
      addressed_axes / operands / std::max(problem.rank(), 8), 1, max_cell_elements));
}

void lay_out(const Call& call, const Problem& problem, Problem::Operand& operand) {
  const StridedShape& shape = call.operands[operand.slot].shape;
  operand.origin = shape.offset() * operand.size;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (direction(problem, axis) < 0)
      operand.origin += (shape.extent(axis) - 1) * shape.stride(axis) * operand.size;
  }
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const int caller_axis = problem.axes[axis].caller_axis;
    // The stride of an axis that is never stepped along means nothing.
    const bool is_stepped = caller_axis >= 0 && problem.extents[axis] > 1;
    const std::int64_t stride =
        !is_stepped ? (caller_axis < 0 ? 1 : 0) : direction(problem, caller_axis) * shape.stride(caller_axis);
    operand.strides.push_back(stride * operand.size);
    if (stride != 0) operand.order.push_back(axis);
    if (is_stepped && has_dynamic_stride(call.operands[operand.slot], caller_axis))
      operand.dynamic_strides.push_back(axis);
  }
  std::ranges::stable_sort(operand.order, {}, [&](int axis) { return std::abs(operand.strides[axis]); });
  operand.stays_dense = call.operands[operand.slot].stays_dense;
  operand.broadcasts_in_group = call.operands[operand.slot].broadcasts_in_group;
  operand.is_partial_sum = call.operands[operand.slot].is_partial_sum;
  operand.per_group = problem.reduces && call.operands[operand.slot].per_group;
  if (problem.reduces && !problem.scans && !operand.writes) {
    operand.per_group =
        std::ranges::none_of(operand.order, [&](int axis) { return problem.axes[axis].is_reduced(); });
  }
  operand.bytes = box_bytes(operand, problem.extents);
}

}  // namespace

const Call::Operand* leading_operand(const Call& call) {
  const Call::Operand* leader = nullptr;
  std::tuple<bool, std::int64_t> best{};
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    const OperandKind kind = call.expression->kinds[k];
    const Call::Operand& operand = call.operands[k];
    if (!is_ordinary(kind)) continue;
    const std::int64_t span = operand.shape.highest() - operand.shape.lowest() + 1;
    const std::tuple weight{is_written(kind) && !operand.per_group,
                            std::min(span, operand.shape.count()) * size_of(operand.dtype)};
    if (leader == nullptr || weight > best) std::tie(leader, best) = std::tuple{&operand, weight};
  }
  return leader;
}

Problem normalize(const Call& call, const Machine& machine) {
  const Expression& expression = *call.expression;
  Problem problem;
  problem.machine = machine;
  problem.expression = machine.is_cpu ? expression_for_cpu(call) : call.expression;
  problem.is_empty = !has_work(call, call.extents);
  problem.reduces = call.reduces;
  problem.scans = expression.scans;
  problem.reduced_axes = call.reduced_axes;
  problem.batch_invariant = call.batch_invariant;
  problem.may_have_empty_groups =
      !problem.scans &&
      (group_size(call.reduced_axes, call.extents) == 0 ||
       std::ranges::any_of(call.dynamic_axes, [&](int axis) { return call.is_reduced(axis); }));
  problem.is_copy = expression.is_copy && call.operands[0].dtype == call.operands[1].dtype;
  problem.work = problem.is_copy ? 0 : likely_work(expression);
  // In place, the second time may find the output's new value.
  problem.is_repeatable =
      expression.effects.is_repeatable && (expression.effects.takes_any_values || !may_run_in_place(call));
  problem.is_harmless = expression.effects.is_harmless;
  if (expression.uses.uses_flat_index) problem.indices.push_back(flat_index);
  for (int axis = 0; axis < max_rank; ++axis) {
    if ((expression.uses.coordinates >> axis & 1U) != 0) problem.indices.push_back(axis);
  }
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    const OperandKind kind = expression.kinds[k];
    if (!is_ordinary(kind)) continue;
    problem.update = std::max(problem.update, update_of(call, k));
    const int size = size_of(call.operands[k].dtype);
    problem.operands.push_back({.slot = static_cast<int>(k),
                                .dtype = kernel_type(problem, call.operands[k].dtype),
                                .size = size,
                                .reads = is_read(kind),
                                .writes = is_written(kind),
                                .alignment = std::max(size, call.operands[k].alignment)});
  }

  const Call::Operand* leader = leading_operand(call);
  for (const int axis : problem.is_empty ? Axes{} : walking_order(call, leader)) {
    const auto found = std::ranges::find(call.dynamic_axes, axis);
    const int dynamic =
        found == call.dynamic_axes.end() ? -1 : static_cast<int>(found - call.dynamic_axes.begin());
    // Flipping moves the origins to an axis's far end, which a dynamic extent or a dynamic stride leaves
    // open.
    const bool has_end =
        dynamic < 0 && std::ranges::none_of(call.operands, [&](const Call::Operand& operand) {
          return has_dynamic_stride(operand, axis);
        });
    if (has_end && (!call.is_reduced(axis) || !needs_forward_groups(call)) && leader != nullptr &&
        leader->shape.stride(axis) < 0)
      problem.flipped |= 1U << axis;
    if (!continues(call, problem, axis)) add_axis(problem, axis, role_of(call, axis));
    Problem::Axis& merged = problem.axes.back();
    problem.extents.back() *= std::max<std::int64_t>(call.extents[axis], 1);
    merged.dynamic = dynamic;
    if (dynamic < 0) merged.multiple = problem.extents.back();
  }
  if (problem.axes.empty()) add_axis(problem, -1, AxisRole::map);
  for (Problem::Operand& operand : problem.operands) lay_out(call, problem, operand);
  interleave_operands(problem);
  add_lookups(call, problem);
  problem.traffic = box_traffic(problem, problem.extents);
  limit_compile_time(problem);
  return problem;
}

}  // namespace scalarjit
