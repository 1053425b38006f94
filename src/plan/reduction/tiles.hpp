#pragma once

#include <set>

#include "plan/common/grouping.hpp"

// Tiles that hold whole groups.

namespace scalarjit {

/// The tiles that are worth weighing. There are none if a few groups would not fit in shared memory.
std::set<Sizes> promising_group_tiles(const Problem& problem);

Tiling tiling_of_groups(const Problem& problem, const Sizes& tile);

/// The rows of each operand that is wanted in shared memory and can be there.
std::vector<std::optional<StagedRows>> rows_of_staged(const Problem& problem, const Tiling& tiling,
                                                      const std::vector<bool>& wanted);

}  // namespace scalarjit
