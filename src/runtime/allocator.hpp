#pragma once

#include <cstddef>
#include <memory>

#include "scalarjit/device.hpp"

namespace scalarjit {

/// Memory from the device's current allocator, freed in the order of the same stream. Null for 0 bytes.
std::shared_ptr<void> allocate_memory(Device device, std::size_t bytes, Stream stream);

}  // namespace scalarjit
