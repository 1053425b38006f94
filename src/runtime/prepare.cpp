#include <algorithm>
#include <utility>

#include "cases/recorder.hpp"
#include "cases/within.hpp"
#include "core/settings.hpp"
#include "plan/broadcast.hpp"
#include "plan/strides.hpp"
#include "runtime/all_cores.hpp"
#include "runtime/compact.hpp"
#include "runtime/copy_kernel.hpp"
#include "runtime/prepared_op.hpp"

namespace scalarjit {
namespace {

/// Gives an input room in the workspace and a copy that takes it there. Returns its shape there.
StridedShape add_stage(PreparedOp::State& op, std::size_t operand) {
  const Call::Operand& input = op.call.operands[operand];
  const bool is_whole = !is_ordinary(op.call.expression->kinds[operand]);
  const Staging staging = is_whole ? stage_span(input.shape) : stage_elements(input.shape);

  PrepareOptions options{.alignment = op.promised_alignment};
  for (const int axis : op.call.dynamic_axes) {
    if (!is_whole && input.shape.stride(axis) != 0) options.dynamic.push_back({axis, op.call.extents[axis]});
  }
  const Call copy = make_call(copy_expression(),
                              {{input.dtype, staging.destination}, {input.dtype, staging.source}}, options);
  op.stages.push_back({operand, op.workspace_size, copy.dynamic_axes, prepare_step(op, copy, {})});

  const auto bytes = static_cast<std::size_t>(staging.destination.count() * size_of(input.dtype));
  op.workspace_size += (bytes + workspace_alignment - 1) / workspace_alignment * workspace_alignment;
  return staging.staged;
}

}  // namespace

PreparedStep prepare_step(const PreparedOp::State& op, const Call& call, const Tuning& tuning,
                          std::size_t batch_bytes) {
  const Form form = batch_bytes == 0 ? op.form : Form::general;
  const Variants variants = variants_of(call, {op.backend->architecture(), form, tuning, batch_bytes});
  PreparedStep step;
  bool needs_plain = variants.needs_plain;
  const auto add = [&](const Variant& variant) {
    const BoundPlan& plan = step.emplace_back(LoadedPlan{make_plan(variant.call, variant.options), {}}).plan;
    for (std::size_t operand = 0; operand < call.operands.size() && op.promised_alignment == 0; ++operand)
      needs_plain |= plan.alignment[operand] > size_of(call.operands[operand].dtype);
  };
  add(variants.best);
  if (step[0].plan.schedule == Schedule::none) return step;
  if (variants.unaligned) add(*variants.unaligned);
  if (needs_plain) add(variants.plain);

  // The plain kernel shares the best one's compile, where there is one. On the CPU, each may see other types.
  const bool shares = needs_plain && !op.backend->architecture().is_cpu() &&
                      launches_kernel(step[0].plan.schedule) && step[0].plan.chain.empty();
  load_kernels(*op.backend, step[0], shares ? &step.back() : nullptr);
  for (std::size_t k = 1; k < step.size() - (shares ? 1 : 0); ++k) load_kernels(*op.backend, step[k]);
  return step;
}

PreparedOp prepare_call(Backend& backend, Device device, Call call, const Tuning& tuning,
                        const PrepareOptions& options, Form form) {
  auto op = std::make_shared<PreparedOp::State>();
  op->device = device;
  op->backend = &backend;
  op->call = call;
  op->form = form;
  op->promised_alignment = options.alignment;
  op->step = prepare_step(*op, call, tuning);
  if (recording_enabled() && form == Form::constant) record_prepared(call, tuning, options);
  if (recording_enabled() && form == Form::run_time) record_direct(call, tuning, op->step[0].plan);

  OperandSet staged;
  op->declared.resize(call.operands.size());
  for (const Overlap overlap : options.overlap) {
    op->declared[overlap.output].set(overlap.input);
    staged.set(overlap.input);
  }
  for (std::size_t operand = 0; operand < call.operands.size(); ++operand) {
    StridedShape& shape = call.operands[operand].shape;
    if (staged[operand] && shape.count() > 0) shape = add_stage(*op, operand);
  }
  // The tuning names merged axes, and a compact copy may merge differently.
  if (!op->stages.empty()) op->staged_step = prepare_step(*op, call, {});
  op->scratch_offset = op->workspace_size;
  for (const PreparedStep* step : {&op->step, &op->staged_step}) {
    for (const LoadedPlan& loaded : *step) {
      op->workspace_size = std::max(op->workspace_size, op->scratch_offset + loaded.plan.scratch_bytes);
      op->slots = std::max(op->slots, op->stages.size() + loaded.plan.steps);
    }
  }
  return PreparedOp::State::wrap(std::move(op));
}

std::vector<PreparedOp> prepare_all(Device device, Span<Preparation> preparations) {
  auto made = make_on_all_cores(preparations.size(), [&](std::size_t k) {
    return preparations[k].kernel.prepare(device, preparations[k].layouts, preparations[k].options);
  });
  std::vector<PreparedOp> ops;
  ops.reserve(made.size());
  for (auto& op : made) ops.push_back(within(fmt::format("op {}", ops.size()), [&] { return op.get(); }));
  return ops;
}

}  // namespace scalarjit
