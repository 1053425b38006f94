#include "runtime/scalar_kernel.hpp"

#include <array>
#include <utility>

#include "codegen/inspect.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "plan/bind.hpp"
#include "plan/broadcast.hpp"
#include "plan/groups.hpp"
#include "plan/strides.hpp"
#include "runtime/allocator.hpp"
#include "runtime/arguments.hpp"
#include "runtime/call_planning.hpp"
#include "runtime/prepared_batch.hpp"
#include "runtime/staging.hpp"
#include "runtime/staging_notes.hpp"

namespace scalarjit {

ScalarKernel::ScalarKernel(std::string_view expression, const KernelOptions& options)
    : state_(std::make_shared<State>()) {
  state_->expression = read_expression(expression, options);
  state_->tuning = options.tuning;
  state_->domain = {{}, options.reduce_axes, options.batch_invariant};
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
  CompileBudget* const budget = known ? nullptr : state_->budget.get();
  if (known && !is_fit_to_run(*known, stream)) known = nullptr;
  const std::shared_ptr<PlannedCall> fresh = known ? nullptr : state_->validate(operands);
  const PlannedCall& planned = known ? *known : *fresh;

  std::array<void*, max_operands> bases;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const TensorView& view = operands[operand];
    if (view.device != planned.device) {
      fail_for(operand, ErrorCode::invalid_argument,
               "{} is on {} and {} on {}, but a kernel's operands must share a device",
               state_->expression->name_of(operand), to_string(view.device), state_->expression->name_of(0),
               to_string(planned.device));
    }
    check_pointer(*state_->expression, operand, view.data, view.dtype,
                  is_touched(planned.call, operand, planned.call.extents));
    bases[operand] = aligned_start(view).base;
  }
  const Span<void*> pointers(bases.data(), operands.size());
  const Findings findings = examine(planned.call, pointers, scalars, planned.call.extents);
  if (findings.is_idle) return;
  if (findings.endangered.any())
    return (*this)(stage_inputs(state_->expression, findings.endangered, operands, stream).views, scalars,
                   stream);

  if (fresh) plan_call(state_->calls, budget, operands, fresh, state_->tuning, stream);
  if (known && planned.loaded.kernel.handle != nullptr) increment(Counter::memory_hits);
  const auto run = [&](const LoadedPlan& loaded, void* scratch) {
    ParameterBuffer parameters;
    for (int step = 0; step < loaded.plan.steps; ++step)
      submit(*planned.backend, bind_command(loaded, pointers, scalars, {}, parameters, {step, scratch}),
             stream);
    planned.backend->end_call();
  };
  const BoundPlan& plan = planned.loaded.plan;
  if (!plan.chain.empty()) check_scalar_values(*state_->expression, scalars);
  std::shared_ptr<void> scratch;
  try {
    scratch = allocate_scratch(planned.device, plan.scratch_bytes, stream);
  } catch (const Error& error) {
    // Only a map in two passes can do without, and give the same bits.
    if (error.code() != ErrorCode::out_of_memory || plan.chain.empty() || planned.call.reduces) throw;
    LoadedPlan one_pass{
        plan_one_kernel(planned.call, {planned.backend->architecture(), Form::run_time, state_->tuning}), {}};
    load_kernels(*planned.backend, one_pass);
    return run(one_pass, nullptr);
  }
  run(planned.loaded, scratch.get());
}

bool ScalarKernel::compile_ahead(Span<TensorView> operands) const {
  if (const auto known = state_->calls->find(operands, state_->domain); known && !known->runs_left)
    return known->readiness == Readiness::best;
  plan_call_ahead(state_->calls, operands, state_->validate(operands), state_->tuning);
  return false;
}

PreparedOp ScalarKernel::prepare(Device device, Span<Layout> layouts, const PrepareOptions& options) const {
  Call call = make_call(state_->expression, layouts, options, state_->domain);
  return prepare_call(backend_for(device), device, std::move(call), state_->tuning, options);
}

void ScalarKernel::batch(Span<BatchItem> items, Span<Scalar> scalars, Stream stream) const {
  std::vector<ItemView> views;
  views.reserve(items.size());
  for (const BatchItem& item : items) {
    for_item(views.size(), [&] {
      const std::vector<TensorView>& first = items[0].operands;
      for (std::size_t k = 0; k < std::min({item.operands.size(), first.size(), kinds().size()}); ++k)
        check_same_type(*state_->expression, k, item.operands[k].dtype, first[k].dtype);
    });
    views.push_back({item.operands, item.scalars.empty() ? scalars : item.scalars});
  }
  call_batch({state_->expression, state_->tuning, state_->domain}, *state_->batches, views, stream);
}

PreparedOp ScalarKernel::prepare_batch(Device device, Span<std::vector<Layout>> items,
                                       const PrepareOptions& options) const {
  return prepare_items(backend_for(device), device, {state_->expression, state_->tuning, state_->domain},
                       items, options, items.size());
}

Inspection ScalarKernel::inspect(Span<Layout> layouts, std::string_view architecture,
                                 const PrepareOptions& options) const {
  const Call call = make_call(state_->expression, layouts, options, state_->domain);
  const Variant best =
      variants_of(call, {parse_architecture(architecture), Form::constant, state_->tuning}).best;
  Inspection seen = inspect_plan(best.call, best.options);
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
