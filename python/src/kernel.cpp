#include "kernel.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "cases/syntax.hpp"
#include "core/fail.hpp"
#include "expression/expression.hpp"
#include "runtime/allocator.hpp"
#include "runtime/call_cache.hpp"
#include "runtime/prepared_op.hpp"
#include "torch.hpp"

namespace scalarjit::python {
namespace {

using Names = std::vector<std::string>;

/// A field of a named tuple, whose name is also that of the user's argument.
template <class T>
T field_of(nb::handle fields, const char* name) {
  const nb::object value = fields.attr(name);
  if (T result{}; nb::try_cast(value, result)) return result;
  fail(ErrorCode::type, "{} cannot be {}", name, nb::repr(value).c_str());
}

Tuning tuning_from(nb::handle fields) {
  Tuning tuning{.tile = field_of<std::vector<std::int64_t>>(fields, "tile"),
                .threads = field_of<int>(fields, "threads"),
                .two_passes = field_of<bool>(fields, "two_passes")};
  if (!fields.attr("schedule").is_none()) {
    tuning.schedule = parse_schedule(field_of<std::string>(fields, "schedule"));
  }
  return tuning;
}

std::vector<std::int64_t> extents_from(nb::handle shape) {
  std::vector<std::int64_t> extents(1);
  if (nb::try_cast(shape, extents[0]) || nb::try_cast(shape, extents)) return extents;
  fail(ErrorCode::type, "the shape is {}, but must be an integer or a sequence of them",
       nb::repr(shape).c_str());
}

std::vector<int> reduce_axes_of(nb::handle definition) {
  if (nb::isinstance<nb::str>(definition.attr("reduce_axes"))) return {all_axes};
  return field_of<std::vector<int>>(definition, "reduce_axes");
}

/// A kernel that differs from `base` only in what the two can differ in and still share their plans.
void construct_variant(Kernel* self, nb::handle definition, const Kernel& base) {
  const nb::object shape = definition.attr("shape");
  const ScalarKernel kernel = base.kernel.over(reduce_axes_of(definition));
  new (self) Kernel{shape.is_none() ? kernel : kernel.with_shape(extents_from(shape)), base.backend};
}

/// From a _kernel.Definition.
KernelOptions options_from(nb::handle definition) {
  KernelOptions options{
      .preamble = field_of<std::string>(definition, "preamble"),
      .fast_math = field_of<bool>(definition, "fast_math"),
      .tuning = tuning_from(definition.attr("tuning")),
      .reduce_axes = reduce_axes_of(definition),
      .batch_invariant = field_of<bool>(definition, "batch_invariant"),
      .out_of_range = parse_out_of_range(field_of<std::string>(definition, "out_of_range"))};
  for (const auto& name : field_of<Names>(definition, "scalars"))
    options.scalars.push_back(parse_dtype(name));
  for (const auto& name : field_of<Names>(definition, "kinds")) options.kinds.push_back(parse_kind(name));
  return options;
}

void construct_kernel(Kernel* self, nb::handle definition) {
  construct_variant(self, definition,
                    {ScalarKernel(field_of<std::string>(definition, "expression"), options_from(definition)),
                     parse_backend(field_of<std::string>(definition, "backend"))});
}

std::shared_ptr<const Expression> expression_of(nb::handle definition) {
  return read_expression(field_of<std::string>(definition, "expression"), options_from(definition));
}

nb::bytes text_with_includes(nb::handle definition) {
  const auto expression = expression_of(definition);
  const std::string text = (std::string(expression->preamble) + '\0').append(expression->text);
  return nb::bytes(text.data(), text.size());
}

std::uint32_t used_after_reductions(nb::handle definition) {
  const auto expression = expression_of(definition);
  return expression->passes.empty() ? 0 : expression->passes.back().operands;
}

void run_kernel(const Kernel& self, nb::handle arrays, nb::handle numbers, nb::handle stream,
                nb::handle shape) {
  const std::vector<Scalar> scalars = scalars_from(numbers);
  const ScalarKernel kernel = shape.is_none() ? self.kernel : self.kernel.with_shape(extents_from(shape));
  const Operands operands(items_of(arrays), kernel.kinds(), stream, Purpose::run);
  self.admit(operands);
  operands.run([&] { kernel(operands.views(), scalars, operands.stream()); });
}

/// Kernel.__call__ is a type slot, because matching arguments in general would take longer than the rest of
/// the binding.
PyObject* call_kernel(PyObject* self, PyObject* arrays, PyObject* keywords) try {
  if (!nb::inst_ready(self)) fail(ErrorCode::type, "the Kernel's __init__ has not run");
  nb::handle scalars = Py_None;
  nb::handle stream = Py_None;
  nb::handle shape = Py_None;
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t next = 0; keywords != nullptr && PyDict_Next(keywords, &next, &name, &value) != 0;) {
    const auto keyword = nb::cast<std::string_view>(nb::handle(name));
    if (keyword == "scalars") {
      scalars = value;
    } else if (keyword == "stream") {
      stream = value;
    } else if (keyword == "shape") {
      shape = value;
    } else {
      fail(ErrorCode::type, "a kernel takes the keywords scalars, stream and shape, but not {}", keyword);
    }
  }
  if (is_traced(items_of(arrays))) {
    nb::handle(self).attr("_trace")(nb::handle(arrays), scalars, stream, shape);
  } else {
    run_kernel(*nb::inst_ptr<Kernel>(self), arrays, scalars, stream, shape);
  }
  Py_RETURN_NONE;
} catch (...) {
  raise_current_exception();
  return nullptr;
}

bool compile_ahead(const Kernel& self, const nb::tuple& arrays) {
  const Operands operands(items_of(arrays), {}, nb::none(), Purpose::inspect);
  operands.require(self.backend);
  const nb::gil_scoped_release release;
  return self.kernel.compile_ahead(operands.views());
}

nb::tuple kinds_of(const Kernel& self) {
  nb::list names;
  for (const OperandKind kind : self.kernel.kinds()) names.append(name_of(kind));
  return nb::tuple(names);
}

}  // namespace

