#include "tune/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/log.hpp"
#include "scalarjit/error.hpp"
#include "tune/sample.hpp"

// The fit is gradient descent by Adam on the weights' logarithms, which keeps them positive. A case's loss is
// the time of the plan that a soft minimum of the costs picks, plus the costs' errors.

namespace scalarjit {
namespace {

/// Plans whose costs differ by this much are picked about equally often. Less fits the choices more closely,
/// and the noise in them too.
constexpr double softness = 0.02;
/// What errors count beside regret: that of a plan against its rivals, and that which a case's plans share.
constexpr double rival_error_share = 0.7;
constexpr double shared_error_share = 0.2;
/// An error past this counts only in proportion, since some timings have causes that the model lacks.
constexpr double usual_error = 0.03;
/// How hard a weight is held to its start, in the loss of one case.
constexpr double anchoring = 0.01;

/// A case from a model counts as this many random ones.
constexpr double named_case_share = 3;

constexpr int fit_steps = 200;
constexpr double first_step_size = 0.08;
/// The change in a weight's logarithm by which its effect is measured.
constexpr double nudge = 1e-4;

using Values = std::vector<double>;

Values log_costs(const Evidence& evidence, const Weights& weights) {
  Machine machine = evidence.machine;
  machine.weights = weights;
  Values costs;
  costs.reserve(evidence.plans.size());
  for (const CostModel& cost : evidence.plans) costs.push_back(std::log(cost(machine)));
  return costs;
}

double sum_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double error_slope(double error) { return error / std::hypot(error, usual_error); }

/// How a case's loss grows with each of its plans' log costs.
Values loss_slopes(const Values& costs, const Values& times) {
  const auto count = static_cast<double>(costs.size());
  const double least = std::ranges::min(costs);
  const double shared_error = (sum_of(costs) - sum_of(times)) / count;
  Values odds;
  Values pulls;
  for (std::size_t k = 0; k < costs.size(); ++k) {
    odds.push_back(std::exp((least - costs[k]) / softness));
    pulls.push_back(error_slope(costs[k] - times[k] - shared_error));
  }
  const double all_odds = sum_of(odds);
  const double mean_pull = sum_of(pulls) / count;
  const double expected_time = std::inner_product(odds.begin(), odds.end(), times.begin(), 0.0) / all_odds;
  Values slopes;
  for (std::size_t k = 0; k < costs.size(); ++k) {
    slopes.push_back(
        odds[k] / all_odds * (expected_time - times[k]) / softness +
        (rival_error_share * (pulls[k] - mean_pull) + shared_error_share * error_slope(shared_error)) /
            count);
  }
  return slopes;
}

Values loss_gradient(const std::vector<Evidence>& evidence, const Weights& weights, Span<std::size_t> free) {
  Values gradient(free.size());
  for (const Evidence& each : evidence) {
    const Values costs = log_costs(each, weights);
    const Values slopes = loss_slopes(costs, each.log_times);
    const double share = each.name.starts_with("random_") ? 1 : named_case_share;
    for (std::size_t k = 0; k < free.size(); ++k) {
      Weights nudged = weights;
      nudged.values[free[k]] *= std::exp(nudge);
      const Values moved = log_costs(each, nudged);
      for (std::size_t plan = 0; plan < costs.size(); ++plan)
        gradient[k] += share * slopes[plan] * (moved[plan] - costs[plan]) / nudge;
    }
  }
  return gradient;
}

}  // namespace

std::vector<Evidence> evidence_from(const Timings& all) {
  std::vector<Evidence> evidence;
  for (const CaseTimings& known : all) {
    const Problem problem = problem_of(known);
    Evidence each{known.item.name, problem.machine};
    for (const auto& [plan, ratio] : known.timings) {
      try {
        each.plans.push_back(cost_model_of(problem, parse_plan(problem, plan)));
        each.log_times.push_back(std::log(static_cast<double>(known.item.bytes) / problem.traffic / ratio));
      } catch (const Error& error) {
        log_message(LogLevel::warning, "a timing of {} is left out: {}", known.item.name, error.what());
      }
    }
    if (!each.plans.empty()) evidence.push_back(std::move(each));
  }
  return evidence;
}

Verdict judge_weights(const std::vector<Evidence>& evidence, const Weights& weights) {
  Verdict verdict;
  const auto cases = static_cast<double>(evidence.size());
  for (const Evidence& each : evidence) {
    const Values costs = log_costs(each, weights);
    const Values& times = each.log_times;
    const double regret =
        std::expm1(times[std::ranges::min_element(costs) - costs.begin()] - std::ranges::min(times));
    verdict.mean_regret += regret / cases;
    if (regret >= verdict.worst_regret) {
      verdict.worst_regret = regret;
      verdict.worst_case = each.name;
    }
    for (std::size_t k = 0; k < costs.size(); ++k)
      verdict.error += std::abs(costs[k] - times[k]) / static_cast<double>(costs.size()) / cases;
  }
  return verdict;
}

Weights fit_weights(const std::vector<Evidence>& evidence, const Weights& start, Span<std::size_t> free) {
  // How much of its averages Adam keeps at each step.
  constexpr double slope_memory = 0.9;
  constexpr double square_memory = 0.99;
  Weights weights = start;
  Values slopes(free.size());
  Values squares(free.size());
  for (int step = 1; step <= fit_steps; ++step) {
    const Values gradient = loss_gradient(evidence, weights, free);
    const double size = first_step_size * (1 - static_cast<double>(step) / fit_steps);
    for (std::size_t k = 0; k < free.size(); ++k) {
      double& weight = weights.values[free[k]];
      const double slope = gradient[k] + anchoring * std::log(weight / start.values[free[k]]);
      slopes[k] = std::lerp(slope, slopes[k], slope_memory);
      squares[k] = std::lerp(slope * slope, squares[k], square_memory);
      if (squares[k] == 0) continue;
      weight *= std::exp(-size * slopes[k] / (1 - std::pow(slope_memory, step)) /
                         std::sqrt(squares[k] / (1 - std::pow(square_memory, step))));
    }
  }
  return weights;
}

}  // namespace scalarjit
