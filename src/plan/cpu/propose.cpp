#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "analysis/widening.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "plan/common/passes.hpp"
#include "plan/cpu/plan.hpp"
#include "plan/lookups/tallies.hpp"

namespace scalarjit {
namespace {

constexpr int vector_lanes = 8;
constexpr int cache_line_bytes = 64;
/// Below this extent, a loop's own cost shows beside its elements'.
constexpr int short_loop = 16;

/// Where several elements may write one place, their order must not depend on the threads.
bool must_run_in_order(const Expression& expression) {
  return std::ranges::any_of(expression.kinds,
                             [](OperandKind kind) { return is_written(kind) && !is_ordinary(kind); });
}

/// Whether it writes no table but private ones, which give the same in whatever order they are merged.
bool merges_in_any_order(const Problem& problem, std::uint32_t private_tables) {
  const auto rounds = [&](const Problem::TableLayout& table) {
    return has_bit(private_tables, table.slot) && !is_integer(table.dtype) &&
           problem.expression->lookups.tallies.at(table.slot) == analysis::Tally::sum;
  };
  return written_tables(problem.expression->program) == private_tables &&
         std::ranges::none_of(problem.tables, rounds);
}

/// The ordinary operands that are too large to stay in a cache however they are walked.
std::vector<const Problem::Operand*> streamed_operands(const Problem& problem) {
  constexpr double least_share = 1.0 / 16;
  std::vector<const Problem::Operand*> streamed;
  for (const Problem::Operand& operand : problem.operands) {
    if (!operand.is<IndexedOperand>() &&
        operand.bytes >= least_share * static_cast<double>(problem.count() * operand.size))
      streamed.push_back(&operand);
  }
  return streamed;
}

/// The axis along which an operand has the rest of the cache lines that a strip touches, or -1 if it uses
/// them whole.
int axis_within_lines(const Problem& problem, const Problem::Operand& operand) {
  const std::int64_t step = std::abs(operand.strides[0]);
  const auto found = std::ranges::find_if(operand.order, [](int axis) { return axis != 0; });
  if (found == operand.order.end() || step == 0) return -1;
  const std::int64_t next = std::abs(operand.strides[*found]);
  return next < step || (step * problem.extents[0] < cache_line_bytes && next < cache_line_bytes) ? *found
                                                                                                  : -1;
}

/// A row's coordinates are read apart from the strip, so they cannot come through a buffer.
bool gives_coordinates(const Problem& problem, const Problem::Operand& operand) {
  return std::ranges::any_of(problem.expression->lookups.all, [&](const Lookup& lookup) {
    return has_bit(lookup.inputs.operands, operand.slot);
  });
}

bool may_transpose(const LoopPlan& plan, const Problem& problem, const Problem::Operand& operand) {
  constexpr int vector_bytes = 16;
  constexpr std::size_t most_buffers = 4;
  return !operand.writes && operand.size < vector_bytes &&
         std::abs(operand.strides[plan.across]) == operand.size &&
         !has(operand.dynamic_strides, plan.across) && plan.transposed.size() < most_buffers &&
         std::min(problem.extents[0], problem.extents[plan.across]) >=
             std::max(vector_bytes / operand.size, 5) &&
         !gives_coordinates(problem, operand);
}

/// Tiles follow each other along the axis on which some operand's next one is nearest.
void order_by_nearness(LoopPlan& plan, const std::vector<const Problem::Operand*>& streamed) {
  std::ranges::stable_sort(plan.order, {}, [&](int axis) {
    std::int64_t nearest = std::numeric_limits<std::int64_t>::max();
    for (const Problem::Operand* operand : streamed) {
      if (operand->strides[axis] != 0)
        nearest = std::min(nearest, std::abs(operand->strides[axis]) * plan.tile[axis]);
    }
    return nearest;
  });
}

void choose_tiles(LoopPlan& plan, const Problem& problem) {
  constexpr std::int64_t long_strip = LoopPlan::block_elements / 4;
  // A side has a few lines of each operand, and the whole tile fits in L2.
  constexpr std::int64_t side = 128;
  constexpr std::int64_t gathered_side = 32;

  const std::vector<const Problem::Operand*> streamed = streamed_operands(problem);
  plan.across = 1;
  plan.tile[0] = long_strip;
  Axes wanted;
  for (const Problem::Operand* operand : streamed) {
    const int axis = axis_within_lines(problem, *operand);
    if (axis > 0 && !has(wanted, axis)) wanted.push_back(axis);
  }
  if (wanted.empty() || plan.is_plain) {
    if (problem.rank() > 1) plan.tile[1] = std::max<std::int64_t>(long_strip / problem.extents[0], 1);
    return;
  }

  plan.across = wanted[0];
  bool gathers = wanted.size() > 1;
  for (const Problem::Operand* operand : streamed) {
    if (axis_within_lines(problem, *operand) != plan.across) continue;
    if (may_transpose(plan, problem, *operand)) {
      plan.transposed.push_back(operand->slot);
    } else {
      gathers |= std::abs(operand->strides[0]) >= cache_line_bytes && problem.extents[0] > short_loop;
    }
  }
  plan.tile[0] = plan.tile[plan.across] = gathers ? gathered_side : side;
  if (plan.transposed.empty() && !gathers) {
    // One side is short, so the other can be long.
    plan.tile[0] = std::max(side, side * side / 4 / problem.extents[plan.across]);
    plan.tile[plan.across] = std::max(side, side * side / 4 / problem.extents[0]);
  }
  order_by_nearness(plan, streamed);
}

/// Strips run along the fastest axis, unless it is short and the fastest of the other kind is not.
int inner_axis_of_groups(const Problem& problem, const Axes& order) {
  const auto first_of = [&](bool is_reduced) {
    const auto found =
        std::ranges::find(order, is_reduced, [&](int axis) { return problem.axes[axis].is_reduced(); });
    return found == order.end() ? order[0] : *found;
  };
  if (problem.batch_invariant) return first_of(true);
  const bool is_reduced = problem.axes[0].is_reduced();
  const int other = first_of(!is_reduced);
  const bool is_short = problem.extents[0] < (is_reduced ? short_loop : vector_lanes);
  return is_short && problem.extents[other] >= short_loop ? other : first_of(is_reduced);
}

void choose_groups(LoopPlan& plan, const Problem& problem) {
  // A strip of groups should be long for DRAM's sake, and its terms and states should fit in L1.
  constexpr std::int64_t strip = 512;
  constexpr std::int64_t strip_of_large_states = 64;
  constexpr int large_states = 256;
  // With this many blocks, the threads of most machines stay busy.
  constexpr std::int64_t enough_blocks = 64;

  if (problem.batch_invariant || problem.scans) {
    // The members' order is then the caller's, whatever the layout.
    std::ranges::stable_sort(plan.order, {}, [&](int axis) {
      return problem.axes[axis].is_reduced() ? -problem.axes[axis].caller_axis : 1;
    });
  }
  plan.inner = inner_axis_of_groups(problem, plan.order);
  const bool has_large_states = plan.lanes_are_groups(problem) && most_state_bytes(problem) > large_states;
  plan.tile[plan.inner] = has_large_states ? strip_of_large_states : strip;

  std::int64_t tiles = 1;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (!problem.axes[axis].is_reduced()) tiles *= divide_up(problem.extents[axis], plan.tile[axis]);
  }
  // Another block could still be reading the old value of an output with one value a group.
  const bool may_split = !problem.batch_invariant && !must_run_in_order(*problem.expression) &&
                         (!finishes_all(problem) || problem.update != InPlaceUpdate::possible);
  if (may_split && problem.count() / tiles >= 2 * LoopPlan::block_elements)
    plan.most_parts = static_cast<int>(std::max<std::int64_t>(enough_blocks / tiles, 1));
}

void choose_widened(LoopPlan& plan, const Problem& problem) {
  if (plan.strip_length(problem) > 0) return;
  for (const Problem::Operand& operand : problem.operands) {
    const bool has_memory_alone = operand.per_group && (operand.writes || problem.may_have_empty_groups);
    if (operand.is<IndexedOperand>() || operand.dtype != DType::f16 || has_memory_alone ||
        has(plan.transposed, operand.slot))
      continue;
    if ((plan.is_plain || operand.strides[plan.inner] == operand.size) &&
        !gives_coordinates(problem, operand) &&
        analysis::may_widen(problem.expression->program, operand.slot))
      plan.widened.push_back(operand.slot);
  }
}

void fit_strips_to_buffers(LoopPlan& plan, const Problem& problem) {
  // The buffers of several operands stay in L1.
  constexpr std::int64_t buffered_strip = 512;
  const auto repeats = [&](const Problem::Operand& operand) {
    return plan.follows_ramp(problem, operand) && operand.lookup()->ramp->divisor > 1;
  };
  const bool has_buffers = !plan.widened.empty() || std::ranges::any_of(problem.operands, repeats);
  if (!has_buffers || plan.tile[plan.inner] <= buffered_strip) return;
  plan.tile[plan.inner] = buffered_strip;
  // Rows that no longer fit in a tile are still walked from end to end.
  if (plan.across == 1 && problem.rank() > 1 && problem.extents[0] > buffered_strip) plan.tile[1] = 1;
}

LoopPlan plan_loops(const Problem& problem, bool is_plain) {
  constexpr int any_threads = 1024;
  const Sizes ones(problem.rank(), 1);
  LoopPlan plan{.cells = {}, .is_plain = is_plain, .tile = ones, .order = Axes(problem.rank())};
  std::iota(plan.order.begin(), plan.order.end(), 0);
  (problem.reduces ? choose_groups : choose_tiles)(plan, problem);
  choose_widened(plan, problem);
  fit_strips_to_buffers(plan, problem);

  plan.cells.private_tables = is_plain ? 0 : tables_to_keep_private(problem);
  plan.cells.threads = merges_in_any_order(problem, plan.cells.private_tables) ? any_threads : 1;
  plan.cells.cell = ones;
  if (!is_plain) plan.cells.cell[plan.inner] = vector_lanes;
  plan.cells.patterns.resize(problem.operands.size());
  for (AccessPattern& pattern : plan.cells.patterns) pattern.access = {.run = ones, .steps = ones};
  return plan;
}

}  // namespace