void Kernel::admit(const Operands& operands) const {
  operands.require(backend);
  operands.refuse_lost_gradient();
}

Device common_device(Span<TensorView> views) {
  const Device device = views.empty() ? Device::host() : views[0].device;
  for (const TensorView& view : views) {
    if (view.device == device) continue;
    fail(ErrorCode::invalid_argument,
         "x{} is on {} and x0 on {}, but a kernel's operands must share a device", &view - views.data(),
         to_string(view.device), to_string(device));
  }
  return device;
}

void run_with_workspace(const PreparedOp& op, RunArguments arguments, Stream stream) {
  const std::size_t bytes = workspace_used(PreparedOp::State::of(op), arguments);
  const std::shared_ptr<void> workspace = allocate_scratch(op.device(), bytes, stream);
  arguments.workspace = workspace.get();
  op.run(arguments, stream);
}

std::vector<Layout> aligned_layouts(Span<TensorView> views) {
  std::vector<Layout> layouts;
  for (const TensorView& view : views) layouts.push_back(aligned_layout(view));
  return layouts;
}

void bind_kernels(nb::module_& core) {
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {0, nullptr}};
  core.def("text_with_includes", text_with_includes);
  core.def("used_after_reductions", used_after_reductions);
  nb::class_<Kernel>(core, "Kernel", nb::type_slots(slots))
      .def("__init__", construct_kernel)
      .def("__init__", construct_variant)
      .def_prop_ro("kinds", kinds_of, "Each operand's kind, such as 'in' or 'out'.")
      .def("_compile_ahead", compile_ahead)
      .def("_run", [](const Kernel& self, const nb::tuple& arrays, nb::handle scalars) {
        run_kernel(self, arrays, scalars, nb::none(), nb::none());
      });
}

}  // namespace scalarjit::python
