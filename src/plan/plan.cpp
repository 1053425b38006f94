#include "plan/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/fail.hpp"
#include "plan/batch.hpp"
#include "plan/bind.hpp"
#include "plan/chain.hpp"
#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"
#include "plan/common/typical.hpp"
#include "plan/groups.hpp"
#include "plan/normalize.hpp"
#include "plan/weigh_chains.hpp"
#include "plan/window/proofs.hpp"
#include "plan/window/window.hpp"

namespace scalarjit {
namespace {

/// The most that 32-bit arithmetic is trusted with. The rest of the range is for what hangs over an edge.
constexpr std::int64_t narrow_limit = (std::int64_t{1} << 31) - (1 << 22);

bool is_dense_copy(const Problem& problem) {
  if (!problem.is_copy || problem.rank() != 1 || problem.operands.size() != 2) return false;
  const Problem::Operand& output = problem.operands[0];
  return std::abs(output.strides[0]) == output.size && problem.operands[1].strides == output.strides;
}

bool needs_wide_offsets(const Problem& problem, const Sizes& cell) {
  return std::ranges::any_of(problem.operands, [&](const Problem::Operand& operand) {
    // A ragged cell's offsets are worked out before its missing elements are left out.
    double span = 0;
    for (const int axis : operand.order) {
      span += static_cast<double>(problem.extents[axis] + cell[axis] - 2) *
              static_cast<double>(std::abs(operand.strides[axis]));
    }
    return span > narrow_limit && !operand.is<IndexedOperand>();
  });
}

bool may_have_neighbours(const Problem& problem) {
  return !problem.reduces && std::ranges::any_of(problem.operands, [&](const Problem::Operand& operand) {
    std::int64_t bytes = operand.size;
    for (const int axis : operand.order) {
      if (std::abs(operand.strides[axis]) > bytes) return true;
      bytes *= problem.extents[axis];
    }
    return false;
  });
}

/// What a pointer must be a multiple of, for its operand to take this access pattern.
int alignment_for(const Problem::Operand& operand, const AccessPattern& pattern) {
  int relied_on = pattern.access.shifted || pattern.adapts ? operand.size : pattern.access.word;
  if (pattern.rows) relied_on = operand.writes ? sector_bytes : chunk_bytes;
  return std::min(relied_on, operand.alignment);
}

}  // namespace

BoundPlan bind_plan(const Call& call, Problem problem, Plan plan, Form form, std::size_t batch_bytes) {
  auto spec = std::make_shared<KernelSpec>();
  spec->expression = problem.expression;
  spec->indices = problem.indices;
  if (call.expression->uses.uses_extents) spec->rank = static_cast<int>(call.extents.size());
  spec->schedule = schedule_of(plan);
  spec->config = std::visit([&](const auto& own) { return own.render(problem); }, plan);
  spec->wide_counts = problem.count() > narrow_limit;
  spec->wide_offsets =
      needs_wide_offsets(problem, cells_of(plan).cell) || (form == Form::plain && !call.varying.empty());

  BoundPlan bound;
  bound.schedule = problem.is_empty ? Schedule::none : spec->schedule;
  bound.spec = spec;
  Sizes origins;
  for (const Call::Operand& operand : call.operands) {
    spec->dtypes.push_back(kernel_type(problem, operand.dtype));
    origins.push_back(operand.shape.offset() * size_of(operand.dtype));
    bound.alignment.push_back(size_of(operand.dtype));
  }
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    std::int64_t origin = operand.origin;
    for (const int slot : operand.slots())
      origins[slot] = std::exchange(origin, origin + size_of(operand.dtype));
    bound.alignment[operand.slot] =
        std::max(bound.alignment[operand.slot], alignment_for(operand, cells_of(plan).patterns[k]));
  }

  Sizing sizing{std::move(problem),     call.extents,      call.dynamic_axes,
                form == Form::constant, spec->wide_counts, spec->wide_offsets};
  const auto binding =
      std::make_shared<Binding>(Binding{std::move(sizing), std::move(plan), std::move(origins)});
  spec->fields = lay_out_parameters(*binding, call.expression->scalars);
  if (batch_bytes > 0) {
    spec->batch_capacity = batch_capacity(*binding, batch_bytes);
    binding->may_have_neighbours = may_have_neighbours(binding->sizing.problem);
  }
  for (const VaryingStrides& varying : call.varying)
    binding->models.emplace_back(varying.operand, call.operands[varying.operand]);
  bound.binding = binding;
  bound.steps = binding->grid.steps;
  bound.scratch_bytes = static_cast<std::size_t>(binding->grid.scratch_bytes);
  return bound;
}

