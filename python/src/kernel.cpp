#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "operands.hpp"
#include "runtime/backend.hpp"
#include "runtime/call_cache.hpp"
#include "scalarjit/scalar_kernel.hpp"

namespace scalarjit::python {
namespace {

struct Kernel {
  ScalarKernel kernel;
  Device::Kind backend;
};

/// A prepared op, and the direct call that stands in for it on arrays that it does not fit.
struct Prepared {
  Kernel direct;
  PreparedOp op;
  std::vector<Layout> layouts;
};

OperandKind parse_operand_kind(std::string_view name) {
  std::string known;
  for (const OperandKind kind : {OperandKind::automatic, OperandKind::in, OperandKind::out,
                                 OperandKind::inout, OperandKind::raw, OperandKind::raw_out}) {
    if (name == name_of(kind)) return kind;
    known.append(" ").append(name_of(kind));
  }
  fail(ErrorCode::invalid_argument, "unknown operand kind '{}'; the kinds are{}", name, known);
}

void construct_kernel(Kernel* self, std::string_view expression, const std::vector<std::string>& scalars,
                      const std::string& preamble, const std::vector<std::string>& kinds, bool fast_math,
                      std::string_view backend) {
  KernelOptions options{.preamble = preamble, .fast_math = fast_math};
  for (const std::string& name : scalars) options.scalars.push_back(parse_dtype(name));
  for (const std::string& name : kinds) options.kinds.push_back(parse_operand_kind(name));
  new (self) Kernel{ScalarKernel(expression, options), parse_backend(backend)};
}

/// Kernel.__call__ is a type slot, because matching arguments in general would take longer than the rest of
/// the binding.
PyObject* call_kernel(PyObject* self, PyObject* arrays, PyObject* keywords) try {
  if (!nb::inst_ready(self)) fail(ErrorCode::type, "the Kernel's __init__ has not run");
  const Kernel& called = *nb::inst_ptr<Kernel>(self);
  std::vector<Scalar> scalars;
  nb::object stream = nb::none();
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t next = 0; keywords != nullptr && PyDict_Next(keywords, &next, &name, &value) != 0;) {
    const auto keyword = nb::cast<std::string_view>(nb::handle(name));
    if (keyword == "scalars") {
      scalars = scalars_from(value);
    } else if (keyword == "stream") {
      stream = nb::borrow(value);
    } else {
      fail(ErrorCode::type, "a kernel takes the keywords scalars and stream, but not {}", keyword);
    }
  }
  const Operands operands(items_of(arrays), called.kernel.kinds(), stream, Purpose::run);
  operands.require(called.backend);
  operands.run([&] { called.kernel(operands.views(), scalars, operands.stream()); });
  Py_RETURN_NONE;
} catch (...) {
  raise_current_exception();
  return nullptr;
}

/// Each counts from an aligned address, so that a plan makes the most of where its array really lies.
std::vector<Layout> aligned_layouts(Span<TensorView> views) {
  std::vector<Layout> layouts;
  for (const TensorView& view : views) layouts.push_back(aligned_layout(view));
  return layouts;
}

Prepared prepare_kernel(const Kernel& self, const nb::tuple& arrays) {
  const Operands operands(items_of(arrays), self.kernel.kinds(), nb::none(), Purpose::run);
  operands.require(self.backend);
  const Span<TensorView> views = operands.views();
  const Device device = views.empty() ? Device::host() : views[0].device;
  for (const TensorView& view : views) {
    if (view.device == device) continue;
    fail(ErrorCode::invalid_argument,
         "x{} is on {} and x0 on {}, but a kernel's operands must share a device", &view - views.data(),
         to_string(view.device), to_string(device));
  }
  const std::vector<Layout> layouts = aligned_layouts(views);
  const nb::gil_scoped_release release;
  return {self, self.kernel.prepare(device, layouts, {.alignment = useful_alignment}), layouts};
}

/// Launches nothing if an array has been changed in place, or if the arrays overlap.
bool try_prepared(const Prepared& self, Span<TensorView> views, Span<Scalar> scalars, Stream stream) {
  const auto fits = [&](const TensorView& view, const Layout& layout) {
    return view.device == self.op.device() && aligned_layout(view) == layout;
  };
  if (!std::ranges::equal(views, self.layouts, fits)) return false;
  std::array<void*, max_operands> pointers;
  std::ranges::transform(views, pointers.begin(), [](const auto& view) { return aligned_start(view).base; });
  try {
    self.op.run({.pointers = {pointers.data(), views.size()}, .scalars = scalars}, stream);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::overlap && error.code() != ErrorCode::overlap_undecided) throw;
    return false;
  }
}

void run_prepared(const Prepared& self, const nb::tuple& arrays, nb::handle numbers, nb::handle stream) {
  const std::vector<Scalar> scalars = scalars_from(numbers);
  const Operands operands(items_of(arrays), self.op.kinds(), stream, Purpose::run);
  operands.require(self.direct.backend);
  operands.run([&] {
    if (try_prepared(self, operands.views(), scalars, operands.stream())) return;
    self.direct.kernel(operands.views(), scalars, operands.stream());
  });
}

nb::dict inspect_kernel(const Kernel& self, const nb::tuple& arrays, std::optional<std::string> architecture,
                        bool prepared) {
  const Operands operands(items_of(arrays), {}, nb::none(), Purpose::inspect);
  const Span<TensorView> views = operands.views();
  if (!architecture) {
    architecture = to_string(backend_for(views.empty() ? Device::host() : views[0].device).architecture());
  }
  const std::vector<Layout> layouts = aligned_layouts(views);
  const Inspection seen = prepared
                              ? self.kernel.inspect(layouts, *architecture, {.alignment = useful_alignment})
                              : self.kernel.inspect_call(layouts, *architecture);
  nb::list accesses;
  for (const auto& [dtype, kind, strides, access] : seen.operands) {
    accesses.append(nb::make_tuple(name_of(kind), name_of(dtype), tuple_of(strides), access));
  }
  nb::list weighed;
  for (const auto& [plan, cost] : seen.weighed) weighed.append(nb::make_tuple(plan, cost));

  nb::dict facts;
  facts["architecture"] = *architecture;
  facts["schedule"] = name_of(seen.schedule);
  facts["reason"] = seen.reason;
  facts["merged axes"] = tuple_of(seen.extents);
  facts["tile"] = tuple_of(seen.tile);
  facts["cell"] = tuple_of(seen.cell);
  facts["blocks"] = seen.blocks;
  facts["threads"] = seen.threads;
  facts["shared bytes"] = seen.shared_bytes;
  facts["index bits"] = seen.index_bits;
  facts["kernel"] = seen.kernel_name;
  facts["signature"] = seen.signature;
  facts["operands"] = accesses;
  facts["weighed"] = weighed;
  facts["source"] = seen.source;
  return facts;
}

nb::tuple kinds_of(const Kernel& self) {
  nb::list names;
  for (const OperandKind kind : self.kernel.kinds()) names.append(name_of(kind));
  return nb::tuple(names);
}

}  // namespace

void bind_kernels(nb::module_& core) {
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {0, nullptr}};
  nb::class_<Prepared>(core, "Prepared")
      .def("run", run_prepared, nb::arg(), nb::arg().none(), nb::arg().none());
  nb::class_<Kernel>(core, "Kernel", nb::type_slots(slots))
      .def("__init__", construct_kernel)
      .def_prop_ro("kinds", kinds_of, "Each operand's kind: 'in', 'out', 'inout', 'raw' or 'raw_out'.")
      .def("_prepare", prepare_kernel)
      .def("_inspect", inspect_kernel, nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace scalarjit::python
