#pragma once

#include "dlpack.hpp"
#include "objects.hpp"

namespace scalarjit::python {

/// What is known of one type of array. The calls that most operands need are made from here, and the rest is
/// in scalarjit/_frameworks.py.
struct Framework {
  /// The Python half, a _frameworks.Framework.
  nb::object adapter;
  /// Null if the type's arrays must come through capsules.
  const dlpack::Exchange* exchange = nullptr;
  bool is_immutable = false;
  /// These two are set for PyTorch alone.
  nb::object is_grad_enabled{};
  nb::object increment_version{};

  [[nodiscard]] bool is_torch() const { return is_grad_enabled.is_valid(); }
};

/// Lives until the process ends.
const Framework& framework_of(nb::handle array);

/// Whether a PyTorch tensor's values differ from what its memory holds, which DLPack does not say: it is
/// lazily conjugated or negated, or is a zero tensor. Throws for any other tensor that has no memory.
bool is_lazy_tensor(nb::handle tensor, const TensorView& view, std::size_t operand, bool is_output);

/// Throws if writing to a PyTorch tensor now would leave autograd with wrong gradients.
void check_gradient(const Framework& torch, nb::handle tensor, std::size_t operand);

}  // namespace scalarjit::python
