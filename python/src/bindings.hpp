#pragma once

#include "objects.hpp"

// The parts of the module scalarjit._core. scalarjit/_core.pyi lists what they define.

namespace scalarjit::python {

void bind_kernels(nb::module_& core);
void bind_prepared_ops(nb::module_& core);
void bind_dynamic_ops(nb::module_& core);
void bind_inspection(nb::module_& core);
void bind_functions(nb::module_& core);
void bind_gradients(nb::module_& core);
void bind_shapes(nb::module_& core);
void bind_copies(nb::module_& core);
void bind_override(nb::module_& core);
void bind_batches(nb::module_& core);
void bind_fusions(nb::module_& core);
void bind_programs(nb::module_& core);
void bind_graph_runner(nb::module_& core);
void bind_streams(nb::module_& core);
void bind_settings(nb::module_& core);

}  // namespace scalarjit::python
