#include "runtime/command.hpp"

#include "core/fail.hpp"
#include "plan/bind.hpp"
#include "runtime/kernel_store.hpp"

namespace scalarjit {

LoadedPlan load_plan(Backend& backend, const Call& call, Form form, const Tuning& tuning) {
  LoadedPlan loaded{make_plan(call, {backend.architecture(), form, tuning}), {}};
  if (launches_kernel(loaded.plan.schedule)) {
    if (const std::size_t bytes = loaded.plan.binding->parameters.size(); bytes > backend.parameter_limit()) {
      fail(ErrorCode::unavailable,
           "the kernel has {} bytes of parameters, and more than {} need a driver for CUDA 12.1 or later; "
           "update the driver, or use fewer operands or axes",
           bytes, backend.parameter_limit());
    }
    loaded.kernel = find_or_load(backend, *loaded.plan.spec);
  }
  return loaded;
}

}  // namespace scalarjit
