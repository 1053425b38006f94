#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <bit>

#include "bindings.hpp"
#include "core/dtype.hpp"
#include "program.hpp"
#include "runtime/prepared_op.hpp"

// Runs a Program for torch.compile. It has no workspace: each buffer is a tensor that lives from its first
// step to its last, so PyTorch's allocator shares the memory with everything else, and an external step
// returns its results where Program::run would have it fill them. A kernel's output may take over the tensor
// of an input that ends there.

namespace scalarjit::python {
namespace {

struct GraphRunner {
  /// `allocator` is called as torch.empty_strided, and `types` has PyTorch's for each of our names.
  GraphRunner(Program compiled, nb::object allocator, const nb::dict& types, nb::object tester,
              std::vector<int> given_up)
      : program(std::move(compiled)),
        allocate(std::move(allocator)),
        is_sole_owner(std::move(tester)),
        donated(std::move(given_up)) {
    for (const auto& [name, type] : types)
      dtypes[static_cast<std::size_t>(parse_dtype(nb::cast<std::string_view>(name)))] = nb::borrow(type);
  }

  Program program;
  nb::object allocate;
  nb::object is_sole_owner;  ///< Tells whether nothing else has a tensor's memory.
  std::vector<int> donated;  ///< The inputs that may be overwritten.
  nb::object unit_stride = nb::make_tuple(1);
  std::array<nb::object, all_dtypes.size()> dtypes;
};

/// A tensor that starts where its buffer does.
struct HeldTensor {
  HeldTensor() = default;
  explicit HeldTensor(nb::object own) : tensor(std::move(own)) {
    static PyObject* const data_ptr = interned("data_ptr");
    address = PyLong_AsVoidPtr(checked(PyObject_CallMethodNoArgs(tensor.ptr(), data_ptr)).ptr());
  }

  nb::object tensor;
  void* address = nullptr;
};

HeldTensor new_tensor(const GraphRunner& runner, std::size_t bytes, DType dtype) {
  return HeldTensor(runner.allocate(nb::make_tuple(bytes / size_of(dtype)), runner.unit_stride,
                                    runner.dtypes[static_cast<std::size_t>(dtype)]));
}

/// The buffer of an input that has the same view as a new output, and that nothing will read again.
std::optional<int> find_spare_input(const GraphRunner& runner, const fusion::Partition& partition, int number,
                                    const fusion::Step::Operand& output,
                                    const std::vector<HeldTensor>& held) {
  constexpr std::size_t least_bytes = 1 << 20;  // Less is not worth the host's time.
  const fusion::Step& step = partition.steps[number];
  const std::size_t bytes = partition.buffers[output.buffer].bytes;
  const auto is_alone = [&](const fusion::Step::Operand& own) {
    return std::ranges::count(step.operands, own.buffer, &fusion::Step::Operand::buffer) == 1;
  };
  if (bytes < least_bytes || step.whole || output.kind != OperandKind::out || !is_alone(output)) return {};
  for (const fusion::Step::Operand& input : step.operands) {
    const fusion::Buffer& buffer = partition.buffers[input.buffer];
    const auto& [tensor, address] = held[input.buffer];
    const bool is_ours =
        buffer.argument == fusion::no_number || std::ranges::count(runner.donated, buffer.argument) > 0;
    if (input.kind == OperandKind::in && buffer.last == number && is_ours &&
        input.layout.dtype == output.layout.dtype && input.layout.shape == output.layout.shape &&
        is_alone(input) && std::bit_cast<std::uintptr_t>(address) % useful_alignment == 0 &&
        Py_REFCNT(tensor.ptr()) == 1 && runner.is_sole_owner(tensor, bytes).is(Py_True))
      return input.buffer;
  }
  return {};
}

void run_external_step(const fusion::Step& step, nb::handle function, nb::handle state,
                       std::vector<HeldTensor>& held) {
  nb::list inputs;
  for (const auto& [buffer, layout, kind] : step.operands) {
    if (!is_written(kind)) inputs.append(held[buffer].tensor);
  }
  const nb::object results = function(state, inputs);
  for (std::size_t next = 0; const auto& [buffer, layout, kind] : step.operands) {
    if (is_written(kind)) held[buffer] = HeldTensor(results[next++]);
  }
}

/// It empties `inputs`, so that each is freed after its last step. Each of `externals` is called with the
/// state and a list of its inputs' buffers.
void run_graph(const GraphRunner& self, nb::list inputs, const std::vector<std::int64_t>& extents,
               nb::handle numbers, std::uintptr_t stream, nb::handle externals, nb::handle state) {
  const std::shared_ptr<const program::Instance> instance = instance_for(self.program, extents);
  const fusion::Partition& partition = instance->steps.partition;
  const auto& [steps, buffers] = partition;
  const std::vector<Scalar> scalars = scalars_from(numbers, numbered_operand);
  std::vector<HeldTensor> held(buffers.size());
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    if (buffers[k].argument != fusion::no_number) held[k] = HeldTensor(inputs[buffers[k].argument]);
  }
  inputs.clear();

  const std::function<void*(int)> address_of = [&](int buffer) { return held[buffer].address; };
  for (std::size_t number = 0, next_external = 0; number < steps.size(); ++number) {
    const fusion::Step& step = steps[number];
    if (const std::optional<PreparedOp>& op = instance->ops[number]) {
      for (const fusion::Step::Operand& own : step.operands) {
        if (held[own.buffer].tensor) continue;
        const std::optional<int> spare =
            find_spare_input(self, partition, static_cast<int>(number), own, held);
        held[own.buffer] =
            spare ? held[*spare] : new_tensor(self, buffers[own.buffer].bytes, own.layout.dtype);
      }
      const std::size_t bytes = op->workspace_size();
      const HeldTensor scratch =
          bytes == 0 ? HeldTensor() : new_tensor(self, bytes + workspace_alignment, DType::u8);
      const auto start = std::bit_cast<std::uintptr_t>(scratch.address) + workspace_alignment - 1;
      const nb::gil_scoped_release release;
      instance->run_kernel(number, address_of, scalars,
                           std::bit_cast<void*>(start - start % workspace_alignment),
                           std::bit_cast<CUstream_st*>(stream));
    } else {
      run_external_step(step, externals[next_external++], state, held);
    }
    for (const fusion::Step::Operand& operand : step.operands) {
      if (std::cmp_equal(buffers[operand.buffer].last, number)) held[operand.buffer] = {};
    }
  }
}

}  // namespace

void bind_graph_runner(nb::module_& core) {
  nb::class_<GraphRunner>(core, "GraphRunner")
      .def(nb::init<Program, nb::object, nb::dict, nb::object, std::vector<int>>())
      .def("run", run_graph);
}

}  // namespace scalarjit::python