BoundPlan plan_one_kernel(Call call, const PlanOptions& options) {
  Problem problem = normalize(call, machine_for(options.architecture));
  const Tuning& tuning = options.tuning;
  const bool wants_kernel = (tuning.schedule && launches_kernel(*tuning.schedule)) || !tuning.tile.empty();
  const bool copies =
      is_dense_copy(problem) && !problem.is_empty && !wants_kernel && options.batch_bytes == 0;
  if (!problem.is_empty &&
      (tuning.schedule == Schedule::none || (tuning.schedule == Schedule::memcpy && !copies))) {
    fail(ErrorCode::invalid_argument,
         "schedule '{}' cannot run this call: 'none' is for no elements, and 'memcpy' for a dense same-type "
         "copy with no tile, outside a batch",
         name_of(*tuning.schedule));
  }

  const Form form = form_for(problem, options);
  // Small problems share the plain kernel, which must hold for any extents.
  if (form != Form::plain && !problem.may_have_empty_groups && reads_many(problem) &&
      (problem.machine.is_cpu || !WindowPlan::accepts(problem))) {
    call.expression = without_needless_checks(problem);
    problem = normalize(call, problem.machine);
  }
  Plan plan = std::move(search_plans(problem, options).front().plan);
  BoundPlan bound = bind_plan(call, std::move(problem), std::move(plan), form, options.batch_bytes);
  if (copies) {
    bound.schedule = Schedule::memcpy;
    std::ranges::fill(bound.alignment, size_of(call.operands[0].dtype));
  }
  return bound;
}

BoundPlan make_plan(const Call& call, const PlanOptions& options) {
  if (call.is_split && has_work(call, call.extents)) return weigh_split_call(call, options);
  BoundPlan plan = plan_one_kernel(call, options);
  const bool may_chain = launches_kernel(plan.schedule) && !options.architecture.is_cpu() &&
                         options.batch_bytes == 0 && call.dynamic_axes.empty() && call.varying.empty() &&
                         form_for(plan.binding->sizing.problem, options) != Form::plain;
  return may_chain ? weigh_chains(call, options, std::move(plan)) : plan;
}

bool takes_shapes(const BoundPlan& plan, const Step& step) {
  if (!plan.chain.empty()) {
    return std::ranges::all_of(plan.chain, [&](const Link& link) {
      return takes_shapes(link.plan, {.shapes = step.shapes, .places = link.places});
    });
  }
  const Binding& binding = *plan.binding;
  const Problem& problem = binding.sizing.problem;
  for (const auto& [slot, model] : binding.models) {
    const StridedShape& shape = step.shape_of(slot);
    const int size = size_of(model.dtype);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const std::int64_t stride = shape.strides()[axis];
      const std::int64_t planned = model.shape.strides()[axis];
      const bool has_dynamic_stride = (model.dynamic_stride_axes >> axis & 1U) != 0;
      if (shape.extents()[axis] <= 1) continue;
      if (has_dynamic_stride ? stride * size % (Alignment() &= planned * size).bytes(sector_bytes) != 0
                             : stride != planned)
        return false;
    }
    if (binding.sizing.wide_offsets) continue;
    double span = real(shape.highest() - shape.lowest());
    for (int axis = 0; axis < problem.rank(); ++axis) {
      const int own = problem.axes[axis].caller_axis;
      if (own >= 0 && own < shape.rank() && shape.extents()[own] > 1)
        span += real(cells_of(binding.plan).cell[axis] - 1) * real(std::abs(shape.strides()[own]));
    }
    if (span * size > narrow_limit) return false;
  }
  return true;
}

std::optional<BoundPlan> reuse_plan(const BoundPlan& model, const Call& call) {
  const Problem& earlier = model.binding->sizing.problem;
  const Problem problem = normalize(call, earlier.machine);
  if (problem.is_empty || problem.rank() != earlier.rank() || is_dense_copy(problem)) return std::nullopt;
  const std::string choices = to_string(earlier, model.binding->plan);
  for (const std::optional<Problem>& known :
       {with_symbolic_extents(problem, Knowledge::order),
        with_symbolic_extents(problem, Knowledge::alignment),
        with_symbolic_extents(problem, Knowledge::channels), std::optional(problem)}) {
    try {
      if (!known) continue;
      BoundPlan bound = bind_plan(call, problem, parse_plan(*known, choices), Form::run_time);
      if (signature_of(*bound.spec) == signature_of(*model.spec)) return bound;
    } catch (const Error&) {
      // The choices do not suit this call.
    }
  }
  return std::nullopt;
}

}  // namespace scalarjit
