#pragma once

#include "plan/search.hpp"
#include "plan/spec.hpp"

namespace scalarjit {

/// What it takes to launch a plan's kernel.
struct Binding {
  Sizing sizing;
  Plan plan;
  Sizes origins{};  ///< For every operand, the bytes from the caller's pointer to the kernel's.

  /// The parameter block and the grid at the largest extents, less the pointers and the scalars.
  std::vector<std::byte> parameters{};
  Grid grid{};
  std::vector<std::size_t> scalar_offsets{};
  std::size_t numbers_offset = 0;
};

/// Runs a call's kernel by the given plan.
BoundPlan bind_plan(const Call& call, Problem problem, Plan plan, Form form);

/// Lays out the parameter block, fills it for the largest extents, and returns the kernel's fields.
std::vector<Field> lay_out_parameters(Binding& binding, const std::vector<DType>& scalars);

}  // namespace scalarjit
