#pragma once

#include <optional>

#include "plan/plan.hpp"

// The ways to run a reduction as several kernels. Each gives nothing for a call that it does not suit.

namespace scalarjit {

/// A kernel for each pass, each with the plan that suits the operands of that pass. The last is elementwise.
std::optional<BoundPlan> separate_passes(const Call& call, const PlanOptions& options);

/// One kernel that leaves its values for each group in the order that it finds them, and copies that put
/// those into the outputs' order.
std::optional<BoundPlan> reorder_results(const Call& call, const PlanOptions& options);

/// The quickest of these and `best`, which is the call's plan as one kernel.
BoundPlan weigh_reduction_chains(const Call& call, const PlanOptions& options, BoundPlan best);

}  // namespace scalarjit
