#pragma once

#include <functional>
#include <optional>

#include "fusion/memory.hpp"
#include "program/steps.hpp"

namespace scalarjit::program {

/// A program for one set of dynamic extents, with its kernels loaded. It is immutable.
struct Instance {
  /// Compiles on all cores. Steps that differ only in their buffers are planned and compiled once.
  Instance(const Description& description, Span<std::int64_t> extents, Device device,
           const ProgramOptions& options);

  /// Runs a step that is a kernel. `scratch` has the room that its op needs.
  void run_kernel(std::size_t number, const std::function<void*(int buffer)>& address_of,
                  Span<Scalar> scalars, void* scratch, Stream stream) const;

  Steps steps;
  std::vector<std::optional<PreparedOp>> ops;  ///< For each step but the external ones.
  fusion::MemoryPlan memory;
};

}  // namespace scalarjit::program
