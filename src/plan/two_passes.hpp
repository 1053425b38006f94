#pragma once

#include "plan/plan.hpp"

namespace scalarjit {

/// A plan that first copies some inputs into the output's order, if the caller allows that and it is clearly
/// faster, or else `best`.
BoundPlan weigh_two_passes(const Call& call, const PlanOptions& options, BoundPlan best);

}  // namespace scalarjit
