#include "plan/reduction/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "plan/common/traffic.hpp"
#include "plan/reduction/tiles.hpp"

namespace scalarjit {
namespace {

/// More cells at a time would only crowd the registers.
constexpr int max_unroll = 16;
/// What the compiler may take for merging states, which is static shared memory.
constexpr std::int64_t max_merging_bytes = usual_shared_bytes;
constexpr std::int64_t max_parts = 1 << 16;

bool is_power_of_two(int value) { return value > 0 && std::has_single_bit(static_cast<unsigned>(value)); }

/// In the last step, one block would store a group's new value while the others have yet to read the old.
bool may_split(const Problem& problem) {
  return !finishes_all(problem) || problem.update != InPlaceUpdate::possible;
}

bool is_legal(const Problem& problem, const ReductionPlan& plan, const Counts& counts) {
  const ThreadGroupShape& thread_group = plan.thread_group;
  const LoopShape& loop = plan.whole;
  const int threads = plan.cells.threads;
  if (!is_power_of_two(threads) || !is_power_of_two(thread_group.width) ||
      !is_power_of_two(thread_group.size) || thread_group.width > threads / thread_group.size ||
      thread_group.parts < 1 || thread_group.parts > max_parts || loop.unroll < 1 ||
      loop.unroll > max_unroll) {
    return false;
  }
  if (loop.keep == Residence::in_registers ? plan.rounds(counts.items) > loop.unroll
                                           : !is_power_of_two(loop.unroll))
    return false;
  if (thread_group.splits) return loop.keep == Residence::in_memory && !plan.tiling && may_split(problem);
  if (plan.tiling)
    return thread_group.parts == 1 && loop.keep != Residence::in_shared && !problem.may_have_empty_groups;
  return thread_group.parts == 1 ||
         (is_power_of_two(thread_group.parts) && thread_group.parts <= problem.machine.cluster_blocks &&
          thread_group.width * thread_group.size == threads);
}

/// A thread keeps its partial sums in registers, so it must meet the same members of every group that it
/// takes.
bool can_keep_partial_sums(const Problem& problem, const ReductionPlan& plan) {
  return plan.whole.keep == Residence::in_registers && plan.remainder.keep == Residence::in_registers &&
         plan.group_count() == 1 && plan.thread_group.parts == 1 && !plan.tiling &&
         (plan.anchor < 0 || plan.order(problem, false).size() <= 1) && plan.resident(problem) > 0 &&
         plan.registers(problem) * plan.cells.threads <= problem.machine.registers;
}

/// Whole waves of blocks, each of which takes enough packs to make up for storing its sums.
std::int64_t blocks_for_partial_sums(const Problem& problem, const ReductionPlan& plan,
                                     const Counts& counts) {
  constexpr std::int64_t least_packs = 4;
  constexpr std::int64_t most_packs = 512;  // A longer sum would lose too many digits.
  const std::int64_t thread_groups = plan.cells.threads / plan.thread_group.size;
  const std::int64_t batches = divide_up(counts.packs, thread_groups);
  const std::int64_t wave =
      plan.resident(problem) * static_cast<std::int64_t>(problem.machine.multiprocessors);
  const std::int64_t blocks =
      std::min(divide_up(batches, least_packs), round_up(divide_up(batches, most_packs), wave));
  // Rows that lie a multiple of this apart are peeled alike.
  const std::int64_t period =
      plan.anchor < 0 ? 1 : divide_up(plan.peeled_bytes / problem.operands[plan.anchor].size, thread_groups);
  return std::max(blocks / period, std::int64_t{1}) * period;
}

}  // namespace

std::optional<ReductionPlan> ReductionPlan::with(const Problem& problem, CellGrouping grouping, int threads,
                                                 ThreadGroupShape thread_group, LoopShape loop,
                                                 std::optional<Tiling> tiling) {
  ReductionPlan plan{std::move(grouping), thread_group, loop, {}, std::move(tiling)};
  plan.cells.threads = threads;
  const Counts counts = plan.count(problem, problem.extents, true);
  if (!is_legal(problem, plan, counts)) return {};

  // A few remainders are loaded at the start, so that no pass waits for them.
  const std::int64_t rounds = plan.rounds(counts.remainders);
  const int most = plan.group_count() > 1 ? 2 : 4;
  plan.remainder =
      rounds <= most && !thread_group.splits
          ? LoopShape{static_cast<int>(std::bit_ceil(static_cast<unsigned>(rounds))), Residence::in_registers}
          : LoopShape{rounds == 1 ? 1 : 2};
  if (plan.tiling) {
    lay_out_shared_memory(problem, plan.cells, plan.first_warp(problem), *plan.tiling);
    plan.tiling->through_l1 = leaves_room_for_l1(problem, threads, *plan.tiling);
  }
  if (problem.has_partial_sums()) {
    if (!can_keep_partial_sums(problem, plan)) return {};
    plan.blocks = blocks_for_partial_sums(problem, plan, counts);
  }
  const std::int64_t merging = plan.merging_bytes(problem, true);
  if (merging > max_merging_bytes ||
      merging + plan.shared_bytes(problem) > problem.machine.block_shared_bytes)
    return {};
  return plan;
}

ThreadGroupShape ReductionPlan::general_thread_group(const Problem& problem, const Counts& counts,
                                                     int members) {
  // Four cells are loaded at a time. Past 32 times that, one block would be too slow for a lone group.
  constexpr std::int64_t threads_per_group = 128;
  constexpr std::int64_t part_items = threads_per_group * 4 * 32;
  const std::int64_t items = counts.items + divide_up(counts.remainders, members);
  ThreadGroupShape thread_group;
  thread_group.size = static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::min(threads_per_group, divide_up(items, 4)))));
  thread_group.splits = items > part_items && may_split(problem);
  if (thread_group.splits)
    thread_group.parts = static_cast<int>(std::min<std::int64_t>(divide_up(2 * items, part_items), 2048));
  return thread_group;
}

