#include <embedded/templates.hpp>

#include "plan/tiled/plan.hpp"

namespace scalarjit {

KernelConfig TiledPlan::render(const Problem& problem) const {
  KernelConfig config = config_of(problem, cells);
  add_tiling(problem, tiling, config);
  config.runner = "Tiled";
  config.templates.push_back(embedded::tiled);
  config.add_constant("wraps", false);
  config.add_constant("persists", persists);
  config.shared_limit = shared_limit;
  // Of smaller blocks, so many fit that one fewer matters little.
  if (cells.threads > 512 && may_bound_registers(problem) && demand(problem).resident > 1)
    config.resident = 2;
  config.summary = fmt::format(
      "A block of {} threads owns a tile, and computes it in cells of {} element(s).{}{}{}", cells.threads,
      product_of(cells.cell), tiling.halo_axis >= 0 ? " A halo lets it write whole sectors." : "",
      tiling.patch.empty() ? "" : " Consecutive blocks fill a patch of tiles.",
      persists ? " It loads its next tile while it stores this one." : "");
  return config;
}

std::string TiledPlan::reason(const Problem& problem) const {
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    if (cells.patterns[k].rows && !operand.order.empty() && operand.order[0] != 0) {
      return fmt::format("{} runs along another axis than the output",
                         problem.expression->name_of(operand.slot));
    }
  }
  return "the runs that the operands share are short or misaligned";
}

}  // namespace scalarjit
