#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/skewed/plan.hpp"

namespace scalarjit {

Blueprint SkewedPlan::render(const Problem& problem) const {
  Blueprint blueprint = blueprint_of(problem, cells);
  blueprint.runner = "Skewed";
  blueprint.templates.push_back(embedded::skewed);
  blueprint.add_constant("wraps", false);
  blueprint.add_constant("is_harmless", problem.is_harmless);
  blueprint.add_constant("leader", leader);
  blueprint.add_constant("cells_per_thread", cells_per_thread);
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    const bool is_broadcast = operand.strides[0] == 0;
    blueprint.operands[operand.slot] = OrdinaryCode{
        fmt::format("Strip<Plan, {}, {}, {}>", cpp_name_of(operand.dtype), usage_of(operand), is_broadcast)};
    blueprint.descriptions[k].words =
        is_broadcast ? "one value a row" : "vectors wherever its rows are aligned";
  }
  blueprint.summary = fmt::format(
      "Each of a block's {} threads computes {} cell(s) of {} element(s) in registers. In each row, cells "
      "start where x{} is aligned.",
      cells.threads, cells_per_thread, cells.cell[0], problem.operands[leader].slot);
  return blueprint;
}

std::string SkewedPlan::reason(const Problem& /*problem*/) const {
  return "its rows are contiguous, and one kernel serves those at any length and alignment";
}

}  // namespace scalarjit
