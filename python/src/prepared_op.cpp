#include <algorithm>

#include "batch.hpp"
#include "bindings.hpp"
#include "plan/call.hpp"
#include "runtime/call_cache.hpp"
#include "scalarjit/error.hpp"
#include "snapshot.hpp"
#include "torch.hpp"

namespace scalarjit::python {
namespace {

/// A prepared op or batch, and the direct call that stands in for it on arrays that it does not fit.
struct Prepared {
  Kernel direct;
  PreparedOp op;
  /// The arrays in an item, or 0 if it is no batch.
  std::size_t width = 0;
  std::vector<TensorView> examples;
  /// Of the arrays that it was prepared for, if they are plain tensors.
  std::optional<Snapshot> snapshot;
  std::vector<void*> pointers;
};

std::vector<void*> pointers_of(Span<TensorView> views) {
  std::vector<void*> pointers(views.size());
  std::ranges::transform(views, pointers.begin(), [](const auto& view) { return aligned_start(view).base; });
  return pointers;
}

PreparedOp prepare_views(const ScalarKernel& kernel, Device device, Span<TensorView> views,
                         std::size_t width) {
  const nb::gil_scoped_release release;
  const PrepareOptions options{.alignment = useful_alignment};
  if (width == 0) return kernel.prepare(device, aligned_layouts(views), options);
  std::vector<std::vector<Layout>> items;
  for (std::size_t first = 0; first < views.size(); first += width) {
    items.push_back(aligned_layouts({views.data() + first, width}));
  }
  return kernel.prepare_batch(device, items, options);
}

Prepared prepare_kernel(const Kernel& kernel, const nb::tuple& arrays, std::size_t width) {
  const std::vector<OperandKind> kinds =
      batch_kinds(kernel, width == 0 ? arrays.size() : width, arrays.size());
  Operands operands(items_of(arrays), kinds, nb::none(), Purpose::run, kernel.labels(width));
  operands.require(kernel.backend);
  const Span<TensorView> views = operands.views();
  return {kernel,
          prepare_views(kernel.kernel, operands.common_device(), views, width),
          width,
          {views.begin(), views.end()},
          operands.are_plain() ? Snapshot::of(items_of(arrays)) : std::nullopt,
          pointers_of(views)};
}

bool fits(const TensorView& view, const TensorView& example) {
  return view.device == example.device && view.dtype == example.dtype && view.shape == example.shape &&
         aligned_start(view).offset == aligned_start(example).offset;
}

/// Launches nothing if the arrays overlap.
bool try_prepared(const Prepared& self, Span<void*> pointers, Span<Scalar> scalars, Stream stream) {
  try {
    run_with_workspace(self.op, {.pointers = pointers, .scalars = scalars}, stream);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::overlap && error.code() != ErrorCode::overlap_undecided) throw;
    return false;
  }
}

/// The short way, for the op's own tensors as they were.
bool try_again(const Prepared& self, Span<PyObject*> tensors, Span<Scalar> scalars, nb::handle stream) {
  if (!self.snapshot || !self.snapshot->still_serves(tensors)) return false;
  // One tensor is enough to give the stream and to lend memory.
  const Operands first({tensors[0]}, {}, stream, Purpose::dispatched, self.direct.labels(self.width));
  bool has_run = false;
  first.run([&] { has_run = try_prepared(self, self.pointers, scalars, first.stream()); });
  if (!has_run) return false;
  nb::list written;
  const Span<OperandKind> kinds = self.op.kinds();
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (is_written(kinds[index])) written.append(nb::handle(tensors[index]));
  }
  increment_versions(written);
  return true;
}

/// Does nothing and returns false under a tracer.
bool run_prepared(const Prepared& self, const nb::tuple& arrays, bool are_own, nb::handle numbers,
                  bool are_per_item, nb::handle stream) {
  if (is_traced(items_of(arrays))) return false;
  const std::vector<Scalar> scalars =
      self.direct.scalars(numbers, are_per_item ? arrays.size() / self.width : 0);
  if (are_own && try_again(self, items_of(arrays), scalars, stream)) return true;
  Operands operands(items_of(arrays), self.op.kinds(), stream, Purpose::run, self.direct.labels(self.width));
  self.direct.admit(operands);
  operands.run([&] {
    const Span<TensorView> views = operands.views();
    const bool all_fit = std::ranges::equal(views, self.examples, fits);
    if (all_fit && try_prepared(self, pointers_of(views), scalars, operands.stream())) return;
    if (self.width == 0) return self.direct.kernel(views, scalars, operands.stream());
    call_batch(self.direct, views, self.width, scalars, are_per_item, operands.stream());
  });
  return true;
}

}  // namespace

void bind_prepared_ops(nb::module_& core) {
  const auto one = nb::arg();
  const auto any = nb::arg().none();
  nb::class_<Prepared>(core, "Prepared").def("run", run_prepared, one, one, any, one, any);
  core.def("prepare", prepare_kernel);
}

}  // namespace scalarjit::python
