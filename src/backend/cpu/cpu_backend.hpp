#pragma once

#include "runtime/backend.hpp"

namespace scalarjit {

/// Runs a kernel's blocks on the calling thread and the pool's, and finishes each call before it returns.
Backend& cpu_backend();

}  // namespace scalarjit
