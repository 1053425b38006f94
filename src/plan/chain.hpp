#pragma once

#include <optional>

#include "fusion/decompose.hpp"
#include "plan/plan.hpp"

// Some calls must be, or are quicker as, a chain of kernels that hand their results on through scratch
// memory. Such a call becomes a graph, and src/fusion finds its kernels.

namespace scalarjit {

/// Whether a call's text can become nodes of a graph.
bool can_decompose(const Call& call);

/// Whether one of those nodes might need more operands than a kernel can have.
bool has_many_results(const Call& call);

/// The call, as yet without its operands and scalars.
fusion::Application application_of(const Call& call);

/// The fewest kernels that can run a call that is split, and has something to do.
BoundPlan plan_split_call(const Call& call, const PlanOptions& options);

/// The ways to run such a call in one pass over memory, as plan/crossed.hpp describes. There may be none.
std::vector<BoundPlan> plan_crossed_call(const Call& call, const PlanOptions& options);

/// The ways to make a chain of a call that could be one kernel.
struct ChainOptions {
  /// The last pass is a kernel of its own, so that it and the others can each have the plan that suits their
  /// operands.
  bool separates_passes = false;
  /// Outputs with one value a group are first written in the order in which the kernel comes to them.
  bool reorders_results = false;
  /// Bit k is set if input k is first copied into the order of the output `leader`.
  std::uint32_t copied = 0;
  int leader = 0;
};

/// There is none for a call that it does not suit.
std::optional<BoundPlan> plan_chain(const Call& call, const PlanOptions& options, const ChainOptions& wanted);

}  // namespace scalarjit
