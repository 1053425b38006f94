#include "plan/shapes.hpp"

#include <fmt/ranges.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.hpp"
#include "kernel.hpp"

// The library's rule for shapes, on Python's integers, so that it serves PyTorch's symbolic ones too.

namespace scalarjit::python {
namespace {

struct Integer {
  Integer(int number) : value(nb::int_(number)) {}
  explicit Integer(nb::object number) : value(std::move(number)) {}

  friend bool operator==(const Integer& a, const Integer& b) { return a.value.equal(b.value); }
  friend bool operator<(const Integer& a, const Integer& b) { return a.value < b.value; }
  friend Integer abs(const Integer& a) { return Integer(checked(PyNumber_Absolute(a.value.ptr()))); }

  nb::object value;
};

std::string tuple_text(Span<Integer> integers) {
  std::vector<std::string> parts;
  for (const Integer& integer : integers) parts.emplace_back(nb::str(integer.value).c_str());
  return fmt::format("({})", fmt::join(parts, ", "));
}

std::vector<Integer> integers_of(nb::handle sequence) {
  std::vector<Integer> integers;
  for (const nb::handle item : sequence) integers.emplace_back(nb::borrow(item));
  return integers;
}

nb::tuple shape_and_order(const NewShape<Integer>& shape) {
  nb::list extents;
  for (const Integer& extent : shape.extents) extents.append(extent.value);
  return nb::make_tuple(nb::tuple(extents), shape.order);
}

/// Its position, its name, whether it is an output, whether that is reduced, its extents and its strides.
using DescribedArray = std::tuple<std::size_t, std::string, bool, bool, nb::object, nb::object>;

nb::tuple output_shapes(const std::vector<DescribedArray>& arrays, nb::handle stated, nb::handle axes) {
  std::vector<std::pair<std::vector<Integer>, std::vector<Integer>>> numbers;
  numbers.reserve(arrays.size());
  std::vector<Shaped<Integer>> operands;
  for (const auto& [position, name, is_output, is_reduced, extents, strides] : arrays) {
    const auto& own = numbers.emplace_back(integers_of(extents), integers_of(strides));
    operands.push_back({position, name, is_output, own.first, own.second, is_reduced});
  }
  const auto [whole, with_ones, without] = infer_outputs(
      operands, stated.is_none() ? std::nullopt : std::optional(integers_of(stated)), reduce_axes_from(axes));
  return nb::make_tuple(shape_and_order(whole), shape_and_order(with_ones), shape_and_order(without));
}

}  // namespace

void bind_shapes(nb::module_& core) {
  core.def("output_shapes", output_shapes, nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace scalarjit::python
