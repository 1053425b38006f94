#include "kernel.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "cases/syntax.hpp"
#include "core/fail.hpp"
#include "expression/expression.hpp"
#include "expression/names.hpp"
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

/// `own` counts within an item of `width`, if that is not 0.
Label label_in_item(std::size_t index, std::size_t width, const auto& own) {
  if (width == 0) return own(index);
  Label label = own(index % width);
  label.name.insert(0, fmt::format("item {}: ", index / width));
  return label;
}

/// A kernel that differs from `base` only in what the two can differ in and still share their plans.
void construct_variant(Kernel* self, nb::handle definition, const Kernel& base) {
  const nb::object shape = definition.attr("shape");
  const ScalarKernel kernel = base.kernel.over(reduce_axes_from(definition.attr("reduce_axes")));
  new (self) Kernel{shape.is_none() ? kernel : kernel.with_shape(extents_from(shape)), base.backend,
                    base.operand_names, base.scalar_names};
}

/// From a _kernel.Definition.
KernelOptions options_from(nb::handle definition) {
  KernelOptions options{.preamble = field_of<std::string>(definition, "preamble"),
                        .fast_math = field_of<bool>(definition, "fast_math"),
                        .tuning = tuning_from(definition.attr("tuning")),
                        .reduce_axes = reduce_axes_from(definition.attr("reduce_axes")),
                        .batch_invariant = field_of<bool>(definition, "batch_invariant"),
                        .out_of_range = parse_out_of_range(field_of<std::string>(definition, "out_of_range")),
                        .operand_names = field_of<Names>(definition, "operand_names"),
                        .scalar_names = field_of<Names>(definition, "scalar_names")};
  for (const auto& name : field_of<Names>(definition, "scalars"))
    options.scalars.push_back(parse_dtype(name));
  for (const auto& name : field_of<Names>(definition, "kinds")) options.kinds.push_back(parse_kind(name));
  return options;
}

void construct_kernel(Kernel* self, nb::handle definition) {
  const KernelOptions options = options_from(definition);
  construct_variant(self, definition,
                    {ScalarKernel(field_of<std::string>(definition, "expression"), options),
                     parse_backend(field_of<std::string>(definition, "backend")), options.operand_names,
                     options.scalar_names});
}

/// The texts with their included files, and which of the names they have anywhere but in comments and
/// strings.
nb::tuple scan_texts(nb::handle texts, Names names) {
  const lex::Source source(field_of<std::string>(texts, "preamble"),
                           field_of<std::string>(texts, "expression"));
  const lex::LexedText preamble("preamble", source.preamble_text().bytes);
  const lex::LexedText expression("expression", source.expression_text().bytes);
  std::erase_if(names, [&](std::string_view name) {
    return std::ranges::count(preamble.tokens(), name, &lex::Token::text) == 0 &&
           std::ranges::count(expression.tokens(), name, &lex::Token::text) == 0;
  });
  const std::string whole = preamble.text().bytes + '\0' + expression.text().bytes;
  return nb::make_tuple(nb::bytes(whole.data(), whole.size()), names);
}

std::uint32_t used_after_reductions(nb::handle definition) {
  const auto expression = expression_of(definition);
  return expression->passes.empty() ? 0 : expression->passes.back().operands;
}

void run_kernel(const Kernel& self, nb::handle arrays, nb::handle numbers, nb::handle stream,
                nb::handle shape) {
  const std::vector<Scalar> scalars = self.scalars(numbers);
  const ScalarKernel kernel = shape.is_none() ? self.kernel : self.kernel.with_shape(extents_from(shape));
  Operands operands(items_of(arrays), kernel.kinds(), stream, Purpose::run, self.labels());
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
  Operands operands(items_of(arrays), {}, nb::none(), Purpose::inspect, self.labels());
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

void Kernel::admit(Operands& operands) const {
  operands.require(backend);
  operands.refuse_lost_gradient();
}

Labels Kernel::labels(std::size_t width) const {
  return [this, width](std::size_t index) {
    return label_in_item(index, width, [&](std::size_t own) {
      return own < operand_names.size() ? Label{operand_names[own], static_cast<int>(own)}
                                        : numbered_operand(own);
    });
  };
}

std::vector<Scalar> Kernel::scalars(nb::handle numbers, std::size_t items) const {
  return scalars_from(numbers, [this, width = items == 0 ? 0 : nb::len(numbers) / items](std::size_t index) {
    return label_in_item(index, width, [&](std::size_t own) {
      return Label{own < scalar_names.size() ? "scalar " + scalar_names[own]
                                             : fmt::format("scalar s{}", own)};
    });
  });
}

std::shared_ptr<const Expression> expression_of(nb::handle definition) {
  return read_expression(field_of<std::string>(definition, "expression"), options_from(definition));
}

std::vector<int> reduce_axes_from(nb::handle axes) {
  std::vector<int> result = {all_axes};
  if (nb::isinstance<nb::str>(axes) || nb::try_cast(axes, result)) return result;
  fail(ErrorCode::type, "reduce_axes cannot be {}", nb::repr(axes).c_str());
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
  core.def("scan_texts", scan_texts);
  core.def("is_usable_name", is_usable_name);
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
