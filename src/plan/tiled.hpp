#pragma once

#include <functional>

#include "plan/tiles.hpp"

namespace scalarjit {

/// A tiled mapping with no cell yet. A halo is only added where an output needs one and may have one.
Mapping tiling_of(const Problem& problem, const Tile& tile, bool with_halo);

/// Sets a tiling's cell, which must divide its tile and its box, and its operands' routes.
void route_operands(const Problem& problem, Mapping& mapping, const Sizes& cell,
                    const std::vector<bool>& staged);

/// Sets the threads of a mapping whose shared memory is laid out.
void set_threads(Mapping& mapping, int threads);

/// Shows `visit` each way to run a tile that is worth weighing, with no threads set and no padding yet.
void for_each_tiled_mapping(const Problem& problem, const Tile& tile,
                            const std::function<void(Mapping&)>& visit);

}  // namespace scalarjit
