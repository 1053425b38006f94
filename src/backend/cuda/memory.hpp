#pragma once

#include <cstddef>

#include "backend/cuda/context.hpp"

namespace scalarjit {

/// A GPU's memory in the order of a stream. A context of the GPU must be current.
class GpuMemory {
 public:
  explicit GpuMemory(const Gpu& gpu);

  [[nodiscard]] void* allocate(std::size_t bytes, Stream stream) const;
  /// On a GPU without memory pools this waits for the stream.
  void deallocate(void* pointer, Stream stream) const;

 private:
  void check_no_capture(Stream stream) const;

  const Gpu& gpu_;
  bool has_pools_;
};

/// Whether work for the stream goes into a graph. A context must be current.
bool is_being_captured(const Driver& driver, Stream stream);

}  // namespace scalarjit
