#include <algorithm>
#include <bit>

#include "plan/groups.hpp"
#include "plan/reduction/plan.hpp"

namespace scalarjit {
namespace {

/// The thread group for a launch, whose groups may be far smaller than the plan allows for.
ThreadGroupShape thread_group_for(const ReductionPlan& plan, const Problem& problem, const Counts& counts,
                                  std::int64_t group_size) {
  ThreadGroupShape thread_group = plan.thread_group;
  if (plan.is_general) {
    const ThreadGroupShape general = ReductionPlan::general_thread_group(problem, counts, plan.members());
    thread_group.size = general.size;
    thread_group.parts = general.parts;
  } else if (thread_group.splits && problem.may_have_empty_groups) {
    // This grows with every extent, so no launch needs more scratch than the largest.
    const std::int64_t needed =
        divide_up(group_size, std::int64_t{thread_group.size} * plan.whole.unroll * plan.members());
    thread_group.parts = static_cast<int>(std::clamp<std::int64_t>(needed, 1, thread_group.parts));
  } else if (thread_group.parts == 1 && problem.may_have_empty_groups && !plan.has_fixed_thread_group()) {
    const std::int64_t rounds = plan.rounds(plan.count(problem, problem.extents).items);
    const std::int64_t needed =
        std::max(divide_up(counts.items, std::clamp<std::int64_t>(rounds, 1, plan.whole.unroll)),
                 divide_up(counts.remainders, plan.remainder.unroll));
    thread_group.size = static_cast<int>(
        std::bit_ceil(static_cast<unsigned>(std::min<std::int64_t>(needed, thread_group.size))));
  }
  return thread_group;
}

/// One pass over the fields of templates/reduction.cuh.
class ReductionLister {
 public:
  ReductionLister(const ReductionPlan& plan, NumberLister& lister)
      : plan_(plan), lister_(lister), problem_(lister.problem()) {
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      const bool is_reduced = problem_.axes[axis].is_reduced();
      const Number extent =
          plan.tiling && !is_reduced ? lister.fixed(plan.tiling->tile[axis]) : lister.extent(axis);
      extents_[axis] = extent.value;
      (is_reduced ? members_vary_ : groups_vary_) |= extent.varies;
    }
    counts_ = plan.count(problem_, {extents_.data(), problem_.axes.size()});
    thread_group_ = thread_group_for(plan, problem_, counts_, group_size_);
  }

  void put_cells() {
    const NumberType count = lister_.count_type();
    // The last axis of each kind takes what the others leave of a number, so nothing is divided by its
    // extent.
    std::array<int, 2> last{};
    for (const int axis : plan_.cells.lane_order) last[problem_.axes[axis].is_reduced() ? 1 : 0] = axis;
    lister_.put_each({}, "cells", lister_.divisor_type(), [&](int axis) {
      const bool is_reduced = problem_.axes[axis].is_reduced();
      if (axis == last[is_reduced ? 1 : 0]) return NumberLister::literal(1);
      const bool varies = plan_.tiling && !is_reduced ? groups_vary_ : lister_.extent(axis).varies;
      return Number{std::max<std::int64_t>(1, plan_.cells_along(axis, extents_[axis])), varies};
    });
    lister_.put({}, "packs", count, {counts_.packs, groups_vary_});
    // A kernel that knows these has no code for other sizes, which is worth another compile only for some.
    const bool knows_size = plan_.has_fixed_thread_group();
    const bool is_full = knows_size && plan_.blocks > 0 &&
                         counts_.items == std::int64_t{thread_group_.size} * plan_.whole.unroll;
    lister_.put({}, "items", count, {counts_.items, members_vary_ && !is_full});
    lister_.put({}, "group_size", NumberType::i64, of_members(group_size_));
    lister_.put({}, "rank_bits", NumberType::u32,
                {std::countr_zero(static_cast<unsigned>(thread_group_.size)), members_vary_ && !knows_size});
    if (plan_.ragged_axis >= 0) {
      lister_.put({}, "row", count, of_members(extents_[plan_.ragged_axis]));
      lister_.put({}, "row_remainders", lister_.divisor_type(),
                  of_members(std::max<std::int64_t>(1, counts_.row_remainders)));
      lister_.put({}, "remainders", count, of_members(counts_.remainders));
    }
    if (const int axis = plan_.overlap_axis; axis >= 0)
      lister_.put({}, "last_start", count, lister_.fixed(extents_[axis] - plan_.groups[axis]));
  }

