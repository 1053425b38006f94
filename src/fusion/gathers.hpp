#pragma once

#include "fusion/graph.hpp"

namespace scalarjit::fusion {

/// A node that gathers few of a tensor's elements works them out from what that tensor is made of. So the
/// log-probabilities of a cross-entropy need never be in memory.
void see_through_gathers(Graph& graph);

}  // namespace scalarjit::fusion
