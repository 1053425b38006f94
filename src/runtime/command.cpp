#include "runtime/command.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "plan/batch.hpp"
#include "plan/bind.hpp"
#include "runtime/index_faults.hpp"
#include "runtime/kernel_store.hpp"

namespace scalarjit {
namespace {

void check_parameters(const Backend& backend, const BoundPlan& plan) {
  const std::size_t bytes = plan.binding->parameters.size();
  // To ask for the limit may search for NVRTC.
  if (bytes > usual_parameter_bytes && bytes > backend.parameter_limit()) {
    fail(ErrorCode::unavailable,
         "the kernel has {} bytes of parameters, and more than {} need NVRTC and a driver for CUDA 12.1 or "
         "later; update them, or use fewer operands or axes",
         bytes, backend.parameter_limit());
  }
}

}  // namespace

LoadedPlan load_plan(Backend& backend, const Call& call, Form form, const Tuning& tuning,
                     std::size_t batch_bytes) {
  LoadedPlan loaded{make_plan(call, {backend.architecture(), form, tuning, batch_bytes}), {}};
  load_kernels(backend, loaded);
  return loaded;
}

void report_faults_to(Backend& backend, BoundPlan& plan) {
  const Expression& expression = *plan.spec->expression;
  if (std::ranges::any_of(expression.kinds, is_indexed))
    set_fault_sink(plan, {backend.fault_record(expression.out_of_range), number_for_faults(expression)});
}

void load_kernels(Backend& backend, LoadedPlan& preferred, LoadedPlan* fallback) {
  if (!launches_kernel(preferred.plan.schedule)) return;
  for (Link& link : preferred.plan.chain) {
    LoadedPlan own{link.plan, {}};
    load_kernels(backend, own);
    link.plan = std::move(own.plan);
    preferred.chain.push_back(own.kernel);
    if (link.plan.spec == preferred.plan.spec) preferred.kernel = own.kernel;
  }
  if (!preferred.chain.empty()) return;
  check_parameters(backend, preferred.plan);
  if (fallback != nullptr) check_parameters(backend, fallback->plan);
  report_faults_to(backend, preferred.plan);
  if (fallback != nullptr) report_faults_to(backend, fallback->plan);
  preferred.kernel =
      find_or_load(backend, *preferred.plan.spec, fallback != nullptr ? fallback->plan.spec.get() : nullptr);
  if (fallback != nullptr) fallback->kernel = {preferred.kernel.fallback};
}

}  // namespace scalarjit
