#include "runtime/kernel_store.hpp"

#include "codegen/render.hpp"
#include "core/counters.hpp"

namespace scalarjit {

LoadedKernel find_or_load(Backend& backend, const KernelSpec& spec, const KernelSpec* fallback) {
  const std::string key = signature_of(spec) + (fallback != nullptr ? signature_of(*fallback) : "");
  bool was_loaded = true;
  const LoadedKernel kernel = backend.kernels().find_or_make(key, [&] {
    was_loaded = false;
    return backend.load(render(spec, fallback));
  });
  if (was_loaded) increment(Counter::memory_hits);
  return kernel;
}

}  // namespace scalarjit
