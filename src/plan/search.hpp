#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>

#include "plan/banded/plan.hpp"
#include "plan/cpu/plan.hpp"
#include "plan/direct/plan.hpp"
#include "plan/plan.hpp"
#include "plan/reduction/plan.hpp"
#include "plan/scan/plan.hpp"
#include "plan/skewed/plan.hpp"
#include "plan/tiled/plan.hpp"
#include "plan/window/plan.hpp"

namespace scalarjit {

template <SchedulePlan... Schedules>
using OneOf = std::variant<Schedules...>;

/// One way to run a problem: a plain value. This is the only list of the schedules, in the order in which
/// they propose.
using Plan =
    OneOf<BandedPlan, SkewedPlan, WindowPlan, DirectPlan, TiledPlan, ReductionPlan, ScanPlan, LoopPlan>;

Schedule schedule_of(const Plan& plan);
const Cells& cells_of(const Plan& plan);
double cost_of(const Problem& problem, const Plan& plan);

/// A plan's cost under any weights, with its demand counted once.
using CostModel = std::function<double(const Machine&)>;
CostModel cost_model_of(const Problem& problem, const Plan& plan);

/// For example "tiled tile=64x64 cell=4x8 staged=1 lanes=1,0 blocks=1,0 threads=256".
std::string to_string(const Problem& problem, const Plan& plan);
/// Reads that back. Throws if it is no plan for this problem.
Plan parse_plan(const Problem& problem, std::string_view text);

/// The options' form, or the plain one where that serves without a search. It is `general` only where a
/// schedule has such a kernel.
Form form_for(const Problem& problem, const PlanOptions& options);

/// The legal plans that the cost model has weighed, the cheapest first. Throws if the tuning leaves none.
Shortlist<Plan> search_plans(const Problem& problem, const PlanOptions& options,
                             SearchEffort search = SearchEffort::quick);

}  // namespace scalarjit
