#pragma once

#include "plan/plan.hpp"
#include "runtime/backend.hpp"

namespace scalarjit {

/// The kernel of a spec, from memory if the backend has loaded it before. A spec is rendered and loaded once,
/// however many threads ask, and no other spec waits for it. A fallback shares the compile.
LoadedKernel find_or_load(Backend& backend, const KernelSpec& spec, const KernelSpec* fallback = nullptr);

}  // namespace scalarjit
