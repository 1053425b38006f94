#include "batch.hpp"

#include <nanobind/stl/string_view.h>

#include <utility>

#include "bindings.hpp"
#include "scalarjit/copy.hpp"
#include "torch.hpp"

namespace scalarjit::python {
namespace {

using Views = Span<TensorView>;

Labels copy_labels(std::size_t outputs) {
  return [outputs](std::size_t index) {
    return Label{index < outputs ? fmt::format("destination {}", index)
                                 : fmt::format("source {}", index - outputs)};
  };
}

// These two do nothing and return false under a tracer.

bool run_batch(const Kernel& kernel, const nb::tuple& arrays, std::size_t width, nb::handle numbers,
               bool are_per_item, nb::handle stream) {
  if (is_traced(items_of(arrays))) return false;
  const std::vector<Scalar> scalars = kernel.scalars(numbers, are_per_item ? arrays.size() / width : 0);
  Operands operands(items_of(arrays), batch_kinds(kernel, width, arrays.size()), stream, Purpose::run,
                    kernel.labels(width));
  kernel.admit(operands);
  operands.run(
      [&] { call_batch(kernel, operands.views(), width, scalars, are_per_item, operands.stream()); });
  return true;
}

/// The first `outputs` of the arrays are the destinations, and the rest the sources.
template <void Copy(Views destinations, Views sources, int axis, Stream stream)>
bool run_copies(const nb::tuple& arrays, std::size_t outputs, int axis, std::string_view backend,
                nb::handle stream) {
  if (is_traced(items_of(arrays))) return false;
  Operands operands(items_of(arrays), std::vector(outputs, OperandKind::out), stream, Purpose::run,
                    copy_labels(outputs));
  operands.require(parse_backend(backend));
  operands.refuse_lost_gradient();
  const Views views = operands.views();
  operands.run([&] {
    Copy({views.data(), outputs}, {views.data() + outputs, views.size() - outputs}, axis, operands.stream());
  });
  return true;
}

void copy_pairs(Views to, Views from, int /*axis*/, Stream stream) { copy_all(to, from, stream); }
void copy_joined(Views to, Views from, int axis, Stream stream) { concat_out(to[0], from, axis, stream); }
void copy_stacked(Views to, Views from, int axis, Stream stream) { stack_out(to[0], from, axis, stream); }
void copy_parts(Views to, Views from, int axis, Stream stream) { split_copy_out(to, from[0], axis, stream); }

/// The type and extents of the row-major result.
template <Layout Join(Span<Layout> sources, int axis)>
nb::tuple joined_shape(const nb::tuple& sources, int axis) {
  const Operands operands(items_of(sources), {}, nb::none(), Purpose::inspect, copy_labels(0));
  const Layout layout = Join(aligned_layouts(operands.views()), axis);
  return nb::make_tuple(name_of(layout.dtype), tuple_of(layout.shape.extents()));
}

}  // namespace

std::vector<OperandKind> batch_kinds(const Kernel& kernel, std::size_t width, std::size_t count) {
  const Span<OperandKind> own = kernel.kernel.kinds();
  std::vector<OperandKind> kinds(count, OperandKind::in);
  for (std::size_t index = 0; index < count; ++index) {
    if (index % width < own.size()) kinds[index] = own[index % width];
  }
  return kinds;
}

void call_batch(const Kernel& kernel, Views views, std::size_t width, Span<Scalar> scalars, bool are_per_item,
                Stream stream) {
  // Allocating the items anew would take a fifth of a large batch's time.
  thread_local std::vector<BatchItem> spare;
  std::vector<BatchItem> items = std::exchange(spare, {});
  items.resize(views.size() / width);
  const std::size_t each = are_per_item ? scalars.size() / items.size() : 0;
  for (std::size_t item = 0; item < items.size(); ++item) {
    items[item].operands.assign(views.data() + item * width, views.data() + (item + 1) * width);
    items[item].scalars.assign(scalars.data() + item * each, scalars.data() + (item + 1) * each);
  }
  kernel.kernel.batch(items, are_per_item ? Span<Scalar>() : scalars, stream);
  spare = std::move(items);
}

void bind_batches(nb::module_& core) {
  const auto one = nb::arg();
  const auto any = nb::arg().none();
  core.def("batch", run_batch, one, one, one, any, one, any);
  core.def("copy_all", run_copies<copy_pairs>, one, one, one, one, any);
  core.def("concat", run_copies<copy_joined>, one, one, one, one, any);
  core.def("stack", run_copies<copy_stacked>, one, one, one, one, any);
  core.def("split_copy", run_copies<copy_parts>, one, one, one, one, any);
  core.def("concat_shape", joined_shape<concat_layout>);
  core.def("stack_shape", joined_shape<stack_layout>);
}

}  // namespace scalarjit::python
