#include <algorithm>
#include <bit>
#include <numeric>

#include "plan/scan/plan.hpp"

namespace scalarjit {

Grid ScanPlan::list_numbers(NumberLister& lister) const {
  const Problem& problem = lister.problem();
  std::array<std::int64_t, max_rank> extents{};
  bool groups_vary = lister.fixed(0).varies;
  bool members_vary = groups_vary;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    extents[axis] = lister.extent(axis).value;
    (problem.axes[axis].is_reduced() ? members_vary : groups_vary) |= lister.extent(axis).varies;
  }
  const ScanCounts counts = counts_for(problem, {extents.data(), problem.axes.size()});

  // The last axis of each kind takes what the others leave of a number, so nothing is divided by its extent.
  std::array<int, 2> last{};
  for (const int axis : cells.lane_order) last[problem.axes[axis].is_reduced() ? 1 : 0] = axis;
  lister.put_each({}, "cells", lister.divisor_type(), [&](int axis) {
    if (axis == last[problem.axes[axis].is_reduced() ? 1 : 0]) return NumberLister::literal(1);
    return Number{std::max<std::int64_t>(covering_cells(problem, axis, extents[axis]), 1),
                  lister.extent(axis).varies};
  });
  lister.put({}, "packs", lister.count_type(), {counts.packs, groups_vary});
  lister.put({}, "items", lister.count_type(), {counts.items, members_vary});
  lister.put({}, "rank_bits", NumberType::u32,
             {std::countr_zero(static_cast<unsigned>(counts.size)), members_vary});
  if (ragged_axis >= 0) lister.put({}, "row", lister.count_type(), lister.extent(ragged_axis));
  if (chunk.looks_ahead)
    lister.put({}, "ahead", lister.count_type(),
               {parts_ahead(problem, counts) * chunk.cells(), groups_vary || members_vary});

  Grid grid{counts.batches * counts.parts};
  if (chunk.looks_back) {
    const Step step = lister.step();
    const bool varies = groups_vary || members_vary;
    lister.put({}, "parts", NumberType::u32, {counts.parts, members_vary});
    lister.put({}, "batches", NumberType::divisor32, {std::max<std::int64_t>(counts.batches, 1), varies});
    lister.put({}, "step", NumberType::u32, {step.number, true});
    lister.put({}, "scratch", NumberType::u64, {std::bit_cast<std::int64_t>(step.scratch), true});
    lister.put({}, "boxes", NumberType::u64, {counts.mailboxes, varies});
    if (step.number == 0) grid.blocks = divide_up(counts.mailboxes, cells.threads);
    grid.steps = 2;
    // Each word of a state has a flag of its size.
    const int box_bytes = 2 * group_count() * std::accumulate(state_bytes.begin(), state_bytes.end(), 0);
    grid.scratch_bytes = round_up(counts.mailboxes * box_bytes, scratch_alignment);
  }
  lister.put_operands(cells);
  return grid;
}

}  // namespace scalarjit
