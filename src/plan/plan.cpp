#include "plan/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/fail.hpp"
#include "plan/bind.hpp"
#include "plan/search.hpp"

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
    double reach = 0;
    for (const int axis : operand.order) {
      reach += static_cast<double>(problem.extents[axis] + cell[axis] - 2) *
               static_cast<double>(std::abs(operand.strides[axis]));
    }
    return reach > narrow_limit;
  });
}

DType unsigned_of_size(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    case 8: return DType::u64;
    default: return dtype;
  }
}

}  // namespace

Plan plan_with(const Call& call, Problem problem, Mapping mapping, Form form) {
  auto spec = std::make_shared<KernelSpec>();
  auto binding = std::make_shared<Binding>();
  Plan plan{problem.is_empty ? Schedule::none : mapping.structure.schedule, spec, {}, binding};
  for (const Call::Operand& operand : call.operands) {
    spec->dtypes.push_back(problem.is_copy ? unsigned_of_size(operand.dtype) : operand.dtype);
    binding->origins.push_back(operand.shape.offset() * size_of(operand.dtype));
    plan.alignment.push_back(size_of(operand.dtype));
  }
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    const Route& route = mapping.structure.routes[k];
    binding->origins[operand.slot] = operand.origin;
    int relied_on = route.access.shifted ? operand.size : route.access.word;
    if (route.rows) relied_on = operand.writes ? sector_bytes : chunk_bytes;
    plan.alignment[operand.slot] = std::min(relied_on, operand.alignment);
  }

  spec->expression = call.expression;
  spec->indices = problem.indices;
  spec->structure = mapping.structure;
  spec->wide_counts = binding->wide_counts = problem.count() > narrow_limit;
  spec->wide_offsets = binding->wide_offsets = needs_wide_offsets(problem, mapping.structure.cell);
  binding->bakes = form == Form::constant;
  binding->caller_extents = call.extents;
  binding->dynamic_axes = call.dynamic_axes;
  binding->problem = std::move(problem);
  binding->mapping = std::move(mapping);
  spec->fields = lay_out_parameters(*binding, call.expression->scalars);
  return plan;
}

Plan make_plan(const Call& call, const PlanOptions& options) {
  Problem problem = normalize(call);
  const Tuning& tuning = options.tuning;
  const bool wants_kernel =
      tuning.schedule == Schedule::direct || tuning.schedule == Schedule::tiled || !tuning.tile.empty();
  const bool copies = is_dense_copy(problem) && !problem.is_empty && !wants_kernel;
  if (!problem.is_empty &&
      (tuning.schedule == Schedule::none || (tuning.schedule == Schedule::memcpy && !copies))) {
    fail(ErrorCode::invalid_argument,
         "schedule '{}' cannot run this call: 'none' is for no elements, and 'memcpy' for a dense same-type "
         "copy with no tile",
         name_of(*tuning.schedule));
  }

  const Form form = takes_plain_kernel(problem, options) ? Form::plain : options.form;
  Mapping mapping = std::move(search_mappings(problem, options).front());
  Plan plan = plan_with(call, std::move(problem), std::move(mapping), form);
  if (copies) {
    plan.schedule = Schedule::memcpy;
    std::ranges::fill(plan.alignment, size_of(call.operands[0].dtype));
  }
  return plan;
}

}  // namespace scalarjit
