#include <algorithm>
#include <embedded/templates.hpp>

#include "plan/direct/plan.hpp"

namespace scalarjit {

Blueprint DirectPlan::render(const Problem& problem) const {
  Blueprint blueprint = blueprint_of(problem, cells);
  const bool looks_ahead = std::ranges::any_of(cells.routes, &Route::leads);
  blueprint.runner = fmt::format("{}{}", cells.shares ? "Sharing" : "Direct", looks_ahead ? "Ahead" : "");
  blueprint.include(cells.shares ? embedded::sharing : embedded::direct);
  if (looks_ahead) blueprint.templates.push_back(embedded::leading);
  blueprint.add_constant("wraps", cells.breaks());
  if (cells.shares || looks_ahead) blueprint.add_constant("runs_on", cells.wraps());
  blueprint.summary = fmt::format(
      "Each of a block's {} threads computes one cell of {} element(s) in registers.{}", cells.threads,
      product_of(cells.cell), cells.wraps() ? " Cells run on from one row into the next." : "");
  if (cells.shares) blueprint.summary += " A warp's lanes share out the elements of its awkward cells.";
  return blueprint;
}

std::string DirectPlan::reason(const Problem& /*problem*/) const {
  return "every operand moves well enough through registers alone";
}

}  // namespace scalarjit
