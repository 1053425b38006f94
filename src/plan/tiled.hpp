#pragma once

#include "plan/mapping.hpp"

namespace scalarjit {

/// The ways to run one tile that are worth weighing, not yet padded against bank conflicts.
/// Threads that are not 0 are kept to.
std::vector<Mapping> tiled_mappings(const Problem& problem, const Sizes& tile, int threads);

}  // namespace scalarjit
