#include "plan/common/access.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "plan/common/traffic.hpp"
#include "plan/common/varieties.hpp"

namespace scalarjit {
namespace {

/// A longer run is mostly gaps, and its words would crowd the registers.
constexpr int max_run_bytes = 256;

/// Where an operand's cells can start.
struct CellStarts {
  Alignment alignment;
  bool crossing = false;
};

CellStarts cell_starts(const Problem& problem, const Problem::Operand& operand, const Cells& cells) {
  CellStarts starts;
  starts.alignment &= operand.alignment;
  if (cells.peels()) starts.alignment &= cells.peel * operand.strides[0];
  int axis = 0;
  if (cells.wraps()) {
    // The operand's own row is the leading axes that it could merge.
    std::int64_t divisor = problem.axes[axis].divisor();
    std::int64_t row = problem.axes[axis++].multiple;
    while (axis < problem.rank() && problem.axes[axis - 1].dynamic < 0 &&
           operand.strides[axis] == operand.strides[0] * row) {
      divisor *= problem.axes[axis].divisor();
      row *= problem.axes[axis++].multiple;
    }
    const std::int64_t step = axis == problem.rank() ? cells.cell[0] : std::gcd(cells.cell[0], divisor);
    starts.crossing = step != cells.cell[0] && cells.breaks();
    starts.alignment &= step * operand.strides[0];
  }
  for (; axis < problem.rank(); ++axis) {
    if (cells.cell[axis] < problem.extents[axis])
      starts.alignment &= cells.cell[axis] * operand.stride_divisor(axis);
    if (cells.edge == Edge::overlaps && has(cells.ragged, axis))
      starts.alignment &= problem.extents[axis] * operand.stride_divisor(axis);
  }
  return starts;
}

/// Sets the widest words that suit the access's run. A store takes only words that lie within it.
void fit_words(Access& access, const Problem::Operand& operand, const Sizes& cell, Alignment alignment,
               bool may_stray) {
  std::int64_t lowest = operand.origin;
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    lowest += std::min<std::int64_t>(0, (access.run[axis] - 1) * operand.strides[axis]);
    if (access.run[axis] < cell[axis]) alignment &= operand.stride_divisor(axis);
  }
  alignment &= lowest;
  alignment &=
      may_stray ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(access.length))) : access.length;
  access.word = alignment.bytes();
  access.shifted = may_stray && divide_up(access.length, 4) + 2 < divide_up(access.length, access.word);
  if (access.shifted) access.word = 4;
}

Access choose_access(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                     const StagedRows* rows, bool may_load_more) {
  const Sizes& cell = cells.cell;
  const CellStarts starts = cell_starts(problem, operand, cells);
  // A tile checks no bounds outside shared memory, and leaves out the missing runs of a ragged cell.
  const bool is_masked = cells.edge == Edge::masked && rows == nullptr;
  const bool may_stray = !operand.writes && !is_masked && may_load_more;
  const auto may_join = [&](int axis) {
    if (operand.stride_varies(axis)) return false;
    if (is_masked) return !has(cells.ragged, axis);
    return rows == nullptr || !has(rows->across, axis);
  };
  const auto instructions = [&](const Access& access) {
    return product_of(cell) / product_of(access.run) * (access.words() + (access.shifted ? 1 : 0));
  };

  Access access{Sizes(cell.size(), 1), Sizes(cell.size(), 0), size_of(operand.dtype), false,
                starts.crossing,       operand.size};
  for (std::size_t axis = 0; axis < cell.size(); ++axis) {
    if (operand.strides[axis] == 0) access.run[axis] = cell[axis];
  }
  Access best = access;
  for (const int axis : operand.order) {
    if (cell[axis] == 1) continue;
    const std::int64_t stride = std::abs(operand.strides[axis]);
    const std::int64_t length = access.length + (cell[axis] - 1) * stride;
    if (!may_join(axis) || length > max_run_bytes || (operand.writes && stride != access.length)) break;
    access.run[axis] = cell[axis];
    access.steps[axis] = operand.strides[axis];
    access.length = static_cast<int>(length);
    fit_words(access, operand, cell, starts.alignment, may_stray);
    if (instructions(access) < instructions(best)) best = access;
  }
  return best;
}

/// With `may_load_more`, an input's words may cover more than its runs.
AccessPattern strided_pattern(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                              std::optional<StagedRows> rows, bool may_load_more) {
  // Staged, only a row's ends are prefetched. In place it is every run, which pays if most are beside a gap.
  const bool prefetches = !operand.reads && has_gaps(problem, operand) &&
                          (rows || solid_bytes(operand, problem.extents) <= 2 * sector_bytes);
  return {choose_access(problem, operand, cells, rows ? &*rows : nullptr, may_load_more), prefetches,
          std::move(rows)};
}

}  // namespace

AccessPattern pattern_for(const OrdinaryOperand& /*own*/, const Problem& problem,
                          const Problem::Operand& operand, const Cells& cells,
                          std::optional<StagedRows> rows) {
  return strided_pattern(problem, operand, cells, std::move(rows), true);
}

AccessPattern pattern_for(const InterleavedOperand& /*own*/, const Problem& problem,
                          const Problem::Operand& operand, const Cells& cells,
                          std::optional<StagedRows> rows) {
  return strided_pattern(problem, operand, cells, std::move(rows), false);
}

AccessPattern choose_pattern(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                             std::optional<StagedRows> rows) {
  return std::visit(
      [&](const auto& own) { return pattern_for(own, problem, operand, cells, std::move(rows)); },
      operand.variety);
}

Axes ragged_axes(const Problem& problem, const Sizes& cell) {
  Axes ragged;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (problem.axes[axis].divisor() % cell[axis] != 0) ragged.push_back(axis);
  }
  return ragged;
}

}  // namespace scalarjit
