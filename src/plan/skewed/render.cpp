#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/skewed/plan.hpp"

namespace scalarjit {

KernelConfig SkewedPlan::render(const Problem& problem) const {
  KernelConfig config = config_of(problem, cells);
  config.runner = "Skewed";
  config.templates.push_back(embedded::skewed);
  config.add_constant("wraps", false);
  config.add_constant("is_harmless", problem.is_harmless);
  config.add_constant("leader", leader);
  config.add_constant("cells_per_thread", cells_per_thread);
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    const bool is_broadcast = operand.strides[0] == 0;
    config.operands[operand.slot] = OrdinaryCode{
        fmt::format("Strip<Plan, {}, {}, {}>", cpp_name_of(operand.dtype), usage_of(operand), is_broadcast)};
    config.descriptions[k].words = is_broadcast ? "one value a row" : "vectors wherever its rows are aligned";
  }
  config.summary = fmt::format(
      "Each of a block's {} threads computes {} cell(s) of {} element(s) in registers. In each row, cells "
      "start where x{} is aligned.",
      cells.threads, cells_per_thread, cells.cell[0], problem.operands[leader].slot);
  return config;
}

std::string SkewedPlan::reason(const Problem& /*problem*/) const {
  return "its rows are contiguous, and one kernel serves those at any length and alignment";
}

}  // namespace scalarjit
