#include <algorithm>
#include <bit>
#include <cstdlib>
#include <embedded/cpu.hpp>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/common/passes.hpp"
#include "plan/common/varieties.hpp"
#include "plan/cpu/rules.hpp"
#include "plan/lookups/tallies.hpp"

namespace scalarjit {
namespace {

/// A stride in elements, if the kernel gains from knowing it: the compiler vectorises a short step with
/// shuffles.
std::optional<std::int64_t> known_step(const LoopPlan& plan, const Problem& problem,
                                       const Problem::Operand& operand, int axis) {
  // A short strip is unrolled, and the loop around it is vectorised in its place.
  const int length = plan.strip_length(problem);
  const bool is_vectorised =
      plan.is_staged(operand) ? axis == plan.staged.at(operand.slot)
                              : axis == plan.inner || (!problem.reduces && axis == plan.across && length > 0);
  const std::int64_t step = operand.strides[axis] / operand.size;
  const bool is_short =
      std::abs(step) <= std::max<std::int64_t>(cpu::short_step, axis == plan.inner ? 0 : length);
  if (plan.is_plain || !is_vectorised || !is_short || has(operand.dynamic_strides, axis)) return std::nullopt;
  return step;
}

std::uint32_t passes_that_read(const Problem& problem, const Problem::Operand& operand) {
  const std::vector<Pass>& passes = problem.expression->passes;
  std::uint32_t mask = 0;
  for (std::size_t number = 0; number < passes.size(); ++number)
    mask |= has_bit(passes[number].operands, operand.slot) ? bit(std::min<std::size_t>(number, 31)) : 0;
  return mask;
}

void add_ordinary(const LoopPlan& plan, const Problem& problem, const Problem::Operand& operand,
                  KernelConfig& config) {
  std::vector<std::string> each;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const std::optional<std::int64_t> step = known_step(plan, problem, operand, axis);
    each.push_back(step ? std::to_string(*step) : "any_step");
  }
  const std::string steps = instance("List", each);
  const std::string_view type = cpp_name_of(operand.dtype);
  const auto add = [&](std::string own_type, const std::string& words) {
    const bool is_widened = has(plan.widened, operand.slot);
    if (is_widened)
      own_type = fmt::format("Widened<Plan, {}, {}, {:#x}, {}>", operand.reads, operand.writes,
                             passes_that_read(problem, operand), own_type);
    config.operands[operand.slot] = OrdinaryCode{std::move(own_type), is_widened};
    config.descriptions.push_back(
        {operand.slot, is_widened ? words + ", converted a strip at a time" : words});
  };
  if (plan.is_staged(operand))
    return add(fmt::format("Staged<Plan, {}, {}, {}, {}, {}>", type, operand.reads, operand.writes, steps,
                           plan.staged.at(operand.slot)),
               "turned a tile at a time");
  if (operand.writes && operand.per_group)
    return add(fmt::format("GroupOutput<Plan, {}, {}, {}>", type, operand.reads, steps), "one value a group");
  const std::optional<std::int64_t> step = known_step(plan, problem, operand, plan.inner);
  if (step == 0 && !operand.writes && !problem.may_have_empty_groups)
    return add(fmt::format("Uniform<Plan, {}, {}>", type, steps), "one value a strip");
  const bool is_present = problem.may_have_empty_groups && operand.broadcasts_in_group;
  add(fmt::format("Strided<Plan, {}, {}, {}, {}{}>", type, operand.reads, operand.writes, steps,
                  is_present ? ", true" : ""),
      step == 0   ? "one value a strip"
      : step == 1 ? "contiguous"
      : step      ? "a short step, known to the compiler"
                  : "by its stride");
}

void add_lookup(const LoopPlan& plan, const Problem& problem, const Problem::Operand& operand,
                KernelConfig& config) {
  const IndexedOperand& lookup = *operand.lookup();
  const auto hold = [&](std::string type, std::vector<ir::Id> stages, std::string words) {
    config.held_rows.push_back({static_cast<std::size_t>(lookup.number), std::move(type), std::move(stages)});
    config.descriptions.push_back({operand.slot, std::move(words)});
  };
  if (plan.follows_ramp(problem, operand)) {
    config.include(embedded::pace);
    config.include(embedded::stretches);
    hold(fmt::format("Stretches<{}, {}>", pace_type(*lookup.ramp), lookup.ramp->pitch / operand.size),
         lookup.ramp->stages, "a ramp, checked once between its bends");
  } else if (lookup.moving >= 0 && plan.may_hold_rows(problem) &&
             !has_bit(plan.cells.private_tables, operand.slot)) {
    const bool jumps = problem.expression->lookups.all[lookup.number].inputs.operands != 0;
    hold(fmt::format("Along<{}, {}>", lookup.moving, jumps), {}, "rows, checked once a strip");
  } else {
    config.descriptions.push_back({operand.slot, "element by element"});
  }
}

void add_tiles(const LoopPlan& plan, KernelConfig& config) {
  config.runner = "Loops";
  config.summary = "Loops for the CPU, over tiles of strips.";
  config.add_type("Order", instance("AxisList", plan.order));
  config.add_constant("across", plan.across);
  Axes spanned;
  for (int axis = 1; axis < std::ssize(plan.tile); ++axis) {
    if (axis == plan.across || plan.tile[axis] > 1) spanned.push_back(axis);
  }
  config.add_type("Spanned", instance("AxisList", spanned));
  config.templates.push_back(embedded::loops);
}

void add_groups(const LoopPlan& plan, const Problem& problem, KernelConfig& config) {
  const bool lanes_are_groups = plan.lanes_are_groups(problem);
  const auto width = static_cast<int>(plan.tile[plan.inner]);
  const int folded_rows = width <= 128 ? 32 : 16;
  // A vector of positions should be as wide as one of values.
  const bool has_wide_values = std::ranges::any_of(
      problem.operands, [](const Problem::Operand& operand) { return operand.reads && operand.size == 8; });
  Axes kept;
  Axes reduced;
  for (const int axis : plan.order) (problem.axes[axis].is_reduced() ? reduced : kept).push_back(axis);

  config.runner = problem.scans ? "ScanLoops" : "GroupLoops";
  config.summary =
      fmt::format("Loops for the CPU, in {} passes. A strip has {}.", reducing_passes(problem) + 1,
                  lanes_are_groups ? "one member of each of several groups" : "members of one group");
  config.templates.insert(config.templates.end(), {embedded::reducers, embedded::passes, embedded::folds,
                                                   embedded::lanes, embedded::group_loops});
  if (problem.scans) config.templates.insert(config.templates.end(), {embedded::scans, embedded::scan_loops});
  config.add_type("Kept", instance("AxisList", kept));
  config.add_type("Reduced", instance("AxisList", reduced));
  config.add_type("Spanned", "Reduced");
  config.add_type("Position", problem.expression->finds_positions && has_wide_values ? "uint64_t" : "Count");
  config.add_constant("lanes_are_groups", lanes_are_groups);
  config.add_constant("lanes", lanes_are_groups ? width : 1);
  config.add_constant("capacity", lanes_are_groups ? folded_rows * width : width);
  config.add_constant("finds_positions", problem.expression->finds_positions);
  config.add_constant("finishes_all", finishes_all(problem));
  config.add_constant("may_be_empty", problem.may_have_empty_groups);
  config.add_constant("splits", plan.most_parts > 1);
  config.add_constant("state_bytes", most_state_bytes(problem));
}

}  // namespace

