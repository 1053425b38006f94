#pragma once

#include <optional>

#include "runtime/command.hpp"

// What a direct call runs until its best kernel is ready.

namespace scalarjit {

/// Whether the caller has left the plan to the planner, and a stand-in keeps any promise of the same bits.
bool may_stand_in(const Call& call, const Domain& domain, const Tuning& tuning);

/// A plan that takes no search: that of an earlier call with like layouts, if it needs no other kernel, or
/// else the plain one. Nothing, if the plain kernel is missing and may not be compiled.
std::optional<LoadedPlan> find_stand_in(Backend& backend, const Call& call);

/// Offers a call's best plan to later calls with like layouts, if it may serve them.
void offer_as_stand_in(const Backend& backend, const Call& call, const LoadedPlan& best);

}  // namespace scalarjit
