#include <embedded/templates.hpp>

#include "plan/direct/plan.hpp"

namespace scalarjit {

Blueprint DirectPlan::render(const Problem& problem) const {
  Blueprint blueprint = blueprint_of(problem, cells);
  blueprint.runner = "Direct";
  blueprint.templates.push_back(embedded::direct);
  blueprint.add_constant("wraps", cells.wraps());
  blueprint.summary = fmt::format(
      "Each of a block's {} threads computes one cell of {} element(s) in registers.{}", cells.threads,
      product_of(cells.cell), cells.wraps() ? " Cells run on from one row into the next." : "");
  return blueprint;
}

std::string DirectPlan::reason(const Problem& /*problem*/) const {
  return "every operand moves well enough through registers alone";
}

}  // namespace scalarjit
