#pragma once

#include <cstddef>
#include <functional>

#include "scalarjit/device.hpp"
#include "scalarjit/export.h"

namespace scalarjit {

/// Where a device's tensors and staging buffers come from. Both functions act in the order of the stream,
/// as cudaMallocAsync and cudaFreeAsync do, and any thread may call them. Staging and scratch memory come
/// from the driver instead during a capture, so that the graph owns them, and on the per-thread default
/// stream.
struct Allocator {
  /// Returns memory aligned to 256 bytes, or throws, or returns null. It is never asked for 0 bytes.
  std::function<void*(std::size_t bytes, Stream stream)> allocate{};
  /// Gets the size and the stream of the allocation. Work queued on that stream may still use the memory.
  std::function<void(void* pointer, std::size_t bytes, Stream stream)> deallocate{};
};

/// Replaces a device's allocator, and an empty one restores the driver's. Memory always goes back to the
/// allocator that it came from.
SCALARJIT_API void set_allocator(Device device, Allocator allocator);

}  // namespace scalarjit
