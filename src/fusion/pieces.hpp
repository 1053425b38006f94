#pragma once

#include "fusion/graph.hpp"

namespace scalarjit::fusion {

/// Sees through tensors that are written in pieces, as a concatenation is. A node that reads within one piece
/// reads what that is made from. One that reads across pieces, and is their only reader, is cut where they
/// are, so that its own result is in pieces instead. A rotary embedding thus becomes one kernel with two
/// outputs.
void see_through_pieces(Graph& graph);

}  // namespace scalarjit::fusion
