#include "runtime/command.hpp"

#include "runtime/kernel_store.hpp"

namespace scalarjit {

LoadedPlan load_plan(Backend& backend, const Call& call, Form form, const Tuning& tuning) {
  LoadedPlan loaded{make_plan(call, {backend.architecture(), form, tuning}), {}};
  if (launches_kernel(loaded.plan.schedule)) {
    loaded.kernel = find_or_load(backend, *loaded.plan.spec);
  }
  return loaded;
}

}  // namespace scalarjit
