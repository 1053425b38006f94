#pragma once

#include <vector>

#include "kernel.hpp"

// Python gives a batch as one list of arrays, item after item, with `width` of them in each.

namespace scalarjit::python {

/// The kind of each of `count` arrays.
std::vector<OperandKind> batch_kinds(const Kernel& kernel, std::size_t width, std::size_t count);

/// A direct call. `scalars` are those of each item in turn if `are_per_item`, and otherwise serve all.
void call_batch(const Kernel& kernel, Span<TensorView> views, std::size_t width, Span<Scalar> scalars,
                bool are_per_item, Stream stream);

}  // namespace scalarjit::python
