#pragma once

#include <memory>

#include "plan/compile_budget.hpp"
#include "runtime/call_cache.hpp"

// How a direct call with new layouts gets its plan. Each function takes a call that has been validated, and
// leaves it in `calls`.

namespace scalarjit {

/// Whether a call that was found in the cache can run on this stream as it is. It counts as a run.
inline bool is_fit_to_run(const PlannedCall& planned, Stream stream) {
  if (planned.readiness != Readiness::stand_in) return planned.readiness == Readiness::best;
  // A graph would keep the stand-in for good.
  return !planned.backend->is_capturing(stream) && (!planned.runs_left || --*planned.runs_left > 0);
}

/// Gives the call its best plan or, where the settings allow it, a stand-in until the best is ready.
/// With a budget, it may get one until it has earned the best.
void plan_call(const std::shared_ptr<CallCache>& calls, CompileBudget* budget, Span<TensorView> operands,
               const std::shared_ptr<PlannedCall>& planned, const Tuning& tuning, Stream stream);

/// Only starts on the best plan, in the background.
void plan_call_ahead(const std::shared_ptr<CallCache>& calls, Span<TensorView> operands,
                     const std::shared_ptr<PlannedCall>& planned, const Tuning& tuning);

}  // namespace scalarjit
