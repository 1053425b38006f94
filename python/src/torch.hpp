#pragma once

#include <optional>

#include "framework.hpp"

// What PyTorch's tensors mean beyond their memory. Every call asks these, so they are kept short.

namespace scalarjit::python {

/// Whether an argument is a tensor while PyTorch builds a graph, which would lack work that it does not see.
bool is_traced(Span<PyObject*> arguments);

/// The same, or while any dispatch mode, such as that of fake tensors, wants to see every operator.
bool is_watched(Span<PyObject*> arguments);

/// Whether autograd would follow any of the arguments through an operator.
bool is_followed(Span<PyObject*> arguments);

/// Autograd's view of the tensors of one call. It asks for PyTorch's modes once, since a batch has thousands.
class Autograd {
 public:
  /// Whether it would follow the tensor's values through an operator, in either direction.
  bool follows(const Framework& torch, nb::handle tensor);
  /// Throws if a write to the tensor would need a derivative.
  void check_output(const Framework& torch, nb::handle tensor, Argument array);

 private:
  bool records(nb::handle tensor);

  std::optional<bool> is_enabled_;
  std::optional<bool> has_duals_;
};

/// Throws if it is one outside inference mode, as PyTorch would.
bool is_inference_output(nb::handle tensor, Argument array);

/// Tells autograd of writes to a list of tensors.
void increment_versions(nb::handle tensors);

/// Whether a tensor's values differ from what its memory holds, which DLPack does not say: it is lazily
/// conjugated or negated, or is a zero tensor. Throws for any other tensor that has no memory.
bool is_lazy_tensor(nb::handle tensor, const TensorView& view, Argument array, bool is_output);

}  // namespace scalarjit::python
