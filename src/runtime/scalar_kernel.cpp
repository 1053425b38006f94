#include "scalarjit/scalar_kernel.hpp"

#include <array>
#include <utility>

#include "codegen/inspect.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "plan/broadcast.hpp"
#include "plan/groups.hpp"
#include "runtime/allocator.hpp"
#include "runtime/arguments.hpp"
#include "runtime/call_planning.hpp"
#include "runtime/compact.hpp"
#include "runtime/copy_kernel.hpp"
#include "runtime/prepared_op.hpp"
#include "runtime/staging_notes.hpp"
#include "scalarjit/device_tensor.hpp"

namespace scalarjit {
namespace {

/// Copies the endangered inputs aside, and calls again on the copies.
void call_staged(const ScalarKernel& kernel, OperandSet endangered, Span<TensorView> operands,
                 Span<Scalar> scalars, Stream stream) {
  std::vector<TensorView> views(operands.begin(), operands.end());
  std::vector<DeviceTensor> buffers;
  for (std::size_t operand = 0; operand < views.size(); ++operand) {
    if (!endangered[operand]) continue;
    TensorView& view = views[operand];
    const Staging staging = operand < kernel.kinds().size() && is_raw(kernel.kinds()[operand])
                                ? stage_span(view.shape)
                                : stage_elements(view.shape);
    buffers.push_back(DeviceTensor::empty(view.device, {view.dtype, staging.destination}, stream));
    copy_kernel()({buffers.back(), {view.data, view.dtype, staging.source, view.device}}, {}, stream);
    view = {buffers.back().data(), view.dtype, staging.staged, view.device};
  }
  kernel(views, scalars, stream);
}

}  // namespace

struct ScalarKernel::State {
  std::shared_ptr<const Expression> expression;
  Tuning tuning;
  Domain domain{};
  /// Shared with the kernels that differ only in their domains.
  std::shared_ptr<CallCache> calls = std::make_shared<CallCache>();

  /// The first half of a miss, which is all that it takes to find a call wrong, idle or in need of staging.
  [[nodiscard]] std::shared_ptr<PlannedCall> validate(Span<TensorView> operands) const {
    std::vector<Layout> layouts;
    for (const TensorView& view : operands) layouts.push_back(aligned_layout(view));
    Call call = make_call(expression, layouts, {}, domain);
    return std::make_shared<PlannedCall>(
        PlannedCall{operands[0].device, domain, std::move(layouts), std::move(call)});
  }
};

ScalarKernel::ScalarKernel(std::string_view expression, const KernelOptions& options)
    : state_(std::make_shared<State>(State{scan_expression(expression, options),
                                           options.tuning,
                                           {{}, options.reduce_axes, options.batch_invariant}})) {
  check_reduce_axes(*state_->expression, options.reduce_axes);
}

ScalarKernel ScalarKernel::over(Span<int> reduce_axes) const {
  check_reduce_axes(*state_->expression, reduce_axes);
  ScalarKernel other = *this;
  other.state_ = std::make_shared<State>(*state_);
  other.state_->domain.reduce_axes.assign(reduce_axes.begin(), reduce_axes.end());
  return other;
}

ScalarKernel ScalarKernel::with_shape(Span<std::int64_t> extents) const {
  (void)StridedShape::row_major(extents);  // Refuses a shape that cannot exist.
  ScalarKernel shaped = *this;
  shaped.state_ = std::make_shared<State>(*state_);
  shaped.state_->domain.extents.emplace(extents.begin(), extents.end());
  return shaped;
}

void ScalarKernel::operator()(Span<TensorView> operands, Span<Scalar> scalars, Stream stream) const {
  std::shared_ptr<const PlannedCall> known = state_->calls->find(operands, state_->domain);
  if (known && !is_fit_to_run(*known, stream)) known = nullptr;
  const std::shared_ptr<PlannedCall> fresh = known ? nullptr : state_->validate(operands);
  const PlannedCall& planned = known ? *known : *fresh;

  std::array<void*, max_operands> bases;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const TensorView& view = operands[operand];
    if (view.device != planned.device) {
      fail(ErrorCode::invalid_argument,
           "x{} is on {} and x0 on {}, but a kernel's operands must share a device", operand,
           to_string(view.device), to_string(planned.device));
    }
    check_pointer(operand, view.data, view.dtype, is_touched(planned.call, operand, planned.call.extents));
    bases[operand] = aligned_start(view).base;
  }
  const Span<void*> pointers(bases.data(), operands.size());
  const Findings findings = examine(planned.call, pointers, scalars, planned.call.extents);
  if (findings.is_idle) return;
  if (findings.endangered.any()) {
    warn_of_staging(*state_->expression, findings.endangered, operands);
    return call_staged(*this, findings.endangered, operands, scalars, stream);
  }

  if (fresh) plan_call(state_->calls, operands, fresh, state_->tuning, stream);
  if (known && planned.loaded.kernel.handle != nullptr) increment(Counter::memory_hits);
  ParameterBuffer parameters;
  const BoundPlan& plan = planned.loaded.plan;
  const std::shared_ptr<void> scratch =
      plan.scratch_bytes == 0 ? nullptr : allocate_memory(planned.device, plan.scratch_bytes, stream);
  for (int step = 0; step < plan.steps; ++step) {
    submit(*planned.backend,
           bind_command(planned.loaded, pointers, scalars, {}, parameters, {step, scratch.get()}), stream);
  }
}

bool ScalarKernel::compile_ahead(Span<TensorView> operands) const {
  if (const auto known = state_->calls->find(operands, state_->domain))
    return known->readiness == Readiness::best;
  plan_call_ahead(state_->calls, operands, state_->validate(operands), state_->tuning);
  return false;
}

PreparedOp ScalarKernel::prepare(Device device, Span<Layout> layouts, const PrepareOptions& options) const {
  Call call = make_call(state_->expression, layouts, options, state_->domain);
  return prepare_call(backend_for(device), device, std::move(call), state_->tuning, options);
}

Inspection ScalarKernel::inspect(Span<Layout> layouts, std::string_view architecture,
                                 const PrepareOptions& options) const {
  const Call call = make_call(state_->expression, layouts, options, state_->domain);
  Inspection seen = inspect_plan(call, {parse_architecture(architecture), Form::constant, state_->tuning});
  note_declared_staging(call, options.overlap, seen.notes);
  return seen;
}

Inspection ScalarKernel::inspect_call(Span<Layout> layouts, std::string_view architecture) const {
  std::vector<TensorView> views;
  for (const Layout& layout : layouts) views.push_back({nullptr, layout.dtype, layout.shape});
  const Call call = state_->validate(views)->call;
  Inspection seen = inspect_plan(call, {parse_architecture(architecture), Form::run_time, state_->tuning});
  note_raw_staging(call, seen.notes);
  return seen;
}

Span<OperandKind> ScalarKernel::kinds() const { return state_->expression->kinds; }

}  // namespace scalarjit
