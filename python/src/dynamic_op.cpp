#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <utility>

#include "batch.hpp"
#include "bindings.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "runtime/prepared_op.hpp"
#include "torch.hpp"

// A prepared op with dynamic axes, which reads each run's extents and strides from the arrays.

namespace scalarjit::python {
namespace {

constexpr int fixed = -1;

struct DynamicOp {
  struct Operand {
    Layout example;
    /// For each of its own axes, the position of the dynamic axis that it grows with, or `fixed`.
    std::vector<int> grows_with;
  };

  Kernel kernel;
  PreparedOp op;
  std::size_t axis_count = 0;
  std::vector<Operand> operands{};
};

std::vector<int> growth_of(const Call& call, std::size_t operand, const StridedShape& own) {
  std::vector<int> growth(own.rank(), fixed);
  const OperandKind kind = call.expression->kinds[operand];
  if (!is_ordinary(kind)) return growth;
  const std::uint32_t lacked = call.operands[operand].lacked_axes;
  const bool lacks_reduced_axes = call.operands[operand].per_group && own.rank() < std::ssize(call.extents);
  int axis = static_cast<int>(call.extents.size());
  for (int place = own.rank() - 1; place >= 0; --place) {
    for (--axis; lacks_reduced_axes && has_bit(lacked, axis);) --axis;
    const bool grows = is_written(kind) ? !has_bit(lacked, axis) : own.extent(place) != 1;
    const auto found = std::ranges::find(call.dynamic_axes, axis);
    if (grows && found != call.dynamic_axes.end()) {
      growth[place] = static_cast<int>(found - call.dynamic_axes.begin());
    }
  }
  return growth;
}

DynamicOp prepare_dynamic(const Kernel& kernel, const nb::tuple& arrays,
                          const std::vector<std::pair<int, std::int64_t>>& axes) {
  const std::vector<OperandKind> kinds = batch_kinds(kernel, arrays.size(), arrays.size());
  Operands operands(items_of(arrays), kinds, nb::none(), Purpose::run, kernel.labels());
  operands.require(kernel.backend);
  PrepareOptions options;
  for (const auto& [axis, max_extent] : axes) options.dynamic.push_back({axis, max_extent});
  std::vector<Layout> layouts;
  for (const TensorView& view : operands.views()) {
    if (is_ordinary(kinds[layouts.size()])) {
      options.strides.push_back({static_cast<int>(layouts.size()), StrideRule::given});
    }
    layouts.push_back(view.layout());
  }

  const Kernel own = kernel;
  const Device device = operands.common_device();
  const nb::gil_scoped_release release;
  DynamicOp self{own, own.kernel.prepare(device, layouts, options), axes.size()};
  const Call& call = PreparedOp::State::of(self.op).call;
  for (const Layout& layout : layouts) {
    self.operands.push_back({layout, growth_of(call, self.operands.size(), layout.shape)});
  }
  for (int position = 0; position < std::ssize(axes); ++position) {
    const auto grows = [&](const auto& operand) {
      return std::ranges::count(operand.grows_with, position) > 0;
    };
    if (std::ranges::any_of(self.operands, grows)) continue;
    fail(ErrorCode::shape, "no array grows with dynamic axis {}, so no run could give its extent",
         axes[position].first);
  }
  return self;
}

/// Checks an array against its example, and learns the extents that it is the first to show.
void match(const DynamicOp& self, std::size_t operand, const TensorView& view,
           std::vector<std::int64_t>& extents) {
  const auto& [example, grows_with] = self.operands[operand];
  const Labels labels = self.kernel.labels();
  const Argument array{labels, operand};
  if (view.dtype != example.dtype) {
    array.refuse(ErrorCode::type, "holds {}, but the op was prepared for {}", name_of(view.dtype),
                 name_of(example.dtype));
  }
  if (view.device != self.op.device()) {
    array.refuse(ErrorCode::invalid_argument, "is on {}, but the op was prepared for {}",
                 to_string(view.device), to_string(self.op.device()));
  }
  if (is_ordinary(self.op.kinds()[operand]) ? view.shape.rank() != example.shape.rank()
                                            : view.shape != example.shape) {
    array.refuse(ErrorCode::shape, "is {}, but the op was prepared for {}", to_string(view.shape),
                 to_string(example.shape));
  }
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    const int position = grows_with[axis];
    if (position != fixed && extents[position] < 0) extents[position] = view.shape.extent(axis);
    const std::int64_t wanted = position == fixed ? example.shape.extent(axis) : extents[position];
    if (view.shape.extent(axis) == wanted) continue;
    array.refuse(ErrorCode::shape, "has shape {}, but its axis {} must have extent {}, as {}",
                 tuple_text(view.shape.extents()), axis, wanted,
                 position == fixed ? "when the op was prepared" : "in the arrays before it");
  }
}

void launch(const DynamicOp& self, Span<TensorView> views, Span<Scalar> scalars, Stream stream) {
  if (views.size() != self.operands.size()) {
    fail(ErrorCode::invalid_argument, "the op has {} operand(s), but the run gives {}", self.operands.size(),
         views.size());
  }
  std::vector<void*> pointers;
  std::vector<std::int64_t> extents(self.axis_count, -1);
  std::vector<std::int64_t> strides;
  for (std::size_t operand = 0; operand < views.size(); ++operand) {
    const TensorView& view = views[operand];
    match(self, operand, view, extents);
    pointers.push_back(view.data);
    if (!is_ordinary(self.op.kinds()[operand])) continue;
    strides.insert(strides.end(), view.shape.strides().begin(), view.shape.strides().end());
  }
  run_with_workspace(
      self.op, {.pointers = pointers, .scalars = scalars, .extents = extents, .strides = strides}, stream);
}

/// It has the parameters of Prepared.run, and likewise does nothing and returns false under a tracer.
bool run_dynamic(const DynamicOp& self, const nb::tuple& arrays, bool /*are_own*/, nb::handle numbers,
                 bool /*are_per_item*/, nb::handle stream) {
  if (is_traced(items_of(arrays))) return false;
  const std::vector<Scalar> scalars = self.kernel.scalars(numbers);
  Operands operands(items_of(arrays), self.op.kinds(), stream, Purpose::run, self.kernel.labels());
  self.kernel.admit(operands);
  operands.run([&] { launch(self, operands.views(), scalars, operands.stream()); });
  return true;
}

}  // namespace

void bind_dynamic_ops(nb::module_& core) {
  const auto one = nb::arg();
  const auto any = nb::arg().none();
  nb::class_<DynamicOp>(core, "DynamicOp").def("run", run_dynamic, one, one, any, one, any);
  core.def("prepare_dynamic", prepare_dynamic);
}

}  // namespace scalarjit::python
