#pragma once

#include "fusion/clustering.hpp"

namespace scalarjit::fusion {

/// The change that makes one kernel of two, which have some tensor in common.
std::variant<Clustering::Change, Obstacle> weigh_merge(const Graph& graph, const Clustering& clustering,
                                                       int first, int second);

/// Makes such changes for as long as they save time, the greatest gain first. `may_merge` can refuse a
/// kernel.
void merge_kernels(const Graph& graph, Clustering& clustering,
                   const std::function<bool(const Kernel&)>& may_merge);

/// Has values worked out again where that is quicker than storing them. False if there are none.
bool recompute_values(const Graph& graph, Decisions& decisions, Clustering& clustering);

}  // namespace scalarjit::fusion
