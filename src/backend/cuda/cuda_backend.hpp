#pragma once

#include <string>

#include "runtime/backend.hpp"

namespace scalarjit {

/// A loaded kernel's handle is a CUkernel. Throws if there is no such GPU.
Backend& cuda_backend(Device device);

/// `binary` is a cubin or PTX.
LoadedKernel load_in_current_context(const std::string& binary, const KernelSource& source);

}  // namespace scalarjit
