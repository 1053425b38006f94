#pragma once

#include <functional>

#include "plan/tiles.hpp"

namespace scalarjit {

/// Sets the threads of a mapping whose shared memory is laid out.
void set_threads(Mapping& mapping, int threads);

/// Shows `visit` each way to run a tile that is worth weighing, with no threads set and no padding yet.
void for_each_tiled_mapping(const Problem& problem, const Tile& tile,
                            const std::function<void(Mapping&)>& visit);

}  // namespace scalarjit
