#include <algorithm>
#include <cmath>
#include <embedded/templates.hpp>

#include "plan/scan/plan.hpp"

namespace scalarjit {

KernelConfig ScanPlan::render(const Problem& problem) const {
  KernelConfig config = config_of(problem, cells);
  config.runner = "Scan";
  config.templates.insert(config.templates.end(),
                          {embedded::reducers, embedded::passes, embedded::scans, embedded::thread_group,
                           embedded::prefix, embedded::walk, embedded::clipped, embedded::scan});
  config.add_type("Groups", instance("Box", groups));
  config.add_type("Kept", instance("AxisList", order(problem, false)));
  config.add_type("Reduced", instance("AxisList", order(problem, true)));
  config.add_type("Whole", fmt::format("CellLoop<Cell, {}, in_registers>", chunk.unroll));

  const int passes = reducing_passes(problem);
  std::vector<std::string_view> role_names;
  std::vector<std::string> readers;
  for (std::size_t k = 0; k < problem.operands.size() && !problem.operands[k].is<IndexedOperand>(); ++k) {
    role_names.emplace_back(roles[k] == LoadTime::early ? "early" : "late");
    // A pass runs those before it again.
    const std::uint32_t own = readers_of(problem, problem.operands[k]);
    readers.push_back(fmt::format("{:#b}", (own | -own) & ((2U << passes) - 1)));
  }
  if (anchor >= 0) config.descriptions[anchor].words += ", with each row's ends peeled off";
  config.add_type("Roles", instance("List", role_names));
  config.add_type("Readers", instance("List", readers));
  config.add_type("StateBytes", instance("List", state_bytes));

  config.add_constant("passes", passes);
  config.add_constant("stripes", stripes(problem));
  config.add_constant("ragged_axis", ragged_axis);
  config.add_constant("peeled_bytes", peeled_bytes);
  if (anchor >= 0) config.add_constant("anchor", anchor);
  config.add_constant("wraps", false);
  config.add_constant("width", chunk.width);
  config.add_constant("spans_warps", may_span_warps());
  config.add_constant("cluster", 1);
  config.add_constant("merges_again", true);
  config.add_constant("looks_back", chunk.looks_back);
  config.add_constant("looks_ahead", chunk.looks_ahead);
  config.add_constant("loops", is_general || !chunk.looks_back);

  if (may_bound_registers(problem) && !is_general) {
    const double needed = std::max(40.0, std::ceil(registers(problem) / 8) * 8);
    config.resident = static_cast<int>(resident_blocks(problem.machine, cells.threads, needed, 0));
  }
  config.has_barriers = true;
  config.rounds_alike = problem.batch_invariant;
  config.summary = fmt::format(
      "A cell has {} member(s) of each of {} group(s), and each of a block's {} threads holds {} cell(s) of "
      "a "
      "chunk. {}.",
      members(), group_count(), cells.threads, chunk.unroll,
      chunk.looks_back ? "A block looks back at the totals of earlier chunks"
                       : "A thread group takes its chunks in turn");
  return config;
}

std::string ScanPlan::reason(const Problem& /*problem*/) const {
  if (chunk.looks_back) return "the groups are too few to fill the GPU, so each is split among blocks";
  if (is_general) return "a group's threads follow from its shape alone";
  return chunk.size > 1 ? fmt::format("each group is scanned by {} threads", chunk.size)
                        : "each group is scanned by one thread";
}

}  // namespace scalarjit
