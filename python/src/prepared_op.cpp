#include <algorithm>
#include <array>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "kernel.hpp"
#include "runtime/allocator.hpp"
#include "runtime/call_cache.hpp"
#include "torch.hpp"

namespace scalarjit::python {
namespace {

/// A prepared op, and the direct call that stands in for it on arrays that it does not fit.
struct Prepared {
  Kernel direct;
  PreparedOp op;
  std::vector<Layout> layouts;
};

Prepared prepare_kernel(const Kernel& kernel, const nb::tuple& arrays) {
  const Operands operands(items_of(arrays), kernel.kernel.kinds(), nb::none(), Purpose::run);
  operands.require(kernel.backend);
  const Span<TensorView> views = operands.views();
  const Device device = views.empty() ? Device::host() : views[0].device;
  for (const TensorView& view : views) {
    if (view.device == device) continue;
    fail(ErrorCode::invalid_argument,
         "x{} is on {} and x0 on {}, but a kernel's operands must share a device", &view - views.data(),
         to_string(view.device), to_string(device));
  }
  const std::vector<Layout> layouts = aligned_layouts(views);
  const Kernel direct = kernel;
  const nb::gil_scoped_release release;
  return {direct, direct.kernel.prepare(device, layouts, {.alignment = useful_alignment}), layouts};
}

/// Launches nothing if an array has been changed in place, or if the arrays overlap.
bool try_prepared(const Prepared& self, Span<TensorView> views, Span<Scalar> scalars, Stream stream) {
  const auto fits = [&](const TensorView& view, const Layout& layout) {
    return view.device == self.op.device() && aligned_layout(view) == layout;
  };
  if (!std::ranges::equal(views, self.layouts, fits)) return false;
  std::array<void*, max_operands> pointers;
  std::ranges::transform(views, pointers.begin(), [](const auto& view) { return aligned_start(view).base; });
  const std::size_t bytes = self.op.workspace_size();
  const std::shared_ptr<void> workspace =
      bytes == 0 ? nullptr : allocate_memory(self.op.device(), bytes, stream);
  try {
    self.op.run(
        {.pointers = {pointers.data(), views.size()}, .scalars = scalars, .workspace = workspace.get()},
        stream);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::overlap && error.code() != ErrorCode::overlap_undecided) throw;
    return false;
  }
}

/// Does nothing and returns false under a tracer.
bool run_prepared(const Prepared& self, const nb::tuple& arrays, nb::handle numbers, nb::handle stream) {
  if (is_traced(items_of(arrays))) return false;
  const std::vector<Scalar> scalars = scalars_from(numbers);
  const Operands operands(items_of(arrays), self.op.kinds(), stream, Purpose::run);
  self.direct.admit(operands);
  operands.run([&] {
    if (try_prepared(self, operands.views(), scalars, operands.stream())) return;
    self.direct.kernel(operands.views(), scalars, operands.stream());
  });
  return true;
}

}  // namespace

void bind_prepared_ops(nb::module_& core) {
  nb::class_<Prepared>(core, "Prepared")
      .def("run", run_prepared, nb::arg(), nb::arg().none(), nb::arg().none());
  core.def("prepare", prepare_kernel);
}

}  // namespace scalarjit::python