std::vector<int> ReductionPlan::stash(const Problem& problem) const {
  std::vector<int> offsets = {0};
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    const bool is_stashed = whole.keep == Residence::in_shared && roles[k] == LoadTime::early &&
                            std::popcount(readers_of(problem, operand)) > 1;
    const auto bytes = static_cast<int>(round_up(product_of(cells.cell) * operand.size, 4));
    offsets.push_back(offsets.back() + (is_stashed ? bytes : 0));
  }
  return offsets;
}

double ReductionPlan::registers(const Problem& problem) const {
  constexpr double spare = 20;
  double held = 0;
  double passing = 0;
  double addresses = 0;
  int width = 1;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    const Access& access = cells.patterns[k].access;
    const double words = real(product_of(operand.per_group ? groups : cells.cell) / product_of(access.run)) *
                         access.words() * std::max(1, access.word / 4);
    if (operand.is_partial_sum) {
      held += real(members() * whole.unroll + (ragged_axis >= 0 ? remainder.unroll : 0)) * operand.size / 4;
      continue;
    }
    if (operand.reads) width = std::max(width, operand.size / 4);
    if (!operand.per_group) addresses += real(product_of(cells.cell) / product_of(access.run)) * whole.unroll;
    if (roles[k] == LoadTime::early) {
      held += words * whole.unroll + (ragged_axis >= 0 ? remainder.unroll * group_count() : 0);
    } else if (operand.reads) {
      passing += words / (operand.per_group ? 1 : 2);
    }
  }
  int state_bytes = 0;
  for (const Pass& pass : problem.expression->passes) state_bytes = std::max(state_bytes, pass.state_bytes);
  // The compiler widens much of a cell at once, and works out many addresses before it loads from any.
  const double widened = std::clamp(real(product_of(cells.cell)) - 8, 0.0, 32.0) / 2;
  return spare + held + passing + widened + std::clamp(addresses - 8, 0.0, 24.0) * 0.75 +
         real(group_count()) * width * (state_bytes / 4.0 + reducing_passes(problem)) + 8 * (width - 1);
}

int ReductionPlan::resident(const Problem& problem) const {
  constexpr double most_registers = 255;
  const double needed = std::max(40.0, std::ceil(registers(problem) / 8) * 8);
  return needed > most_registers
             ? 0
             : static_cast<int>(resident_blocks(problem.machine, cells.threads, needed, 0));
}

