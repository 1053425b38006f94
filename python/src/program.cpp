#include "program.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "bindings.hpp"
#include "core/fail.hpp"
#include "operands.hpp"
#include "program/program.hpp"

namespace scalarjit::python {
namespace {

using RunExtents = std::vector<std::int64_t>;

/// What the external steps of this thread's innermost run need.
struct RunInProgress {
  RunInProgress(nb::handle given, nb::handle function)
      : arrays(given), dispatch(function), outer_(std::exchange(current, this)) {}
  ~RunInProgress() { current = outer_; }
  RunInProgress(const RunInProgress&) = delete;
  RunInProgress& operator=(const RunInProgress&) = delete;

  static inline thread_local RunInProgress* current = nullptr;
  nb::handle arrays;
  nb::handle dispatch;
  std::shared_ptr<void> workspace;

 private:
  RunInProgress* outer_;
};

/// Objects with a `__dlpack__`. They keep the run's memory alive, in case the step holds on to one.
nb::list exported_views(Span<TensorView> views, const RunInProgress& run) {
  const nb::capsule workspace(new std::shared_ptr<void>(run.workspace),
                              [](void* own) noexcept { delete static_cast<std::shared_ptr<void>*>(own); });
  const nb::tuple owner = nb::make_tuple(run.arrays, workspace);
  nb::list arrays;
  for (const auto& [data, dtype, shape, device] : views) {
    const std::vector<std::size_t> extents(shape.extents().begin(), shape.extents().end());
    arrays.append(nb::ndarray<nb::array_api>(static_cast<std::byte*>(data) + shape.offset() * size_of(dtype),
                                             extents.size(), extents.data(), owner, shape.strides().data(),
                                             std::bit_cast<nb::dlpack::dtype>(dlpack::type_of(dtype)),
                                             device.is_gpu() ? kDLCUDA : kDLCPU, device.index));
  }
  return arrays;
}

Labels argument_labels(const Program::State& state) {
  return [&state](std::size_t k) {
    const std::vector<program::Argument>& all = state.example->steps.arguments;
    return k < all.size() ? Label{state.description.name_of(all[k].node), static_cast<int>(k)}
                          : numbered_operand(k);
  };
}

/// Each dynamic extent from the first array whose layout has it.
RunExtents extents_shown_by(const Program::State& state, Span<TensorView> views) {
  std::vector<std::optional<std::int64_t>> found(state.description.examples.size());
  const auto note = [&](const Extents& declared, Span<std::int64_t> actual) {
    for (std::size_t axis = 0; axis < std::min(declared.size(), actual.size()); ++axis) {
      if (const int number = declared[axis].dynamic; number >= 0 && !found[number])
        found[number] = actual[axis];
    }
  };
  for (std::size_t k = 0; k < views.size(); ++k) {
    for (const DynamicLayout& layout :
         state.description.nodes[state.example->steps.arguments[k].node].layouts) {
      note(layout.extents, views[k].shape.extents());
      note(layout.strides, views[k].shape.strides());
    }
  }
  RunExtents extents;
  for (const std::optional<std::int64_t> each : found) {
    if (!each)
      fail(ErrorCode::shape, "no array shows dynamic extent {}; give them all as extents=", extents.size());
    extents.push_back(*each);
  }
  return extents;
}

void* pointer_for(const TensorView& view, const Layout& layout, Device device, Argument array) {
  const StridedShape wanted(layout.shape.extents(), layout.shape.strides());
  if (view.device != device)
    array.refuse(ErrorCode::invalid_argument, "is on {}, but the program is for {}", to_string(view.device),
                 to_string(device));
  if (view.dtype != layout.dtype)
    array.refuse(ErrorCode::type, "is {}, but was declared {}", name_of(view.dtype), name_of(layout.dtype));
  if (!std::ranges::equal(view.shape.extents(), wanted.extents()) ||
      (wanted.count() > 0 && view.shape != wanted))
    array.refuse(ErrorCode::shape, "is {}, but was declared {}", to_string(view.shape), to_string(wanted));
  return static_cast<std::byte*>(view.data) - layout.shape.offset() * size_of(layout.dtype);
}

/// With `make`, the arrays are the inputs alone, and it allocates each output. It gives all the arrays.
nb::list run_program(const Program& self, const nb::tuple& given, nb::handle make, nb::handle numbers,
                     std::optional<RunExtents> stated, nb::handle stream, nb::handle dispatch) {
  if (is_traced(items_of(given))) fail(ErrorCode::invalid_argument, "PyTorch cannot trace a program's run");
  Program::State& state = Program::State::of(self);
  std::vector<OperandKind> kinds;
  for (const program::Argument& each : state.example->steps.arguments) {
    if (!each.is_output) kinds.push_back(each.updated.empty() ? OperandKind::in : OperandKind::inout);
    if (each.is_output && make.is_none()) kinds.push_back(OperandKind::out);
  }
  if (given.size() != kinds.size())
    fail(ErrorCode::invalid_argument, "the program takes {} {}, but is given {}", kinds.size(),
         make.is_none() ? "inputs and outputs" : "input(s)", given.size());
  Operands operands(items_of(given), kinds, stream, Purpose::run, argument_labels(state));
  operands.require(self.device().kind);
  const RunExtents extents = stated ? *std::move(stated) : extents_shown_by(state, operands.views());
  const std::shared_ptr<const program::Instance> instance = instance_for(self, extents);

  nb::list arrays(given);
  std::vector<void*> pointers;
  for (const program::Argument& each : instance->steps.arguments) {
    const auto& [dtype, shape] = each.layout;
    const std::size_t k = pointers.size();
    if (k >= given.size()) {
      if (const std::optional<std::size_t> followed = operands.gradient_input())
        operands.argument(*followed).refuse(
            ErrorCode::invalid_argument,
            "requires a gradient, but none flows through a program; detach() it");
      const nb::object made = make(name_of(dtype), tuple_of(shape.extents()), tuple_of(shape.strides()),
                                   shape.offset() - shape.lowest(),
                                   shape.count() == 0 ? 0 : shape.highest() - shape.lowest() + 1);
      arrays.append(made);
      operands.add_result(made);
    }
    pointers.push_back(pointer_for(operands.views()[k], each.layout, self.device(), operands.argument(k)));
  }
  operands.refuse_lost_gradient();
  const std::vector<Scalar> scalars =
      scalars_from(numbers, [](std::size_t k) { return Label{fmt::format("scalar {}", k)}; });
  operands.run([&] {
    RunInProgress run(arrays, dispatch);
    run.workspace = allocate_scratch(self.device(), instance->memory.bytes, operands.stream());
    self.run({pointers, scalars, extents, run.workspace.get()}, operands.stream());
  });
  return arrays;
}

}  // namespace

External python_step(int number) {
  return [number](Span<TensorView> inputs, Span<TensorView> results, Stream stream) {
    const nb::gil_scoped_acquire acquire;
    const RunInProgress& run = *RunInProgress::current;
    run.dispatch(number, exported_views(inputs, run), exported_views(results, run),
                 reinterpret_cast<std::uintptr_t>(stream.handle()));
  };
}

std::shared_ptr<const program::Instance> instance_for(const Program& program, Span<std::int64_t> extents) {
  Program::State& state = Program::State::of(program);
  if (std::ranges::equal(extents, state.description.examples)) return state.example;
  const nb::gil_scoped_release release;
  return state.instance_for(extents);
}

void bind_programs(nb::module_& core) {
  const auto any = nb::arg().none();
  const nb::call_guard<nb::gil_scoped_release> may_compile;
  nb::class_<Program>(core, "Program")
      .def("run", run_program, nb::arg(), any, any, any, any, any)
      .def(
          "workspace_size", [](const Program& self, const RunExtents& at) { return self.workspace_size(at); },
          may_compile)
      .def(
          "kernel_count", [](const Program& self, const RunExtents& at) { return self.kernel_count(at); },
          may_compile)
      .def(
          "explain", [](const Program& self, const RunExtents& at) { return self.explain(at); }, may_compile)
      .def_prop_ro("examples",
                   [](const Program& self) { return Program::State::of(self).description.examples; });
}

}  // namespace scalarjit::python
