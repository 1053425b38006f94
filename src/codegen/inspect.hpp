#pragma once

#include "plan/plan.hpp"
#include "scalarjit/inspection.hpp"

namespace scalarjit {

/// Plans and renders a call, and says why the plan is what it is.
Inspection inspect_plan(const Call& call, const PlanOptions& options);

}  // namespace scalarjit
