#pragma once

#include "runtime/backend.hpp"

// Kernels that do nothing. They are loaded through the current context.

namespace scalarjit {

/// One whose blocks come in clusters of this size. It is loaded once.
LoadedKernel idle_kernel(int cluster);

/// How many blocks the GPU can run as one cluster, if each takes `shared_bytes`.
int largest_cluster(int shared_bytes);

}  // namespace scalarjit
