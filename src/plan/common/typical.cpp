#include "plan/common/typical.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// More axes than this come from a layout's design, and seldom change.
constexpr int highest_symbolic_rank = 4;
/// A shorter axis counts channels or heads, and the best plan depends on just how many.
constexpr std::int64_t long_extent = 256;
/// In a matrix so small that the launch takes most of its time, any axis that is longer than a cell may vary.
constexpr double small_traffic = 8e6;

bool may_vary(const Problem& problem, int axis) {
  const bool is_small_matrix = problem.rank() <= 2 && problem.traffic < small_traffic;
  return problem.extents[axis] >= (is_small_matrix ? chunk_bytes + 1 : long_extent);
}

/// An output gains from whole sectors, and an input only from whole vectors.
std::int64_t useful_bytes(const Problem::Operand& operand) {
  return operand.writes ? sector_bytes : chunk_bytes;
}

/// The count of elements along an axis that keeps every operand on sectors, or on vectors, if the extent is a
/// multiple.
std::int64_t divisibility_of(const Problem& problem, int axis) {
  for (const std::int64_t most : {sector_bytes, chunk_bytes}) {
    std::int64_t divisibility = 1;
    for (const Problem::Operand& operand : problem.operands) {
      const std::int64_t bytes = std::min(most, useful_bytes(operand));
      if (!operand.order.empty() && std::abs(operand.strides[axis]) <= sector_bytes &&
          operand.stride_divisor(axis) == operand.strides[axis])
        divisibility = std::max(divisibility, bytes / std::gcd(bytes, operand.strides[axis]));
    }
    if (problem.extents[axis] % divisibility == 0) return divisibility;
  }
  return 1;
}

/// Sets the divisibility of the strides that follow a varying axis. False if the operand's elements overlap
/// or interleave there.
bool generalize_strides(const Problem& problem, Problem::Operand& operand) {
  operand.stride_divisibility.assign(problem.rank(), 0);
  std::int64_t sure = 0;  // What every such stride would be a multiple of, whatever the extents.
  std::int64_t span = operand.size;
  std::int64_t lowest = operand.origin;
  for (const int axis : operand.order) {
    const std::int64_t stride = std::abs(operand.strides[axis]);
    if (sure != 0) {
      if (stride < span) return false;
      const std::int64_t divisor = std::gcd(stride, useful_bytes(operand));
      operand.stride_divisibility[axis] = divisor >= chunk_bytes ? divisor : std::gcd(divisor, sure);
    } else if (may_vary(problem, axis)) {
      sure = stride;
    }
    span += (problem.extents[axis] - 1) * stride;
    lowest += std::min<std::int64_t>(0, (problem.extents[axis] - 1) * operand.strides[axis]);
  }
  const bool starts_anywhere =
      lowest % chunk_bytes != 0 || (lowest != operand.origin && span % chunk_bytes != 0);
  if (starts_anywhere) operand.alignment = operand.size;
  return true;
}

/// One extent for all of about its size. A matrix whose extents both change has only two sizes, since a few
/// alignments on either side multiply them.
std::int64_t typical_extent(const Problem& symbolic, int axis) {
  constexpr std::int64_t step = 8;
  std::int64_t typical = 3 * long_extent;
  if (symbolic.rank() == 2 && std::ranges::all_of(symbolic.axes, &Problem::Axis::varies))
    return symbolic.traffic < small_traffic ? typical : step * typical;
  while (step * typical <= 3 * symbolic.extents[axis]) typical *= step;
  return typical;
}

/// Lays out an operand again for other extents. It keeps its order, its gaps and its alignment.
void restride(const Sizes& before, const Sizes& after, Problem::Operand& operand) {
  std::int64_t old_end = 0;
  std::int64_t new_end = 0;
  for (const int axis : operand.order) {
    const std::int64_t old_stride = std::abs(operand.strides[axis]);
    const std::int64_t divisor = operand.stride_divisibility[axis];
    std::int64_t stride = old_stride;
    if (divisor != 0 && old_stride == old_end) stride = new_end;
    if (divisor != 0 && old_stride != old_end)
      stride = round_up(new_end + line_bytes, line_bytes) + divisor % useful_bytes(operand);
    operand.strides[axis] = operand.strides[axis] < 0 ? -stride : stride;
    old_end = old_stride * before[axis];
    new_end = stride * after[axis];
  }
  operand.origin = operand.alignment == operand.size ? 0 : operand.origin % useful_bytes(operand);
  operand.bytes = box_bytes(operand, after);
}

}  // namespace

std::optional<Problem> with_symbolic_extents(Problem problem) {
  if (problem.rank() > highest_symbolic_rank || problem.reduces ||
      std::ranges::any_of(problem.operands, &Problem::Operand::is<IndexedOperand>))
    return std::nullopt;
  if (std::ranges::any_of(problem.axes, [](const Problem::Axis& axis) { return axis.dynamic >= 0; }))
    return std::nullopt;
  for (Problem::Operand& operand : problem.operands) {
    if (!operand.dynamic_strides.empty() || !generalize_strides(problem, operand)) return std::nullopt;
  }
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (may_vary(problem, axis)) problem.axes[axis].divisibility = divisibility_of(problem, axis);
  }
  if (std::ranges::none_of(problem.axes, &Problem::Axis::varies)) return std::nullopt;
  return problem;
}

Problem typical_of(Problem symbolic) {
  const Sizes before = symbolic.extents;
  for (int axis = 0; axis < symbolic.rank(); ++axis) {
    Problem::Axis& own = symbolic.axes[axis];
    if (!own.varies()) continue;
    // It is no rounder than the extents that it stands for, unless that gains nothing more.
    own.multiple = symbolic.extents[axis] = typical_extent(symbolic, axis);
    if (divisibility_of(symbolic, axis) > own.divisibility)
      own.multiple = symbolic.extents[axis] += own.divisibility;
  }
  for (Problem::Operand& operand : symbolic.operands) restride(before, symbolic.extents, operand);
  symbolic.traffic = box_traffic(symbolic, symbolic.extents);
  return symbolic;
}

}  // namespace scalarjit
