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

/// Its position among the parameters and among the kernel's operands, its name, whether it is an output,
/// whether that is reduced, and its extents and its strides, which are None for an output that is yet to be
/// made.
using DescribedArray = std::tuple<std::size_t, std::size_t, std::string, bool, bool, nb::object, nb::object>;

nb::tuple output_shapes(const std::vector<DescribedArray>& arrays, nb::handle stated, nb::handle axes,
                        bool keeps_axes, nb::handle definition) {
  std::vector<std::pair<std::vector<Integer>, std::vector<Integer>>> numbers;
  numbers.reserve(arrays.size());
  std::vector<Shaped<Integer>> given;
  std::vector<Shaped<Integer>> by_slot;
  for (const auto& [position, slot, name, is_output, is_reduced, extents, strides] : arrays) {
    if (extents.is_none()) continue;
    const auto& own = numbers.emplace_back(integers_of(extents), integers_of(strides));
    given.push_back({position, name, is_output, own.first, own.second, is_reduced});
    by_slot.emplace_back(given.back()).operand = slot;
  }
  const NewShape<Integer> whole =
      infer_shape(given, stated.is_none() ? std::nullopt : std::optional(integers_of(stated)));
  const std::uint32_t stated_axes = reduced_axes_of(reduce_axes_from(axes), whole.extents);
  std::vector<std::uint32_t> lacked;
  if (!definition.is_none()) {
    const std::shared_ptr<const Expression> text = expression_of(definition);
    lacked =
        reduced_axes_of_outputs(text->program, axes_for(text->program, stated_axes, by_slot, whole.extents));
  }

  nb::dict shapes;
  auto next = given.begin();
  for (const auto& [position, slot, name, is_output, is_reduced, extents, strides] : arrays) {
    const std::uint32_t own = !is_reduced ? 0 : lacked.empty() ? stated_axes : lacked[slot];
    if (extents.is_none()) {
      shapes[nb::int_(position)] = nb::make_tuple(shape_and_order(whole.reduced(own, keeps_axes)),
                                                  shape_and_order(whole.reduced(own, true))[0]);
    } else if (const Shaped<Integer>& array = *next++; is_output) {
      check_output_shape(array, whole, own);
    }
  }
  return nb::make_tuple(shape_and_order(whole), shapes);
}

}  // namespace

void bind_shapes(nb::module_& core) {
  core.def("output_shapes", output_shapes, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg().none());
}

}  // namespace scalarjit::python
