#pragma once

#include <string>
#include <vector>

#include "plan/search.hpp"
#include "tune/timings.hpp"

namespace scalarjit {

/// The timings of one case, as the cost model sees them.
struct Evidence {
  std::string name;
  Machine machine;
  std::vector<CostModel> plans{};
  std::vector<double> log_times{};  ///< In the unit of a cost.
};

/// Leaves out, with a warning, the plans that the planner cannot make.
std::vector<Evidence> evidence_from(const Timings& all);

/// How well some weights choose among the timed plans.
struct Verdict {
  /// A case's regret is how much longer its cheapest plan takes than its fastest, as in 0.02 for 2%.
  double mean_regret = 0;
  double worst_regret = 0;
  std::string worst_case;
  double error = 0;  ///< How far a cost is from its plan's time, on average, in the same terms.
};

Verdict judge_weights(const std::vector<Evidence>& evidence, const Weights& weights);

/// Moves the weights at the positions `free` so that each case's cheapest plan is its fastest, and costs stay
/// near times. One that the evidence says little about stays near its start.
Weights fit_weights(const std::vector<Evidence>& evidence, const Weights& start, Span<std::size_t> free);

}  // namespace scalarjit