  void put_positions() {
    Number step = NumberLister::literal(1);
    lister_.put_each({}, "positions", lister_.count_type(), [&](int axis) {
      if (!problem_.axes[axis].is_reduced()) return NumberLister::literal(0);
      const Number stride = of_members(
          index_stride(problem_, group_index, problem_.axes[axis].caller_axis, lister_.caller_extents()));
      if (plan_.cells.cell[axis] > 1) step = stride;
      return stride;
    });
    lister_.put({}, "position_step", lister_.count_type(), step);
  }

  Grid put_blocks() {
    const std::int64_t batches = divide_up(counts_.packs, plan_.cells.threads / thread_group_.size);
    if (plan_.tiling) {
      const Grid grid{lister_.put_tiles(*plan_.tiling, plan_.cells.lane_order), plan_.tiling->shared_bytes};
      lister_.put_extents(plan_.tiling->partial);
      return grid;
    }
    if (plan_.blocks > 0) {
      lister_.put({}, "copies", lister_.count_type(), lister_.fixed(plan_.partial_sums()));
      lister_.put({}, "pitch", NumberType::u64, lister_.fixed(partial_sum_pitch(group_size_)));
      return {plan_.blocks};
    }
    Grid grid{batches * thread_group_.parts};
    if (plan_.whole.keep == Residence::in_shared) grid.shared_bytes = plan_.shared_bytes(problem_);
    if (!thread_group_.splits) return grid;

    int state_bytes = 0;
    for (const Pass& pass : problem_.expression->passes)
      state_bytes = std::max(state_bytes, pass.most_state_bytes);
    const std::int64_t pass_bytes =
        round_up(counts_.packs * thread_group_.parts * plan_.group_count() * state_bytes, scratch_alignment);
    const Step step = lister_.step();
    const bool varies = groups_vary_ || members_vary_;
    lister_.put({}, "parts", NumberType::u32, of_members(thread_group_.parts));
    lister_.put({}, "batches", NumberType::divisor32, {batches, varies});
    lister_.put({}, "step", NumberType::u32, {step.number, true});
    lister_.put({}, "scratch", NumberType::u64, {std::bit_cast<std::int64_t>(step.scratch), true});
    lister_.put({}, "pass_bytes", NumberType::u64, {pass_bytes, varies});
    if (step.number == reducing_passes(problem_) && !finishes_all(problem_)) grid.blocks = batches;
    grid.steps = reducing_passes(problem_) + 1;
    grid.scratch_bytes = pass_bytes * reducing_passes(problem_);
    return grid;
  }

 private:
  [[nodiscard]] Number of_members(std::int64_t value) const { return {value, members_vary_}; }

  const ReductionPlan& plan_;
  NumberLister& lister_;
  const Problem& problem_;
  std::array<std::int64_t, max_rank> extents_{};
  bool groups_vary_ = lister_.fixed(0).varies;
  bool members_vary_ = lister_.fixed(0).varies;
  std::int64_t group_size_ = group_size(problem_.reduced_axes, lister_.caller_extents());
  Counts counts_;
  ThreadGroupShape thread_group_;
};

}  // namespace

Grid ReductionPlan::list_numbers(NumberLister& lister) const {
  ReductionLister own(*this, lister);
  own.put_cells();
  if (lister.problem().expression->finds_positions) own.put_positions();
  const Grid grid = own.put_blocks();
  lister.put_operands(cells, tiling ? &*tiling : nullptr);
  return grid;
}

}  // namespace scalarjit
