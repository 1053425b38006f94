#include <algorithm>
#include <embedded/templates.hpp>

#include "plan/direct/plan.hpp"
#include "plan/lookups/tallies.hpp"

namespace scalarjit {

KernelConfig DirectPlan::render(const Problem& problem) const {
  KernelConfig config = config_of(problem, cells);
  const bool looks_ahead = std::ranges::any_of(cells.patterns, &AccessPattern::looks_ahead);
  config.runner = fmt::format("{}{}", cells.shares ? "Sharing" : "Direct", looks_ahead ? "Ahead" : "");
  config.include(cells.shares ? embedded::sharing : embedded::direct);
  if (looks_ahead) config.templates.push_back(embedded::lookahead);
  config.add_constant("wraps", cells.breaks());
  if (cells.shares || looks_ahead) config.add_constant("runs_on", cells.wraps());
  config.summary = fmt::format(
      "Each of a block's {} threads computes one cell of {} element(s) in registers.{}", cells.threads,
      product_of(cells.cell), cells.wraps() ? " Cells run on from one row into the next." : "");
  if (cells.shares) config.summary += " A warp's lanes share out the elements of its awkward cells.";
  render_private_tables(problem, cells, config);
  return config;
}

std::string DirectPlan::reason(const Problem& /*problem*/) const {
  return "every operand moves well enough through registers alone";
}

}  // namespace scalarjit
