#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "operands.hpp"
#include "scalarjit/copy.hpp"
#include "torch.hpp"

namespace scalarjit::python {
namespace {

/// The operands of a copy, which may also pass between the CPU and a GPU.
Operands copy_operands(nb::handle destination, nb::handle source, std::string_view backend_name,
                       nb::handle stream) {
  const WantedBackend backend = parse_backend(backend_name);
  Operands operands({destination.ptr(), source.ptr()}, {OperandKind::out, OperandKind::in}, stream,
                    Purpose::run);
  const Span<TensorView> views = operands.views();
  if (backend != Device::Kind::cuda || views[0].device == views[1].device) operands.require(backend);
  return operands;
}

/// Calls `copy` with the two views and the stream.
template <class Copy>
void run_copy(const Operands& operands, const Copy& copy) {
  const Span<TensorView> views = operands.views();
  operands.refuse_lost_gradient();
  operands.run([&] { copy(views[0], views[1], operands.stream()); });
}

// These three do nothing and return false under a tracer, which has to be shown an operator instead.

bool copy_arrays(nb::handle destination, nb::handle source, std::string_view backend, nb::handle stream,
                 bool non_blocking) {
  if (is_traced({destination.ptr(), source.ptr()})) return false;
  const Operands operands = copy_operands(destination, source, backend, stream);
  run_copy(operands, [&](const TensorView& to, const TensorView& from, Stream on) {
    copy_(to, from, on, non_blocking);
  });
  if (non_blocking && operands.views()[0].device.kind != operands.views()[1].device.kind)
    operands.hold_until_done();
  return true;
}

bool transpose_arrays(nb::handle destination, nb::handle source, std::string_view backend,
                      nb::handle stream) {
  if (is_traced({destination.ptr(), source.ptr()})) return false;
  run_copy(copy_operands(destination, source, backend, stream), t_copy_out);
  return true;
}

bool fill_array(nb::handle destination, nb::handle number, std::string_view backend, nb::handle stream) {
  if (is_traced({destination.ptr()})) return false;
  const Scalar value = scalar_from(number, {[](std::size_t) { return Label{"scalar s0"}; }, 0});
  Operands operands({destination.ptr()}, {OperandKind::out}, stream, Purpose::run);
  operands.require(parse_backend(backend));
  operands.run([&] { fill(operands.views()[0], value, operands.stream()); });
  return true;
}

MemoryFormat parse_memory_format(std::string_view name) {
  if (name == "preserve") return MemoryFormat::preserve;
  if (name == "contiguous") return MemoryFormat::contiguous;
  if (name == "channels_last") return MemoryFormat::channels_last;
  if (name == "channels_last_3d") return MemoryFormat::channels_last_3d;
  fail(ErrorCode::invalid_argument,
       "unknown memory format '{}'; the formats are preserve, contiguous, channels_last and channels_last_3d",
       name);
}

Layout layout_of(nb::handle array) { return view_of_array(array).layout(); }

/// The fields of a _types.Layout.
nb::tuple fields_of(const Layout& layout) {
  const StridedShape& shape = layout.shape;
  return nb::make_tuple(name_of(layout.dtype), tuple_of(shape.extents()), tuple_of(shape.strides()),
                        shape.offset(), shape.count() == 0 ? 0 : shape.highest() + 1);
}

}  // namespace

void bind_copies(nb::module_& core) {
  const auto any = nb::arg().none();
  core.def("copy_", copy_arrays, any, any, nb::arg(), any, nb::arg());
  core.def("t_copy_out", transpose_arrays, any, any, nb::arg(), any);
  core.def("is_followed", [](const nb::tuple& arrays) { return is_followed(items_of(arrays)); });
  core.def("fill", fill_array, any, any, nb::arg(), any);
  core.def(
      "to_copy_layout",
      [](nb::handle source, std::optional<std::string_view> dtype, std::string_view format) {
        return fields_of(to_copy_layout(layout_of(source),
                                        dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt,
                                        parse_memory_format(format)));
      },
      any, any, nb::arg());
  core.def(
      "copy_like_layout", [](nb::handle like) { return fields_of(copy_like_layout(layout_of(like))); }, any);
  core.def(
      "t_copy_layout", [](nb::handle source) { return fields_of(t_copy_layout(layout_of(source))); }, any);
}

}  // namespace scalarjit::python