std::int64_t ReductionPlan::shared_bytes(const Problem& problem) const {
  if (tiling) return tiling->shared_bytes;
  if (whole.keep != Residence::in_shared) return 0;
  return rounds(count(problem, problem.extents).items) * stash(problem).back() * cells.threads;
}

std::int64_t ReductionPlan::merging_bytes(const Problem& problem, bool at_most) const {
  constexpr std::int64_t most_exchanged_bytes = 8192;  // As in templates/thread_group.cuh.
  const std::int64_t slots = may_span_warps() ? cells.threads / thread_group.lanes_in_warp() : 0;
  std::int64_t bytes = 0;
  for (const Pass& pass : problem.expression->passes) {
    const std::int64_t state = at_most ? pass.most_state_bytes : pass.state_bytes;
    bytes += std::clamp(most_exchanged_bytes, slots * state, slots * state * group_count());
    if (thread_group.cluster() > 1) bytes += state * group_count() * thread_group.parts * thread_group.width;
  }
  return bytes;
}

Choices ReductionPlan::choices(const Problem& problem) const {
  return Choices(problem.rank())
      .add_box("tile", tiling ? tiling->tile : Sizes())
      .add_box("cell", cells.cell)
      .add_staged(problem, cells)
      .add("peel", anchor >= 0 ? 1 : 0)
      .add_axes("order", cells.lane_order)
      .add("general", is_general ? 1 : 0)
      .add("width", thread_group.width)
      .add("threads_per_group", thread_group.size)
      .add(thread_group.splits ? "split" : "cluster", thread_group.parts > 1 ? thread_group.parts : 0)
      .add(whole.keep == Residence::in_registers ? "hold"
           : whole.keep == Residence::in_shared  ? "stash"
                                                 : "stream",
           whole.unroll)
      .add("threads", cells.threads);
}

ReductionPlan ReductionPlan::from(const Problem& problem, const Choices& choices) {
  const auto small = [&](std::string_view key) {
    choices.require(choices.number(key) <= max_parts, key);
    return static_cast<int>(choices.number(key));
  };
  const Sizes cell = choices.box("cell");
  const Sizes tile = choices.box("tile");
  const Axes order = choices.axes("order");
  choices.require(!cell.empty() && std::ranges::max(cell) <= max_cell_elements, "cell");
  choices.require(std::ssize(order) == problem.rank(), "order");

  std::optional<Tiling> tiling;
  std::vector<std::optional<StagedRows>> rows;
  if (!tile.empty()) {
    for (int axis = 0; axis < problem.rank(); ++axis) {
      const bool is_whole = tile[axis] == problem.extents[axis];
      choices.require(is_whole || (!problem.axes[axis].is_reduced() && tile[axis] < problem.extents[axis] &&
                                   tile[axis] % cell[axis] == 0),
                      "tile");
    }
    tiling = tiling_of_groups(problem, tile);
    rows = rows_of_staged(problem, *tiling, choices.staged(problem));
  }
  const std::optional<CellGrouping> grouping =
      CellGrouping::of(problem, cell, order, choices.number("peel") != 0, rows);
  choices.require(grouping.has_value(), "cell");

  const ThreadGroupShape thread_group{small("width"), small("threads_per_group"),
                                      std::max({small("split"), small("cluster"), 1}), small("split") > 0};
  const LoopShape loop{small("hold") + small("stash") + small("stream"),
                       small("hold") > 0    ? Residence::in_registers
                       : small("stash") > 0 ? Residence::in_shared
                                            : Residence::in_memory};
  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  std::optional<ReductionPlan> plan =
      with(problem, *grouping, small("threads"), thread_group, loop, std::move(tiling));
  choices.require(plan.has_value(), "thread group");
  if (choices.number("general") != 0) plan->make_general();
  return *std::move(plan);
  // NOLINTEND(bugprone-unchecked-optional-access)
}

void ReductionPlan::make_general() {
  is_general = true;
  remainder = {2};
}

}  // namespace scalarjit
