#include "runtime/call_planning.hpp"

#include <utility>
#include <vector>

#include "cases/recorder.hpp"
#include "core/counters.hpp"
#include "core/settings.hpp"
#include "runtime/background.hpp"
#include "runtime/stand_in.hpp"

namespace scalarjit {
namespace {

/// With a budget, the plan may be only the best that it affords.
void plan_best(CallCache& calls, Span<TensorView> operands, const std::shared_ptr<PlannedCall>& planned,
               const Tuning& tuning, CompileBudget* budget = nullptr) {
  const PlanOptions options{planned->backend->architecture(), Form::run_time, tuning};
  auto [plan, runs] = budget != nullptr ? budget->choose(planned->call, options)
                                        : CompileBudget::Choice{make_plan(planned->call, options)};
  planned->loaded = {std::move(plan), {}};
  const std::uint64_t compiles = total_of(Counter::compiles);
  load_kernels(*planned->backend, planned->loaded);
  if (budget != nullptr)
    budget->spend(planned->call, planned->loaded.plan, total_of(Counter::compiles) - compiles);
  planned->readiness = runs == 0 ? Readiness::best : Readiness::stand_in;
  planned->runs_left = runs == 0 ? nullptr : std::make_shared<std::atomic<int>>(runs);
  if (recording_enabled()) record_direct(planned->call, tuning, planned->loaded.plan);
  if (background_compile_enabled()) offer_as_stand_in(*planned->backend, planned->call, planned->loaded);
  calls.insert(operands, planned);
}

/// Without room for the job nothing is kept, so that the next such call asks again.
void plan_best_later(const std::shared_ptr<CallCache>& calls, Span<TensorView> operands,
                     const std::shared_ptr<const PlannedCall>& meanwhile, const Tuning& tuning) {
  if (!has_background_room()) return;
  calls->insert(operands, meanwhile);
  run_in_background([calls, views = std::vector(operands.begin(), operands.end()), meanwhile, tuning] {
    plan_best(*calls, views, std::make_shared<PlannedCall>(*meanwhile), tuning);
  });
}

}  // namespace

void plan_call(const std::shared_ptr<CallCache>& calls, CompileBudget* budget, Span<TensorView> operands,
               const std::shared_ptr<PlannedCall>& planned, const Tuning& tuning, Stream stream) {
  planned->backend = &backend_for(planned->device);
  const bool may_wait =
      may_stand_in(planned->call, planned->domain, tuning) && !planned->backend->is_capturing(stream);
  if (!may_wait || !background_compile_enabled())
    return plan_best(*calls, operands, planned, tuning, may_wait ? budget : nullptr);
  std::optional<LoadedPlan> stand_in = find_stand_in(*planned->backend, planned->call);
  if (!stand_in) return plan_best(*calls, operands, planned, tuning);

  planned->loaded = *std::move(stand_in);
  if (!launches_kernel(planned->loaded.plan.schedule)) {
    planned->readiness = Readiness::best;
    return calls->insert(operands, planned);
  }
  planned->readiness = Readiness::stand_in;
  plan_best_later(calls, operands, planned, tuning);
}

void plan_call_ahead(const std::shared_ptr<CallCache>& calls, Span<TensorView> operands,
                     const std::shared_ptr<PlannedCall>& planned, const Tuning& tuning) {
  planned->backend = &backend_for(planned->device);
  plan_best_later(calls, operands, planned, tuning);
}

}  // namespace scalarjit
