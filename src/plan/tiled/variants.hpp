#pragma once

#include <functional>

#include "plan/tiled/plan.hpp"
#include "plan/tiled/tiles.hpp"

namespace scalarjit {

/// Shows `visit` each way to run a tile that is worth weighing, with no threads set and no padding yet.
void for_each_variant(const Problem& problem, const Tile& tile, const std::function<void(TiledPlan&)>& visit);

/// Lays out the shared memory again, with padding.
void pad(const Problem& problem, TiledPlan& plan);

/// Sets the threads of a plan whose shared memory is laid out.
void set_threads(const Problem& problem, TiledPlan& plan, int threads);

}  // namespace scalarjit
