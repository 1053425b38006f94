#pragma once

#include "runtime/backend.hpp"

namespace scalarjit {

/// Runs the GPU's own source on the calling thread, and finishes each call before it returns.
Backend& simulator_backend();

}  // namespace scalarjit
