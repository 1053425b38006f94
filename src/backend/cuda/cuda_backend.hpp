#pragma once

#include "runtime/backend.hpp"

namespace scalarjit {

/// A loaded kernel's handle is a CUkernel. Throws if there is no such GPU.
Backend& cuda_backend(Device device);

}  // namespace scalarjit
