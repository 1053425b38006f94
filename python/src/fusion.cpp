#include "scalarjit/fusion.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "kernel.hpp"
#include "program.hpp"

namespace scalarjit::python {
namespace {

using Values = std::vector<Value>;
using nb::literals::operator""_a;

Extent extent_from(nb::handle given) {
  if (nb::isinstance<Extent>(given)) return nb::cast<Extent>(given);
  if (std::int64_t number = 0; nb::try_cast(given, number)) return number;
  fail(ErrorCode::type, "{} must be an integer of 64 bits, or come from Fusion.extent",
       nb::repr(given).c_str());
}

Extents dynamic_extents_from(nb::handle sequence) {
  Extents extents;
  for (const nb::handle each : sequence) extents.push_back(extent_from(each));
  return extents;
}

NodeScalar node_scalar_from(nb::handle given) {
  if (nb::isinstance<NodeScalar>(given)) return nb::cast<NodeScalar>(given);
  return scalar_from(given, {[](std::size_t) { return Label{"a scalar"}; }, 0});
}

/// From a _fusion.Layout whose type is a name.
DynamicLayout dynamic_layout_from(nb::handle layout) {
  return {parse_dtype(nb::cast<std::string_view>(layout[0])), dynamic_extents_from(layout[1]),
          dynamic_extents_from(layout[2]), extent_from(layout[3])};
}

Value add_call(Fusion& self, const Kernel& kernel, const Values& values, nb::handle scalars,
               const std::vector<std::string>& dtypes, nb::handle shape, std::vector<int> reduced,
               std::string name) {
  NodeOptions options{.reduced = std::move(reduced), .name = std::move(name)};
  for (const nb::handle each : scalars) options.scalars.push_back(node_scalar_from(each));
  for (const std::string& dtype : dtypes) options.dtypes.push_back(parse_dtype(dtype));
  if (!shape.is_none()) options.shape = dynamic_extents_from(shape);
  return self.call(kernel.kernel, values, std::move(options));
}

Value add_external(Fusion& self, int number, const Values& values, nb::handle layouts, std::string name) {
  std::vector<DynamicLayout> results;
  for (const nb::handle each : layouts) results.push_back(dynamic_layout_from(each));
  return self.external(python_step(number), values, results, std::move(name));
}

Fusion load_fusion(std::string_view saved, const std::vector<std::string>& names) {
  std::map<std::string, External> steps;
  for (const std::string& name : names) steps.emplace(name, python_step(static_cast<int>(steps.size())));
  return Fusion::load(saved, steps);
}

/// Python's iteration ends at an IndexError.
Value result_of_node(const Value& self, int k) try { return self[k]; } catch (const Error& error) {
  throw Error(ErrorCode::index, error.what());
}

void bind_values(nb::module_& core) {
  nb::class_<Value>(core, "Value", "An array that a Fusion will compute. Each method adds a node.")
      .def_prop_ro("dtype", [](const Value& self) { return name_of(self.dtype()); })
      .def_prop_ro("shape", [](const Value& self) { return tuple_of(self.extents()); })
      .def("__getitem__", result_of_node)
      .def(
          "slice",
          [](const Value& self, int axis, nb::handle start, nb::handle stop, nb::handle step) {
            return self.slice(axis, extent_from(start), extent_from(stop), extent_from(step));
          },
          "axis"_a, "start"_a, "stop"_a, "step"_a = 1)
      .def("index",
           [](const Value& self, int axis, nb::handle at) { return self.index(axis, extent_from(at)); })
      .def("flip", &Value::flip)
      .def("permute", [](const Value& self, const std::vector<int>& order) { return self.permute(order); })
      .def("broadcast",
           [](const Value& self, nb::handle shape) { return self.broadcast(dynamic_extents_from(shape)); })
      .def("repeat", [](const Value& self, int axis,
                        nb::handle count) { return self.repeat(axis, extent_from(count)); })
      .def("reshape",
           [](const Value& self, nb::handle shape) { return self.reshape(dynamic_extents_from(shape)); })
      .def(
          "as_strided",
          [](const Value& self, nb::handle shape, nb::handle strides, nb::handle offset) {
            return self.as_strided(dynamic_extents_from(shape), dynamic_extents_from(strides),
                                   extent_from(offset));
          },
          "shape"_a, "strides"_a, "offset"_a = 0)
      .def(
          "pad",
          [](const Value& self, nb::handle before, nb::handle after, nb::handle fill) {
            return self.pad(dynamic_extents_from(before), dynamic_extents_from(after),
                            node_scalar_from(fill));
          },
          "before"_a, "after"_a, "fill"_a = 0);
}

}  // namespace

void bind_fusions(nb::module_& core) {
  nb::class_<Extent>(core, "Extent").def_ro("example", &Extent::value);
  nb::class_<NodeScalar>(core, "RunScalar").def_ro("position", &NodeScalar::dynamic);
  bind_values(core);
  const auto one = nb::arg();
  nb::class_<Fusion>(core, "Fusion")
      .def(nb::init<>())
      .def("extent", &Fusion::extent)
      .def("scalar", &Fusion::scalar)
      .def("input", [](Fusion& self, nb::handle layout,
                       std::string name) { return self.input(dynamic_layout_from(layout), std::move(name)); })
      .def("call", add_call, one, one, one, one, nb::arg().none(), one, one)
      .def("concat", [](Fusion& self, const Values& values, int axis) { return self.concat(values, axis); })
      .def("store", [](Fusion& self, const Value& value,
                       nb::handle layout) { return self.store(value, dynamic_layout_from(layout)); })
      .def("external", add_external)
      .def("output", nb::overload_cast<const Value&>(&Fusion::output))
      .def("output", [](Fusion& self, const Value& value,
                        nb::handle layout) { self.output(value, dynamic_layout_from(layout)); })
      .def("update", &Fusion::update)
      .def(
          "compile",
          [](const Fusion& self, std::string_view backend, int index, int alignment) {
            return self.compile({parse_backend(backend).value_or(Device::Kind::host), index}, {alignment});
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("explain", &Fusion::explain)
      .def("save", &Fusion::save)
      .def_static("load", load_fusion);
}

}  // namespace scalarjit::python