int most_state_bytes(const Problem& problem) {
  return std::ranges::max(problem.expression->passes, {}, &Pass::most_state_bytes).most_state_bytes;
}

int LoopPlan::strip_length(const Problem& problem) const {
  const bool is_known = !is_plain && problem.axes[inner].dynamic < 0 && problem.extents[inner] <= short_loop;
  return is_known ? static_cast<int>(problem.extents[inner]) : 0;
}

bool LoopPlan::follows_ramp(const Problem& problem, const Problem::Operand& operand) const {
  constexpr int largest_divisor = 256;
  const IndexedOperand* const lookup = operand.lookup();
  return lookup != nullptr && lookup->ramp && may_hold_rows(problem) &&
         !is_written(problem.expression->kinds[operand.slot]) && lookup->ramp->stretch >= short_loop &&
         lookup->ramp->divisor <= largest_divisor && problem.extents[0] > short_loop;
}

Shortlist<LoopPlan> LoopPlan::propose(const Request& request) {
  return {{plan_loops(request.problem, request.form == Form::plain), 1}};
}

Choices LoopPlan::choices(const Problem& problem) const {
  return Choices(problem.rank())
      .add_box("tile", tile)
      .add_axes("order", order)
      .add("parts", most_parts > 1 ? most_parts : 0);
}

LoopPlan LoopPlan::from(const Problem& /*problem*/, const Choices& /*choices*/) {
  fail(ErrorCode::invalid_argument, "the CPU's plan follows from its problem, and cannot be chosen");
}

std::string LoopPlan::reason(const Problem& problem) const {
  if (cells.threads == 1) return "the text scatters, so one thread takes the elements in a fixed order";
  if (most_parts > 1) return "the groups are few and long, so each is split in a fixed order";
  if (problem.reduces)
    return lanes_are_groups(problem) ? "a vector holds several groups"
                                     : "a vector holds members of one group";
  return transposed.empty() ? "every operand is walked where it lies"
                            : "operands disagree on the fastest axis, so tiles are turned in the cache";
}

}  // namespace scalarjit
