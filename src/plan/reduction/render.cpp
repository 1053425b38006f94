#include <algorithm>
#include <cmath>
#include <embedded/templates.hpp>

#include "plan/reduction/plan.hpp"

namespace scalarjit {
namespace {

std::string way_type(const Sizes& cell, const Way& way) {
  constexpr std::array keeps = {"in_memory", "in_shared", "in_registers"};
  return fmt::format("Way<{}, {}, {}>", instance("Box", cell), way.unroll,
                     keeps.at(static_cast<std::size_t>(way.keep)));
}

void add_operand_lists(const ReductionPlan& plan, const Problem& problem, Blueprint& blueprint) {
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
      if (!plan.cells.routes[k].rows)
        blueprint.operands[operand.slot] =
            OrdinaryCode{operand_type(operand, plan.cells.routes[k], "Plan::PerGroup")};
      blueprint.descriptions[k].words += ", one value a group";
    } else if (std::ssize(roles) - 1 == plan.lead) {
      blueprint.descriptions[k].words += ", with each row's ends peeled off";
    }
  }
  blueprint.add_type("Roles", instance("List", roles));
  blueprint.add_type("Readers", instance("List", readers));
  if (problem.may_have_empty_groups) blueprint.add_type("PresentIfEmpty", instance("List", present));
  if (plan.whole.keep == Keep::in_shared) {
    const std::vector<int> stash = plan.stash(problem);
    blueprint.add_type("Stash", instance("List", stash));
    blueprint.add_constant("stash_bytes", stash.back());
  }
  blueprint.members +=
      "  struct PerGroup {\n    using Offset = Plan::Offset;\n    using Cell = Groups;\n  };\n";
}

std::string summary_of(const ReductionPlan& plan, const Problem& problem) {
  std::string text = fmt::format(
      "A cell has {} member(s) of each of {} group(s), and a team of threads shares those groups' cells",
      plan.members(), plan.group_count());
  if (plan.team.splits) text += " among blocks, with a launch for each pass";
  if (plan.team.cluster() > 1) text += fmt::format(" across a cluster of {} blocks", plan.team.parts);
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

Blueprint ReductionPlan::render(const Problem& problem) const {
  Blueprint blueprint = blueprint_of(problem, cells);
  blueprint.runner = tiling ? "StagedReduction" : "Reduction";
  blueprint.templates.insert(blueprint.templates.end(),
                             {embedded::reducers, embedded::passes, embedded::team, embedded::walk,
                              embedded::replay, embedded::reduction});
  if (tiling) {
    add_tiling(problem, *tiling, blueprint);
    blueprint.templates.push_back(embedded::staged_reduction);
  }
  blueprint.add_type("Groups", instance("Box", groups));
  blueprint.add_type("Kept", instance("Axes", order(problem, false)));
  blueprint.add_type("Reduced", instance("Axes", order(problem, true)));
  blueprint.add_type("Whole", way_type(cells.cell, whole));
  if (ragged_axis >= 0) {
    Sizes cell = cells.cell;
    cell[ragged_axis] = 1;
    blueprint.add_type("Leftover", way_type(cell, leftover));
  }
  add_operand_lists(*this, problem, blueprint);

  const Counts counts = count(problem, problem.extents, true);
  blueprint.add_constant("passes", reducing_passes(problem));
  blueprint.add_constant("finishes_all", finishes_all(problem));
  blueprint.add_constant("may_be_empty", problem.may_have_empty_groups);
  blueprint.add_constant("cascades",
                         is_general || rounds(std::max(counts.items, counts.leftovers)) > plain_rounds);
  blueprint.add_constant("ragged_axis", ragged_axis);
  blueprint.add_constant("overlap_axis", overlap_axis);
  blueprint.add_constant("peeled_bytes", peeled_bytes);
  if (lead >= 0) blueprint.add_constant("lead", lead);
  blueprint.add_constant("wraps", false);
  blueprint.add_constant("width", team.width);
  blueprint.add_constant("spans_warps", may_span_warps());
  blueprint.add_constant("cluster", team.cluster());
  blueprint.add_constant("splits", team.splits);
  blueprint.add_constant("is_staged", tiling.has_value());

  if (may_bound_registers(problem) && !is_general) {
    const double needed = std::max(40.0, std::ceil(registers(problem) / 8) * 8);
    blueprint.resident = static_cast<int>(resident_blocks(problem.machine, cells.threads, needed, 0));
  }
  blueprint.has_barriers = true;
  blueprint.rounds_alike = problem.batch_invariant;
  blueprint.cluster = team.cluster();
  if (shared_bytes(problem) > 0)
    blueprint.shared_limit =
        problem.machine.block_shared_bytes - static_cast<int>(merging_bytes(problem, true));
  blueprint.summary = summary_of(*this, problem);
  return blueprint;
}

std::string ReductionPlan::reason(const Problem& /*problem*/) const {
  if (tiling) return "whole groups fit in a tile, through which operands move in their own order";
  if (team.splits) return "the groups are too few to fill the GPU, so each is split among blocks";
  const std::string who = team.parts > 1   ? fmt::format("a cluster of {} blocks", team.parts)
                          : team.mates > 1 ? fmt::format("{} threads", team.mates)
                                           : "one thread";
  return fmt::format("each group is {} by {}",
                     whole.keep == Keep::in_memory ? "streamed" : "held between passes", who);
}

}  // namespace scalarjit
