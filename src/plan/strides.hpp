#pragma once

#include <cstdint>
#include <optional>

#include "plan/plan.hpp"
#include "scalarjit/tensor_view.hpp"

// Strides that change from one run of a prepared op to the next. The planner never sees them change. It plans
// for a model: strides with wide gaps between them and no more alignment than a run is sure to have, so that
// nothing in the plan rests on their values. The kernel then takes those strides as parameters.

namespace scalarjit {

/// Adds one declaration to a call whose dynamic axes are at their largest, and widens that operand's strides
/// to leave room for them. `prepared` is the layout as it was given.
void add_varying_strides(Call& call, const DynamicStrides& declared, Span<Layout> prepared);

/// A call with model strides, and how to plan it.
struct Variant {
  Call call;
  PlanOptions options;
};

/// The kernels that a prepared call takes, the best first.
struct Variants {
  Variant best;
  /// For strides in the prepared order that are too little aligned for the best.
  std::optional<Variant> unaligned{};
  /// The plain kernel, for any pointers and strides.
  Variant plain;
  /// Whether some strides need the plain kernel. Some pointers may need it too.
  bool needs_plain = false;
};

Variants variants_of(const Call& call, const PlanOptions& options);

}  // namespace scalarjit
