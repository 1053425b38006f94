#pragma once

#include "fusion/clustering.hpp"

namespace scalarjit::fusion {

/// Has values made where they are wanted, in place of copies to there, and then chooses the anchors.
Decisions first_decisions(Graph& graph);

/// A kernel for each anchor. Where one cannot take all that it would inline, that becomes anchors too.
Clustering one_kernel_each(const Graph& graph, Decisions& decisions);

}  // namespace scalarjit::fusion
