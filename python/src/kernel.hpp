#pragma once

#include <vector>

#include "operands.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit::python {

/// The C++ half of scalarjit.Kernel.
struct Kernel {
  ScalarKernel kernel;
  Device::Kind backend;

  /// Throws unless the operands suit the backend, and the kernel would lose no gradient.
  void admit(const Operands& operands) const;
};

/// The device of all these operands, or the host if there are none. Throws if they differ.
Device common_device(Span<TensorView> views);

/// Runs the op with a workspace in scratch memory.
void run_with_workspace(const PreparedOp& op, RunArguments arguments, Stream stream);

/// Each counts from an aligned address, so that a plan makes the most of where its array really lies.
std::vector<Layout> aligned_layouts(Span<TensorView> views);

}  // namespace scalarjit::python
