#pragma once

#include "framework.hpp"

// What PyTorch's tensors mean beyond their memory. Every call asks these, so they are kept short.

namespace scalarjit::python {

/// Whether an argument is a tensor while PyTorch builds a graph, which would lack work that it does not see.
bool is_traced(Span<PyObject*> arguments);

/// The same, or while any dispatch mode, such as that of fake tensors, wants to see every operator.
bool is_watched(Span<PyObject*> arguments);

/// Whether autograd, in either direction, would follow the tensor's values through an operator.
bool wants_gradient(const Framework& torch, nb::handle tensor);

/// Throws where PyTorch would refuse to write to the tensor.
void check_writable(nb::handle tensor, std::size_t operand);

/// Tells autograd of a write.
void increment_version(nb::handle tensor);

/// Whether a tensor's values differ from what its memory holds, which DLPack does not say: it is lazily
/// conjugated or negated, or is a zero tensor. Throws for any other tensor that has no memory.
bool is_lazy_tensor(nb::handle tensor, const TensorView& view, std::size_t operand, bool is_output);

}  // namespace scalarjit::python
