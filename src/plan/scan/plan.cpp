#include "plan/scan/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "ir/builtins.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// A thread group of the general plan takes this many chunks in turn. With more it would be too slow alone.
constexpr std::int64_t most_general_chunks = 16;

/// The axis along which a group's members follow each other, or -1 if each group has one.
int fastest_scanned_axis(const Problem& problem, const CellGrouping& grouping) {
  const Axes scanned = grouping.order(problem, true);
  return scanned.empty() ? -1 : scanned[0];
}

/// The most that the compiler takes of shared memory, as in templates/thread_group.cuh.
std::int64_t exchanged_bytes(const ScanPlan& plan) {
  constexpr std::int64_t most_at_once = 8192;
  const std::int64_t slots = plan.may_span_warps() ? plan.cells.threads / plan.chunk.lanes_in_warp() : 0;
  std::int64_t bytes = 0;
  for (const int state : plan.state_bytes)
    bytes += std::clamp(most_at_once, slots * state, slots * state * plan.group_count());
  return bytes;
}

std::vector<int> scan_state_bytes(const Problem& problem) {
  const ir::Program& program = problem.expression->program;
  std::vector<int> all;
  for (const Pass& pass : problem.expression->passes) {
    int bytes = 0;
    for (const ir::Id id : pass.reductions) {
      // A state holds as many values of the result's type as it would floats.
      const ir::Reducer& reducer = *ir::find_reducer(program[id].name);
      const std::optional<DType> type = program[id].type;
      const int own = type ? reducer.state_bytes / 4 * size_of(*type) : reducer.most_state_bytes;
      bytes += pass.reductions.size() > 1 ? static_cast<int>(round_up(own, 16)) : own;
    }
    if (bytes > 0) all.push_back(bytes);
  }
  return all;
}

}  // namespace

std::optional<ScanPlan> ScanPlan::with(const Problem& problem, CellGrouping grouping, int threads,
                                       ChunkShape chunk) {
  const auto is_power_of_two = [](int value) { return std::has_single_bit(static_cast<unsigned>(value)); };
  // A cell's members must follow each other.
  const int fastest = fastest_scanned_axis(problem, grouping);
  if (grouping.members() != (fastest < 0 ? 1 : grouping.cells.cell[fastest]) || !is_power_of_two(threads) ||
      !is_power_of_two(chunk.width) || !is_power_of_two(chunk.size) || chunk.width > threads / chunk.size ||
      chunk.unroll < 1 || chunk.unroll > ChunkShape::max_unroll || (chunk.looks_back && chunk.size < 2)) {
    return {};
  }
  ScanPlan plan{std::move(grouping), chunk, false, scan_state_bytes(problem)};
  plan.cells.threads = threads;
  if (exchanged_bytes(plan) > usual_shared_bytes) return {};
  if (chunk.looks_ahead &&
      (!chunk.looks_back || plan.parts_ahead(problem, plan.counts_for(problem, problem.extents)) == 0))
    return {};
  return plan;
}

ScanPlan ScanPlan::general(const Problem& problem) {
  constexpr int threads = 256;
  constexpr int unroll = 4;
  const Axes order = *promising_orders(problem).begin();
  const Sizes cell = problem.batch_invariant ? invariant_cell(problem, order) : Sizes(problem.rank(), 1);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): such a cell suits every problem.
  ScanPlan plan{*CellGrouping::of(problem, cell, order, false),
                {1, threads, unroll, true},
                true,
                scan_state_bytes(problem)};
  plan.cells.threads = threads;
  plan.chunk.looks_back = plan.counts_for(problem, problem.extents).parts > 1;
  return plan;
}

std::int64_t ScanPlan::covering_cells(const Problem& problem, int axis, std::int64_t extent) const {
  const int skew = axis == ragged_axis && anchor >= 0 ? peeled_bytes / problem.operands[anchor].size - 1 : 0;
  return extent == 0 ? 0 : divide_up(extent + skew, cells.cell[axis]);
}

