#pragma once

#include "objects.hpp"

// The parts of the module scalarjit._core. scalarjit/_core.pyi lists what they define.

namespace scalarjit::python {

void bind_kernels(nb::module_& core);
void bind_copies(nb::module_& core);

/// A list of numbers as a tuple.
inline nb::tuple tuple_of(Span<std::int64_t> values) {
  nb::list list;
  for (const std::int64_t value : values) list.append(value);
  return nb::tuple(list);
}

}  // namespace scalarjit::python
