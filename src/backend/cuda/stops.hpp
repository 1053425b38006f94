#pragma once

#include "backend/cuda/context.hpp"
#include "runtime/index_faults.hpp"

namespace scalarjit {

/// Sees to it that the program learns why a kernel that fills in `record` has stopped the GPU. A driver call
/// that fails for that reason throws the fault. If none has by the time the process exits, the fault is
/// printed and the exit status is 1.
void watch_for_stop(const Gpu& gpu, IndexFault& record);

}  // namespace scalarjit
