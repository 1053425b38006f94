#pragma once

#include <functional>

#include "fusion/graph.hpp"
#include "ir/builder.hpp"

// A short reduction can be a loop in the thread that needs its result, which then never goes to memory.

namespace scalarjit::fusion {

/// Makes loops of the reductions that gain by it.
void choose_loops(Graph& graph);

/// Adds the loop for a node's reduction, and gives its result. `term` adds the term for a round's number.
ir::Id add_loop(ir::Builder& builder, const Node& node, const std::function<ir::Id(ir::Id round)>& term);

}  // namespace scalarjit::fusion
