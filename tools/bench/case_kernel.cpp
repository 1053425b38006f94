#include "bench/case_kernel.hpp"

#include "compile/nvrtc.hpp"
#include "plan/batch.hpp"
#include "plan/broadcast.hpp"
#include "plan/strides.hpp"
#include "runtime/call_cache.hpp"
#include "runtime/prepared_batch.hpp"

namespace scalarjit {
namespace {

/// The kernel is the same, and a bad coordinate in one case leaves the GPU to the others.
Case with_faults_reported(Case item) {
  item.options.out_of_range = OutOfRange::report;
  return item;
}

}  // namespace

ScalarKernel kernel_of(const Case& item) {
  return ScalarKernel(item.expression, item.options).with_shape(item.shape);
}

Call planner_input(const Case& item) {
  const auto expression = read_expression(item.expression, item.options);
  if (!item.direct) return make_call(expression, item.operands, item.prepare, domain_of(item));
  std::vector<Layout> layouts;
  layouts.reserve(item.operands.size());
  for (const auto& [dtype, shape] : item.operands) layouts.push_back(aligned_layout({nullptr, dtype, shape}));
  return make_call(expression, layouts, {}, domain_of(item));
}

PlanOptions plan_options(const Case& item, Architecture architecture) {
  if (item.batch == 0)
    return {architecture, item.direct ? Form::run_time : Form::constant, item.options.tuning};
  const bool is_limited = !architecture.is_cpu() && nvrtc_limits_parameters();
  return {architecture, Form::general, item.options.tuning,
          batch_bytes_for(item.batch, is_limited ? usual_parameter_bytes : max_parameter_bytes)};
}

BoundPlan plan_of(const Case& item, Architecture architecture) {
  const Variant best = variants_of(planner_input(item), plan_options(item, architecture)).best;
  return make_plan(best.call, best.options);
}

PreparedOp prepare_item(Backend& backend, Device device, const Case& item) {
  const BatchKernel kernel{read_expression(item.expression, item.options), item.options.tuning,
                           domain_of(item)};
  return prepare_items(backend, device, kernel, {&item.operands, 1}, item.prepare, item.batch);
}

CaseKernel::CaseKernel(Device device, const Case& item)
    : device_(device), case_(with_faults_reported(item)), kernel_(kernel_of(case_)) {
  if (item.batch != 0) {
    prepared_ = prepare_item(backend_for(device), device, case_);
    return;
  }
  if (!item.direct) {
    prepared_ = kernel_.prepare(device, item.operands, item.prepare);
    return;
  }
  // A direct call would compile at its first launch, which is too late to share the cores with others.
  load_plan(backend_for(device), planner_input(case_), Form::run_time, item.options.tuning);
}

Work CaseKernel::bind(std::vector<void*> buffers, void* workspace) const {
  if (prepared_) {
    std::vector<std::int64_t> extents;
    for (const DynamicAxis& dynamic : case_.prepare.dynamic) extents.push_back(case_.shape.at(dynamic.axis));
    std::vector<std::int64_t> strides;
    for (const DynamicStrides& declared : case_.prepare.strides) {
      const Span<std::int64_t> own = case_.operands.at(declared.operand).shape.strides();
      if (declared.rule == StrideRule::given) strides.insert(strides.end(), own.begin(), own.end());
    }
    return [op = *prepared_, buffers = std::move(buffers), scalars = case_.scalars, extents, strides,
            workspace](Stream stream) {
      op.run({buffers, scalars, extents, workspace, strides}, stream);
    };
  }
  std::vector<TensorView> views;
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    views.push_back({buffers[k], case_.operands[k].dtype, case_.operands[k].shape, device_});
  }
  return
      [kernel = kernel_, views, scalars = case_.scalars](Stream stream) { kernel(views, scalars, stream); };
}

}  // namespace scalarjit
