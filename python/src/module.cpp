#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "core/dtype.hpp"
#include "scalarjit/error.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::python {
namespace {

void translate_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error&) {
    raise_current_exception();
  }
}

void bind_module(nb::module_& core) {
  // Kernels in the globals of modules that outlive the interpreter are no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  core.attr("version") = version();
  core.def("short_name", [](std::string_view dtype) { return name_of(parse_dtype(dtype)); });
  core.def("cpp_name", [](std::string_view dtype) { return cpp_name_of(parse_dtype(dtype)); });
  bind_kernels(core);
  bind_prepared_ops(core);
  bind_dynamic_ops(core);
  bind_inspection(core);
  bind_functions(core);
  bind_gradients(core);
  bind_shapes(core);
  bind_copies(core);
  bind_override(core);
  bind_batches(core);
  bind_fusions(core);
  bind_programs(core);
  bind_graph_runner(core);
  bind_streams(core);
  bind_settings(core);
}

}  // namespace
}  // namespace scalarjit::python

NB_MODULE(_core, core) { scalarjit::python::bind_module(core); }  // NOLINT: the macro's own code.
