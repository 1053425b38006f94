#pragma once

#include <vector>

#include "plan/search.hpp"
#include "tune/timings.hpp"

namespace scalarjit {

/// The case as the planner sees it.
Problem problem_of(const CaseTimings& known);

/// Up to `most` plans that have no timing yet and are worth one: those that the model likes best, and then
/// those most unlike the others.
std::vector<Plan> sample_plans(const Problem& problem, const PlanOptions& options, const CaseTimings& known,
                               std::size_t most);

}  // namespace scalarjit
