#pragma once

#include "plan/plan.hpp"

namespace scalarjit {

/// The quickest of `best`, which is the call's plan as one kernel, and the chains that could serve in its
/// place.
BoundPlan weigh_chains(const Call& call, const PlanOptions& options, BoundPlan best);

/// The quickest chain for a call that is split, and has something to do.
BoundPlan weigh_split_call(const Call& call, const PlanOptions& options);

}  // namespace scalarjit
