#include <algorithm>

#include "batch.hpp"
#include "bindings.hpp"
#include "plan/call.hpp"
#include "runtime/call_cache.hpp"
#include "scalarjit/error.hpp"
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
  /// That of a run on the arrays that it was prepared for.
  Purpose own_purpose = Purpose::run;
};

PreparedOp prepare_views(const ScalarKernel& kernel, Span<TensorView> views, std::size_t width) {
  const nb::gil_scoped_release release;
  const Device device = common_device(views);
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
  const Operands operands(items_of(arrays), kinds, nb::none(), Purpose::run);
  operands.require(kernel.backend);
  const Span<TensorView> views = operands.views();
  return {kernel,
          prepare_views(kernel.kernel, views, width),
          width,
          {views.begin(), views.end()},
          operands.are_plain() ? Purpose::rerun : Purpose::run};
}

bool fits(const TensorView& view, const TensorView& example) {
  return view.device == example.device && view.dtype == example.dtype && view.shape == example.shape &&
         aligned_start(view).offset == aligned_start(example).offset;
}

/// Launches nothing if the arrays are laid out otherwise than the examples, or if they overlap.
bool try_prepared(const Prepared& self, Span<TensorView> views, Span<Scalar> scalars, Stream stream) {
  if (!std::ranges::equal(views, self.examples, fits)) return false;
  std::vector<void*> pointers(views.size());
  std::ranges::transform(views, pointers.begin(), [](const auto& view) { return aligned_start(view).base; });
  try {
    run_with_workspace(self.op, {.pointers = pointers, .scalars = scalars}, stream);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::overlap && error.code() != ErrorCode::overlap_undecided) throw;
    return false;
  }
}

/// Does nothing and returns false under a tracer.
bool run_prepared(const Prepared& self, const nb::tuple& arrays, bool are_own, nb::handle numbers,
                  bool are_per_item, nb::handle stream) {
  if (is_traced(items_of(arrays))) return false;
  const std::vector<Scalar> scalars = scalars_from(numbers);
  const Operands operands(items_of(arrays), self.op.kinds(), stream,
                          are_own ? self.own_purpose : Purpose::run);
  self.direct.admit(operands);
  operands.run([&] {
    const Span<TensorView> views = operands.views();
    if (try_prepared(self, views, scalars, operands.stream())) return;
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
