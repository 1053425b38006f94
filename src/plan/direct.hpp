#pragma once

#include "plan/mapping.hpp"

namespace scalarjit {

/// With 0 threads, the usual number.
Mapping direct_mapping(const Problem& problem, const Sizes& cell, bool wraps, int threads);

/// One element a thread, which suits any problem and any pointers.
Mapping plain_mapping(const Problem& problem);

/// The direct mappings that are worth weighing. A cell that is not empty, or threads that are not 0, are kept
/// to.
std::vector<Mapping> direct_mappings(const Problem& problem, const Sizes& cell, int threads);

}  // namespace scalarjit
