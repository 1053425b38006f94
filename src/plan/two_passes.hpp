#pragma once

#include "plan/plan.hpp"

namespace scalarjit {

/// A plan that first copies some inputs into the output's order, if that is clearly faster, or else
/// `one_pass`.
BoundPlan weigh_two_passes(const Call& call, const PlanOptions& options, BoundPlan best);

}  // namespace scalarjit
