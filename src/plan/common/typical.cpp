#include "plan/common/typical.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// More axes than this come from a layout's design, and seldom change.
constexpr int highest_blurred_rank = 4;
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
std::int64_t granule_of(const Problem& problem, int axis) {
  for (const std::int64_t most : {sector_bytes, chunk_bytes}) {
    std::int64_t granule = 1;
    for (const Problem::Operand& operand : problem.operands) {
      const std::int64_t bytes = std::min(most, useful_bytes(operand));
      if (!operand.order.empty() && std::abs(operand.strides[axis]) <= sector_bytes &&
          operand.grain(axis) == operand.strides[axis])
        granule = std::max(granule, bytes / std::gcd(bytes, operand.strides[axis]));
    }
    if (problem.extents[axis] % granule == 0) return granule;
  }
  return 1;
}

/// Sets the grains of the strides that follow a varying axis. False if the operand's elements overlap or
/// interleave there.
bool blur_strides(const Problem& problem, Problem::Operand& operand) {
  operand.grains.assign(problem.rank(), 0);
  std::int64_t sure = 0;  // What every such stride would be a multiple of, whatever the extents.
  std::int64_t reach = operand.size;
  std::int64_t lowest = operand.origin;
  for (const int axis : operand.order) {
    const std::int64_t stride = std::abs(operand.strides[axis]);
    if (sure != 0) {
      if (stride < reach) return false;
      const std::int64_t grain = std::gcd(stride, useful_bytes(operand));
      operand.grains[axis] = grain >= chunk_bytes ? grain : std::gcd(grain, sure);
    } else if (may_vary(problem, axis)) {
      sure = stride;
    }
    reach += (problem.extents[axis] - 1) * stride;
    lowest += std::min<std::int64_t>(0, (problem.extents[axis] - 1) * operand.strides[axis]);
  }
  const bool starts_anywhere =
      lowest % chunk_bytes != 0 || (lowest != operand.origin && reach % chunk_bytes != 0);
  if (starts_anywhere) operand.alignment = operand.size;
  return true;
}

/// One extent for all of about its size. A matrix whose extents both change has only two sizes, since a few
/// alignments on either side multiply them.
std::int64_t typical_extent(const Problem& blurry, int axis) {
  constexpr std::int64_t step = 8;
  std::int64_t typical = 3 * long_extent;
  if (blurry.rank() == 2 && std::ranges::all_of(blurry.axes, &Problem::Axis::varies))
    return blurry.traffic < small_traffic ? typical : step * typical;
  while (step * typical <= 3 * blurry.extents[axis]) typical *= step;
  return typical;
}

/// Lays out an operand again for other extents. It keeps its order, its gaps and its alignment.
void restride(const Sizes& before, const Sizes& after, Problem::Operand& operand) {
  std::int64_t old_end = 0;
  std::int64_t new_end = 0;
  for (const int axis : operand.order) {
    const std::int64_t old_stride = std::abs(operand.strides[axis]);
    const std::int64_t grain = operand.grains[axis];
    std::int64_t stride = old_stride;
    if (grain != 0 && old_stride == old_end) stride = new_end;
    if (grain != 0 && old_stride != old_end)
      stride = round_up(new_end + line_bytes, line_bytes) + grain % useful_bytes(operand);
    operand.strides[axis] = operand.strides[axis] < 0 ? -stride : stride;
    old_end = old_stride * before[axis];
    new_end = stride * after[axis];
  }
  operand.origin = operand.alignment == operand.size ? 0 : operand.origin % useful_bytes(operand);
  operand.bytes = box_bytes(operand, after);
}

}  // namespace

std::optional<Problem> blurred(Problem problem) {
  if (problem.rank() > highest_blurred_rank || problem.reduces ||
      std::ranges::any_of(problem.operands, &Problem::Operand::is<IndexedOperand>))
    return std::nullopt;
  if (std::ranges::any_of(problem.axes, [](const Problem::Axis& axis) { return axis.dynamic >= 0; }))
    return std::nullopt;
  for (Problem::Operand& operand : problem.operands) {
    if (!operand.loose.empty() || !blur_strides(problem, operand)) return std::nullopt;
  }
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (may_vary(problem, axis)) problem.axes[axis].granule = granule_of(problem, axis);
  }
  if (std::ranges::none_of(problem.axes, &Problem::Axis::varies)) return std::nullopt;
  return problem;
}

Problem typical_of(Problem blurry) {
  const Sizes before = blurry.extents;
  for (int axis = 0; axis < blurry.rank(); ++axis) {
    Problem::Axis& own = blurry.axes[axis];
    if (!own.varies()) continue;
    // It is no rounder than the extents that it stands for, unless that gains nothing more.
    own.multiple = blurry.extents[axis] = typical_extent(blurry, axis);
    if (granule_of(blurry, axis) > own.granule) own.multiple = blurry.extents[axis] += own.granule;
  }
  for (Problem::Operand& operand : blurry.operands) restride(before, blurry.extents, operand);
  blurry.traffic = box_traffic(blurry, blurry.extents);
  return blurry;
}

}  // namespace scalarjit
