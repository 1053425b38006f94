#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "scalarjit/error.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::python {
namespace {

nb::dict counter_totals() {
  const Counters now = counters();
  nb::dict totals;
  totals["compiles"] = now.compiles;
  totals["memory_hits"] = now.memory_hits;
  totals["disk_hits"] = now.disk_hits;
  totals["memcpys"] = now.memcpys;
  totals["launches"] = now.launches;
  return totals;
}

void suggest_nvrtc(const nb::bytes& path) {
  Settings changed = settings();
  if (!changed.nvrtc.empty()) return;
  changed.nvrtc = path.c_str();
  set_settings(changed);
}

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
  core.def("stats", counter_totals);
  core.def("suggest_nvrtc", suggest_nvrtc);
  bind_kernels(core);
  bind_copies(core);
}

}  // namespace
}  // namespace scalarjit::python

NB_MODULE(_core, core) { scalarjit::python::bind_module(core); }  // NOLINT: the macro's own code.
