#include "plan/common/typical.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/immortal.hpp"
#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// More axes than this come from a layout's design, and seldom change.
constexpr int highest_symbolic_rank = 5;
/// An inner axis up to this long lies whole in a cell.
constexpr std::int64_t short_extent = 4;
/// A shorter one may count channels or heads, and the best plan depends on just how many.
constexpr std::int64_t long_extent = 256;
/// The launch takes most of the time of a problem that moves fewer bytes.
constexpr double small_traffic = 8e6;

/// Whether every step along the axis leaves its line of the cache.
bool is_outer(const Problem& problem, int axis) {
  return std::ranges::all_of(problem.operands, [&](const Problem::Operand& operand) {
    return operand.order.empty() || operand.per_group ||
           (axis != operand.order[0] && std::abs(operand.strides[axis]) >= line_bytes);
  });
}

bool may_vary(const Problem& problem, int axis, Knowledge knowledge) {
  if (knowledge == Knowledge::channels) return problem.extents[axis] >= long_extent;
  return problem.extents[axis] > short_extent || (!problem.reduces && is_outer(problem, axis));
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
bool generalize_strides(const Problem& problem, Knowledge knowledge, Problem::Operand& operand) {
  operand.stride_divisibility.assign(problem.rank(), 0);
  std::int64_t sure = 0;  // What every such stride would be a multiple of, whatever the extents.
  std::int64_t span = operand.size;
  std::int64_t lowest = operand.origin;
  for (const int axis : operand.order) {
    const std::int64_t stride = std::abs(operand.strides[axis]);
    if (sure != 0) {
      if (stride < span) return false;
      const std::int64_t divisor = std::gcd(stride, useful_bytes(operand));
      const bool is_known = divisor >= chunk_bytes && knowledge != Knowledge::order;
      operand.stride_divisibility[axis] = is_known ? divisor : std::gcd(divisor, sure);
    } else if (problem.axes[axis].varies()) {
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

std::int64_t grown_to(std::int64_t value, std::int64_t factor, std::int64_t least) {
  while (value < least) value *= factor;
  return value;
}

/// One extent for all of about its size. Where several extents change there are only two sizes of problem,
/// since a few alignments on each side multiply them. A thread may hold its share of a group, so a typical
/// group is never the smaller.
std::int64_t typical_extent(const Problem& symbolic, int axis) {
  constexpr std::int64_t step = 8;
  const std::int64_t extent = symbolic.extents[axis];
  if (symbolic.axes[axis].is_reduced()) return grown_to(16, is_outer(symbolic, axis) ? 4 : 2, extent);
  if (symbolic.reduces) return grown_to(32, step, divide_up(extent, 3));
  std::int64_t typical = 3 * long_extent;
  int inner = 0;
  for (int other = 0; other < symbolic.rank(); ++other)
    inner += symbolic.axes[other].varies() && !is_outer(symbolic, other) ? 1 : 0;
  if (inner >= 2 && is_outer(symbolic, axis)) return 2;
  if (inner > 2 || (symbolic.rank() > 2 && extent < long_extent / 2)) return long_extent / 2;
  if (inner == 2 || (symbolic.rank() == 2 && std::ranges::all_of(symbolic.axes, &Problem::Axis::varies)))
    return symbolic.traffic < small_traffic ? typical : step * typical;
  while (step * typical <= 3 * extent) typical *= step;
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

class LatestChoices {
 public:
  std::optional<std::string> find(const Problem& typical) {
    const std::lock_guard lock(mutex_);
    for (auto [own, end] = choices_.equal_range(typical.traffic); own != end; ++own) {
      if (own->second.first == typical) return own->second.second;
    }
    return {};
  }

  void insert(const Problem& typical, const std::string& choices) {
    const std::lock_guard lock(mutex_);
    if (choices_.size() == capacity) choices_.clear();
    choices_.emplace(typical.traffic, std::pair(typical, choices));
  }

 private:
  /// Trades a few kilobytes an entry, and its text's, against searches of some milliseconds.
  static constexpr std::size_t capacity = 256;

  std::mutex mutex_;
  std::multimap<double, std::pair<Problem, std::string>> choices_;
};

}  // namespace

std::optional<Problem> with_symbolic_extents(Problem problem, Knowledge knowledge) {
  if (problem.rank() > highest_symbolic_rank - (knowledge == Knowledge::channels ? 1 : 0) ||
      problem.batch_invariant ||
      std::ranges::any_of(problem.operands, &Problem::Operand::is<IndexedOperand>) ||
      std::ranges::any_of(problem.axes, [](const Problem::Axis& axis) { return axis.dynamic >= 0; }))
    return std::nullopt;
  for (int axis = 0; axis < problem.rank(); ++axis)
    problem.axes[axis].divisibility = may_vary(problem, axis, knowledge) ? 1 : 0;
  if (std::ranges::none_of(problem.axes, &Problem::Axis::varies)) return std::nullopt;
  for (Problem::Operand& operand : problem.operands) {
    if (!operand.dynamic_strides.empty() || !generalize_strides(problem, knowledge, operand))
      return std::nullopt;
  }
  for (int axis = 0; axis < problem.rank() && knowledge != Knowledge::order; ++axis) {
    if (problem.axes[axis].varies()) problem.axes[axis].divisibility = divisibility_of(problem, axis);
  }
  return problem;
}

Problem typical_of(const Problem& symbolic) {
  Problem typical = symbolic;
  for (int axis = 0; axis < symbolic.rank(); ++axis) {
    Problem::Axis& own = typical.axes[axis];
    if (!own.varies()) continue;
    // It is no rounder than the extents that it stands for, unless that gains nothing more.
    own.multiple = typical.extents[axis] = typical_extent(symbolic, axis);
    if (!own.is_reduced() && divisibility_of(typical, axis) > own.divisibility)
      own.multiple = typical.extents[axis] += own.divisibility;
  }
  for (Problem::Operand& operand : typical.operands) restride(symbolic.extents, typical.extents, operand);
  typical.traffic = box_traffic(typical, typical.extents);
  return typical;
}

std::string remembered_choices(const Problem& typical, const std::function<std::string()>& search) {
  if (std::optional<std::string> known = immortal<LatestChoices>().find(typical)) return *std::move(known);
  std::string choices = search();
  immortal<LatestChoices>().insert(typical, choices);
  return choices;
}

bool has_aligned_rows(const Problem& problem) {
  return std::ranges::all_of(problem.operands, [&](const Problem::Operand& operand) {
    if (operand.order.empty() || operand.per_group) return true;
    Alignment alignment;
    bool is_in_row = true;
    for (const int axis : operand.order) {
      if (is_in_row && problem.extents[axis] <= short_extent) continue;
      alignment &= operand.strides[axis] * (std::exchange(is_in_row, false) ? problem.extents[axis] : 1);
    }
    return alignment.bytes() >= chunk_bytes;
  });
}

}  // namespace scalarjit
