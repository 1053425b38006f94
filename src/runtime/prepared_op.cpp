#include "runtime/prepared_op.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/fail.hpp"
#include "plan/bind.hpp"
#include "plan/groups.hpp"
#include "plan/spec.hpp"
#include "runtime/prepared_batch.hpp"
#include "runtime/run_shapes.hpp"

namespace scalarjit {
namespace {

bool is_multiple(const void* pointer, std::size_t alignment) {
  return (reinterpret_cast<std::uintptr_t>(pointer) & (alignment - 1)) == 0;
}

int cluster_in_step(const BoundPlan& plan, int step) {
  if (plan.chain.empty()) return plan.spec->config.cluster;
  const std::size_t link = find_link(plan, step);
  return cluster_in_step(plan.chain[link].plan, step);
}

}  // namespace

Span<std::int64_t> current_extents(const Call& call, Span<std::int64_t> dynamic, ExtentArray& storage) {
  if (dynamic.size() != call.dynamic_axes.size()) {
    fail(ErrorCode::invalid_argument, "the op has {} dynamic axes, but the run gives {} extent(s)",
         call.dynamic_axes.size(), dynamic.size());
  }
  std::ranges::copy(call.extents, storage.begin());
  for (std::size_t index = 0; index < dynamic.size(); ++index) {
    const int axis = call.dynamic_axes[index];
    if (dynamic[index] < 0 || dynamic[index] > call.extents[axis]) {
      fail(ErrorCode::shape, "dynamic axis {} is given extent {}, but was prepared for 0 to {}", axis,
           dynamic[index], call.extents[axis]);
    }
    storage[axis] = dynamic[index];
  }
  return {storage.data(), call.extents.size()};
}

void check_run_pointers(const PreparedOp::State& op, const Call& call, Span<void*> pointers,
                        Span<std::int64_t> extents) {
  if (pointers.size() != call.operands.size()) {
    fail(ErrorCode::invalid_argument, "the op has {} operand(s), but the run gives {} pointer(s)",
         call.operands.size(), pointers.size());
  }
  for (std::size_t operand = 0; operand < pointers.size(); ++operand) {
    const Call::Operand& expected = call.operands[operand];
    check_pointer(*call.expression, operand, pointers[operand], expected.dtype,
                  is_touched(call, operand, extents));
    if (op.promised_alignment != 0 && !is_multiple(pointers[operand], op.promised_alignment)) {
      fail_for(operand, ErrorCode::alignment,
               "{} is at {}, but the op was promised pointers aligned to {} bytes",
               call.expression->name_of(operand), pointers[operand], op.promised_alignment);
    }
  }
}

std::size_t workspace_used(const PreparedOp::State& op, const RunArguments& arguments) {
  if (op.workspace_size == 0 || op.batch || !op.stages.empty()) return op.workspace_size;
  ExtentArray storage;
  const Span<std::int64_t> extents = current_extents(op.call, arguments.extents, storage);
  check_run_pointers(op, op.call, arguments.pointers, extents);
  const RunShapes shapes(op.call, extents, arguments.strides);
  return scratch_used(plan_for(op.step, arguments.pointers, shapes).plan, arguments.extents, shapes);
}

void check_workspace(const PreparedOp::State& op, std::size_t used, const Call& call,
                     const RunArguments& arguments, Span<std::int64_t> extents, std::string_view cause,
                     Span<StridedShape> shapes) {
  if (arguments.workspace == nullptr) {
    fail(ErrorCode::invalid_argument, "{}, so the run needs a workspace of {} bytes", cause,
         op.workspace_size);
  }
  if (!is_multiple(arguments.workspace, workspace_alignment)) {
    fail(ErrorCode::alignment, "the workspace is at {}, which is not aligned to {} bytes",
         arguments.workspace, workspace_alignment);
  }
  const auto bytes = static_cast<std::int64_t>(used);
  const std::int64_t stride = 1;
  const Footprint workspace{reinterpret_cast<std::uintptr_t>(arguments.workspace), 1, bytes, stride};
  for (std::size_t operand = 0; operand < arguments.pointers.size(); ++operand) {
    if (overlaps(workspace, footprint_of(call, operand, arguments.pointers[operand], extents, shapes)) !=
        Overlaps::no) {
      fail_for(operand, ErrorCode::overlap, "the workspace's {} bytes overlap {}", bytes,
               call.expression->name_of(operand));
    }
  }
}

const LoadedPlan& plan_for(const PreparedStep& step, Span<void*> pointers, Span<StridedShape> shapes) {
  return *std::find_if(step.begin(), step.end() - 1, [&](const LoadedPlan& loaded) {
    return std::ranges::equal(pointers, loaded.plan.alignment, is_multiple) &&
           (shapes.empty() || takes_shapes(loaded.plan, {.shapes = shapes}));
  });
}

std::set<int> cluster_sizes(const PreparedOp::State& op, std::size_t slot) {
  std::set<int> sizes;
  const auto add = [&](const PreparedStep& step, int number) {
    for (const LoadedPlan& loaded : step) {
      if (number < loaded.plan.steps) sizes.insert(cluster_in_step(loaded.plan, number));
    }
  };
  if (op.batch) {
    const auto steps_of = [](const LoadedPlan& loaded) { return loaded.plan.steps; };
    // Any step of any item may fall into any slot.
    for (const PreparedBatch::Variety& variety : op.batch->varieties) {
      for (int number = 0; number < std::ranges::max(variety.step, {}, steps_of).plan.steps; ++number)
        add(variety.step, number);
    }
  } else if (slot >= op.stages.size()) {
    for (const PreparedStep* step : {&op.step, &op.staged_step})
      add(*step, static_cast<int>(slot - op.stages.size()));
  }
  return sizes.empty() ? std::set{1} : sizes;
}

void list_commands(const PreparedOp::State& op, const RunArguments& arguments, const CommandSink& sink) {
  if (op.batch) return list_batch_commands(op, arguments, sink);
  ExtentArray storage;
  const Span<std::int64_t> extents = current_extents(op.call, arguments.extents, storage);
  check_run_pointers(op, op.call, arguments.pointers, extents);
  const RunShapes shapes(op.call, extents, arguments.strides);
  const Findings findings =
      examine(op.call, arguments.pointers, arguments.scalars, extents, op.declared, shapes);
  if (findings.is_idle) return;

  ParameterBuffer parameters;
  const auto list = [&](std::size_t slot, const PreparedStep& step, Span<void*> pointers,
                        Span<Scalar> scalars, Span<std::int64_t> dynamic) {
    const LoadedPlan& loaded = plan_for(step, pointers, shapes);
    if (!loaded.chain.empty()) check_scalar_values(*op.call.expression, scalars);
    const std::byte* scratch = nullptr;
    if (loaded.plan.scratch_bytes > 0)
      scratch = static_cast<std::byte*>(arguments.workspace) + op.scratch_offset;
    for (int number = 0; number < loaded.plan.steps; ++number) {
      sink(slot + number,
           bind_command(loaded, pointers, scalars, dynamic, parameters, {number, scratch, shapes}));
    }
  };
  if (findings.endangered.none()) {
    if (const std::size_t used = workspace_used(op, arguments); used > op.scratch_offset)
      check_workspace(op, used, op.call, arguments, extents, "the op takes more than one launch", shapes);
    return list(op.stages.size(), op.step, arguments.pointers, arguments.scalars, arguments.extents);
  }

  check_workspace(op, op.workspace_size, op.call, arguments, extents, "the operands overlap", shapes);
  std::array<void*, max_operands> pointers{};
  std::ranges::copy(arguments.pointers, pointers.begin());
  for (std::size_t slot = 0; slot < op.stages.size(); ++slot) {
    const PreparedStage& stage = op.stages[slot];
    ExtentArray dynamic{};
    std::ranges::transform(stage.dynamic_axes, dynamic.begin(), [&](int axis) { return extents[axis]; });
    void* buffer = static_cast<std::byte*>(arguments.workspace) + stage.workspace_offset;
    void* input = std::exchange(pointers[stage.operand], buffer);
    list(slot, stage.step, {buffer, input}, {}, {dynamic.data(), stage.dynamic_axes.size()});
  }
  list(op.stages.size(), op.staged_step, {pointers.data(), arguments.pointers.size()}, arguments.scalars,
       arguments.extents);
}

PreparedOp::PreparedOp(std::shared_ptr<const State> state) : state_(std::move(state)) {}

void PreparedOp::run(const RunArguments& arguments, Stream stream) const {
  // Two words of captures fit inside a std::function, so this does not allocate.
  list_commands(*state_, arguments, [backend = state_->backend, stream](std::size_t, const Command& command) {
    submit(*backend, command, stream);
  });
  state_->backend->end_call();
}

Device PreparedOp::device() const { return state_->device; }

Span<OperandKind> PreparedOp::kinds() const {
  return state_->batch ? state_->batch->kinds : state_->call.expression->kinds;
}

std::size_t PreparedOp::workspace_size() const { return state_->workspace_size; }

}  // namespace scalarjit
