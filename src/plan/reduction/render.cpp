#include <algorithm>
#include <embedded/templates.hpp>

#include "plan/reduction/plan.hpp"

namespace scalarjit {
namespace {

std::string loop_type(const Sizes& cell, const LoopShape& loop) {
  constexpr std::array keeps = {"in_memory", "in_shared", "in_registers"};
  return fmt::format("CellLoop<{}, {}, {}>", instance("Box", cell), loop.unroll,
                     keeps.at(static_cast<std::size_t>(loop.keep)));
}

void add_operand_lists(const ReductionPlan& plan, const Problem& problem, KernelConfig& config) {
  constexpr std::array role_names = {"late", "early", "group_input", "group_output"};
  std::vector<std::string_view> roles;
  std::vector<std::string> readers;
  std::vector<int> present;
  for (std::size_t k = 0; k < problem.operands.size() && !problem.operands[k].is<IndexedOperand>(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    roles.emplace_back(role_names.at(static_cast<std::size_t>(plan.roles[k])));
    readers.push_back(fmt::format("{:#b}", readers_of(problem, operand)));
    present.push_back(operand.broadcasts_in_group || (operand.writes && operand.per_group) ? 1 : 0);
    if (operand.per_group) {
      // A tile is the plan's own, and its cells for such an operand move element by element.
      if (!plan.cells.patterns[k].rows)
        config.operands[operand.slot] =
            OrdinaryCode{operand_type(operand, plan.cells.patterns[k], "Plan::PerGroup")};
      config.descriptions[k].words += ", one value a group";
    } else if (operand.is_partial_sum) {
      config.operands[operand.slot] =
          OrdinaryCode{fmt::format("PartialSum<Plan, {}>", operand_type(operand, plan.cells.patterns[k]))};
      config.descriptions[k].words += ", a sum in registers across a thread group's packs";
    } else if (std::ssize(roles) - 1 == plan.anchor) {
      config.descriptions[k].words += ", with each row's ends peeled off";
    }
  }
  config.add_type("Roles", instance("List", roles));
  config.add_type("Readers", instance("List", readers));
  if (problem.may_have_empty_groups) config.add_type("PresentIfEmpty", instance("List", present));
  if (plan.whole.keep == Residence::in_shared) {
    const std::vector<int> stash = plan.stash(problem);
    config.add_type("Stash", instance("List", stash));
    config.add_constant("stash_bytes", stash.back());
  }
  config.members += "  struct PerGroup {\n    using Offset = Plan::Offset;\n    using Cell = Groups;\n  };\n";
}

std::string summary_of(const ReductionPlan& plan, const Problem& problem) {
  std::string text =
      fmt::format("A cell has {} member(s) of each of {} group(s), and a thread group shares their cells",
                  plan.members(), plan.group_count());
  if (plan.thread_group.splits) text += " among blocks, with a launch for each pass";
  if (plan.thread_group.cluster() > 1)
    text += fmt::format(" across a cluster of {} blocks", plan.thread_group.parts);
  if (plan.blocks > 0) text += " for one pack after another";
  if (plan.tiling) text += " within a tile";
  constexpr std::array keeps = {"loads its cells {} at a time",
                                "loads its cells {} at a time into shared memory",
                                "holds up to {} cell(s) in registers"};
  return text +
         fmt::format(". For the text's {} passes, each of a block's {} threads ",
                     reducing_passes(problem) + 1, plan.cells.threads) +
         fmt::format(fmt::runtime(keeps.at(static_cast<std::size_t>(plan.whole.keep))), plan.whole.unroll) +
         ".";
}

}  // namespace

KernelConfig ReductionPlan::render(const Problem& problem) const {
  KernelConfig config = config_of(problem, cells);
  config.runner = tiling ? "StagedReduction" : blocks > 0 ? "CrossedReduction" : "Reduction";
  config.templates.insert(config.templates.end(),
                          {embedded::reducers, embedded::passes, embedded::thread_group, embedded::walk,
                           embedded::replay, embedded::reduction});
  if (tiling) {
    add_tiling(problem, *tiling, config);
    config.templates.push_back(embedded::staged_reduction);
  }
  if (blocks > 0) config.templates.push_back(embedded::crossed_reduction);
  config.add_type("Groups", instance("Box", groups));
  config.add_type("Kept", instance("AxisList", order(problem, false)));
  config.add_type("Reduced", instance("AxisList", order(problem, true)));
  config.add_type("Whole", loop_type(cells.cell, whole));
  if (ragged_axis >= 0 || blocks > 0) {
    Sizes cell = cells.cell;
    if (ragged_axis >= 0) cell[ragged_axis] = 1;
    config.add_type("RemainderLoop", loop_type(cell, remainder));
  }
  add_operand_lists(*this, problem, config);

  const Counts counts = count(problem, problem.extents, true);
  config.add_constant("passes", reducing_passes(problem));
  config.add_constant(
      "most_state_bytes",
      std::ranges::max(problem.expression->passes, {}, &Pass::most_state_bytes).most_state_bytes);
  config.add_constant("finishes_all", finishes_all(problem));
  config.add_constant("may_be_empty", problem.may_have_empty_groups);
  config.add_constant("cascades",
                      is_general || rounds(std::max(counts.items, counts.remainders)) > plain_rounds);
  config.add_constant("ragged_axis", ragged_axis);
  config.add_constant("overlap_axis", overlap_axis);
  config.add_constant("peeled_bytes", peeled_bytes);
  if (anchor >= 0) config.add_constant("anchor", anchor);
  config.add_constant("wraps", false);
  config.add_constant("width", thread_group.width);
  config.add_constant("spans_warps", may_span_warps());
  config.add_constant("cluster", thread_group.cluster());
  config.add_constant("splits", thread_group.splits);
  config.add_constant("merges_again", tiling.has_value() || blocks > 0);

  // Blocks that take many packs must all run at once.
  if ((may_bound_registers(problem) && !is_general) || blocks > 0) config.resident = resident(problem);
  config.has_barriers = true;
  config.rounds_alike = problem.batch_invariant;
  config.cluster = thread_group.cluster();
  if (shared_bytes(problem) > 0)
    config.shared_limit = problem.machine.block_shared_bytes - static_cast<int>(merging_bytes(problem, true));
  config.summary = summary_of(*this, problem);
  return config;
}

std::string ReductionPlan::reason(const Problem& /*problem*/) const {
  if (blocks > 0) return "threads add up the sums across groups as they go through many groups";
  if (tiling) return "whole groups fit in a tile, through which operands move in their own order";
  if (thread_group.splits) return "the groups are too few to fill the GPU, so each is split among blocks";
  const std::string who = thread_group.parts > 1  ? fmt::format("a cluster of {} blocks", thread_group.parts)
                          : thread_group.size > 1 ? fmt::format("{} threads", thread_group.size)
                                                  : "one thread";
  return fmt::format("each group is {} by {}",
                     whole.keep == Residence::in_memory ? "streamed" : "held between passes", who);
}

}  // namespace scalarjit
