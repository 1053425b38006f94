#pragma once

#include <bit>
#include <limits>
#include <type_traits>
#include <utility>

#include "plan/search.hpp"
#include "plan/spec.hpp"

namespace scalarjit {

/// What it takes to launch a plan's kernel.
struct Binding {
  Sizing sizing;
  Plan plan;
  Sizes origins{};  ///< For every operand, the bytes from the caller's pointer to the kernel's.

  /// The parameter block and the widest step's grid at the largest extents, less the pointers and the
  /// scalars.
  std::vector<std::byte> parameters{};
  Grid grid{};
  std::vector<std::size_t> scalar_offsets{};
  std::size_t numbers_offset = 0;
  /// Whether other items of its batch may lie in its operands' gaps, and share sectors and pages with them.
  bool may_have_neighbours = false;
  /// By slot, each operand whose strides vary, as the plan saw it.
  std::vector<std::pair<int, Call::Operand>> models{};
};

/// A Reciprocal of templates/index.cuh.
template <class Count>
struct MagicDivisor {
  Count value;
  Count multiplier;
  Count shift;
};

/// The multiplier is 2^bits * (2^shift / value - 1), rounded up.
template <class Count>
MagicDivisor<Count> reciprocal_of(Count value) {
  using Wide = std::conditional_t<sizeof(Count) == 4, std::uint64_t, __uint128_t>;
  const auto shift = static_cast<Count>(std::bit_width(Count{value - 1}));
  const Wide excess = ((Wide{1} << shift) - value) << std::numeric_limits<Count>::digits;
  return {value, static_cast<Count>((excess + value - 1) / value), shift};
}

/// Runs a call's kernel by the given plan. `batch_bytes` is as in PlanOptions.
BoundPlan bind_plan(const Call& call, Problem problem, Plan plan, Form form, std::size_t batch_bytes = 0);

/// As make_plan, but never a chain.
BoundPlan plan_one_kernel(Call call, const PlanOptions& options);

/// The part of the plan's `scratch_bytes` that a run with these dynamic extents and shapes uses.
std::size_t scratch_used(const BoundPlan& plan, Span<std::int64_t> extents, Span<StridedShape> shapes);

/// Lays out the parameter block, fills it for the largest extents, and returns the kernel's fields.
std::vector<Field> lay_out_parameters(Binding& binding, const std::vector<DType>& scalars);

}  // namespace scalarjit
