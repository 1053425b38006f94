#pragma once

#include <string>
#include <vector>

#include "expression/expression.hpp"
#include "operands.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit::python {

/// The C++ half of scalarjit.Kernel.
struct Kernel {
  ScalarKernel kernel;
  WantedBackend backend;
  std::vector<std::string> operand_names;
  std::vector<std::string> scalar_names;

  /// For a call's arrays or, if `width` is not 0, those of items with that many each. It refers to the
  /// kernel.
  [[nodiscard]] Labels labels(std::size_t width = 0) const;
  /// From a sequence of numbers or None, which if `items` is not 0 holds those of that many in turn.
  [[nodiscard]] std::vector<Scalar> scalars(nb::handle numbers, std::size_t items = 0) const;

  /// Throws unless the operands suit the backend, and the kernel would lose no gradient.
  void admit(Operands& operands) const;
};

/// From a sequence of axes, or "all".
std::vector<int> reduce_axes_from(nb::handle axes);

/// From a _kernel.Definition.
std::shared_ptr<const Expression> expression_of(nb::handle definition);

/// Runs the op with a workspace in scratch memory.
void run_with_workspace(const PreparedOp& op, RunArguments arguments, Stream stream);

/// Each counts from an aligned address, so that a plan makes the most of where its array really lies.
std::vector<Layout> aligned_layouts(Span<TensorView> views);

}  // namespace scalarjit::python
