#pragma once

#include "plan/tiles.hpp"

namespace scalarjit {

/// A tiled mapping with no cell yet. A halo is only added where an output needs one and may have one.
Mapping tiling_of(const Problem& problem, const Tile& tile, bool with_halo);

/// Sets a tiling's cell, which must divide its tile and its box, and its operands' routes.
void route_operands(const Problem& problem, Mapping& mapping, const Sizes& cell,
                    const std::vector<bool>& staged);

/// Sets the threads of a mapping whose shared memory is laid out.
void set_threads(Mapping& mapping, int threads);

/// The ways to run one tile that are worth weighing, not yet padded against bank conflicts.
/// Threads that are not 0 are kept to.
std::vector<Mapping> tiled_mappings(const Problem& problem, const Tile& tile, int threads);

}  // namespace scalarjit