KernelConfig LoopPlan::render(const Problem& problem) const {
  KernelConfig config;
  config.templates = {embedded::index, embedded::memory, embedded::strips, embedded::tiles};
  config.threads = cells.threads;
  config.operands.resize(problem.expression->kinds.size());
  render_tables(problem, config);
  if (!problem.tables.empty()) config.include(embedded::lookups);
  for (const Problem::Operand& operand : problem.operands)
    (operand.is<IndexedOperand>() ? add_lookup : add_ordinary)(*this, problem, operand, config);
  config.add_constant("rank", problem.rank());
  config.add_constant("inner", inner);
  config.add_constant("strip_length", strip_length(problem));
  const auto is_ramp = [&](const Problem::Operand& operand) { return follows_ramp(problem, operand); };
  if (problem.reduces || !staged.empty() || !widened.empty() ||
      std::ranges::any_of(problem.operands, is_ramp))
    config.add_constant("tile_width", static_cast<int>(std::bit_ceil<std::uint64_t>(tile[inner])));
  if (!staged.empty() || !saved.empty()) config.include(embedded::staged);
  if (!staged.empty()) config.add_constant("staged_bytes", staged_bytes);
  if (!saved.empty()) config.add_constant("saved_bytes", saved_bytes);
  config.saved = saved;
  config.add_constant("jumps", jumps);
  if (!widened.empty()) config.templates.push_back(embedded::widened);
  config.add_constant("has_rows", !config.held_rows.empty());
  const bool carries = problem.scans && !lanes_are_groups(problem);
  config.add_constant("is_independent", cells.threads > 1 && !carries && cells.private_tables == 0 &&
                                            !problem.expression->program.opaque_text);
  if (problem.reduces) {
    add_groups(*this, problem, config);
  } else {
    add_tiles(*this, config);
  }
  render_private_tables(problem, cells, config);
  return config;
}

}  // namespace scalarjit