ScanCounts ScanPlan::counts_for(const Problem& problem, Span<std::int64_t> extents) const {
  ScanCounts counts;
  for (int axis = 0; axis < problem.rank(); ++axis)
    (problem.axes[axis].is_reduced() ? counts.items : counts.packs) *=
        covering_cells(problem, axis, extents[axis]);
  const std::int64_t needed = std::min<std::int64_t>(divide_up(counts.items, chunk.unroll), chunk.size);
  counts.size = static_cast<int>(std::bit_ceil(static_cast<unsigned>(needed)));
  counts.chunks = divide_up(counts.items, std::int64_t{counts.size} * chunk.unroll);
  if (chunk.looks_back && counts.chunks > (is_general ? most_general_chunks : 1)) {
    counts.parts = counts.chunks;
    counts.mailboxes = counts.packs * (counts.parts + counts.parts / (counts.size - 1));
  }
  counts.batches = counts.items == 0 ? 0 : divide_up(counts.packs, cells.threads / counts.size);
  return counts;
}

std::int64_t ScanPlan::parts_ahead(const Problem& problem, const ScanCounts& counts) const {
  // About what DRAM delivers while a load waits for it. Much more would leave L2 before it is used.
  constexpr std::int64_t bytes_ahead = 4 << 20;
  return std::min(bytes_ahead / (counts.packs * chunk.cells() * early_bytes(problem)), counts.parts);
}

double ScanPlan::registers(const Problem& problem) const {
  constexpr double spare = 20;
  double held = 0;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const double words = real(divide_up(product_of(cells.cell) * problem.operands[k].size, 4));
    // A late cell, or a result, is there for one cell at a time.
    held += roles[k] == LoadTime::early ? words * chunk.unroll : std::max(words - 4, 0.0) / 4;
  }
  double words = 0;
  for (int pass = 0; pass < reducing_passes(problem); ++pass)
    words += std::min(state_bytes[pass], 2 * problem.expression->passes[pass].state_bytes) / 4.0;
  const double clipping = ragged_axis >= 0 ? 4 + chunk.unroll : 0;
  return spare + held + clipping + words * group_count() * (stripes(problem) + 3);
}

int ScanPlan::stripes(const Problem& problem) const {
  const int axis = fastest_scanned_axis(problem, *this);
  const auto shares_lines = [&](const Problem::Operand& operand) {
    const std::int64_t step = std::abs(operand.strides[axis]) * cells.cell[axis];
    return is_large(problem, operand) && step != 0 && step < line_bytes;
  };
  const bool has_lanes = std::min(chunk.size, chunk.lanes_in_warp()) > 1;
  return is_general || (has_lanes && axis >= 0 && std::ranges::any_of(problem.operands, shares_lines))
             ? chunk.unroll
             : 1;
}

Choices ScanPlan::choices(const Problem& problem) const {
  return Choices(problem.rank())
      .add_box("cell", cells.cell)
      .add("peel", anchor >= 0 ? 1 : 0)
      .add_axes("order", cells.lane_order)
      .add("general", is_general ? 1 : 0)
      .add("width", chunk.width)
      .add("threads_per_group", chunk.size)
      .add("hold", chunk.unroll)
      .add("look_back", chunk.looks_back ? 1 : 0)
      .add("look_ahead", chunk.looks_ahead ? 1 : 0)
      .add("threads", cells.threads);
}

ScanPlan ScanPlan::from(const Problem& problem, const Choices& choices) {
  if (choices.number("general") != 0) return general(problem);
  const auto small = [&](std::string_view key) {
    choices.require(choices.number(key) <= 1024, key);
    return static_cast<int>(choices.number(key));
  };
  const Sizes cell = choices.box("cell");
  const Axes order = choices.axes("order");
  choices.require(!cell.empty() && std::ranges::max(cell) <= max_cell_elements, "cell");
  choices.require(promising_orders(problem).contains(order), "order");
  const std::optional<CellGrouping> grouping =
      CellGrouping::of(problem, cell, order, choices.number("peel") != 0);
  choices.require(grouping.has_value(), "cell");
  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  std::optional<ScanPlan> plan = with(problem, *grouping, small("threads"),
                                      {small("width"), small("threads_per_group"), small("hold"),
                                       small("look_back") != 0, small("look_ahead") != 0});
  choices.require(plan.has_value(), "thread group");
  return *std::move(plan);
  // NOLINTEND(bugprone-unchecked-optional-access)
}

}  // namespace scalarjit
