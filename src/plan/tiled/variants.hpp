#pragma once

#include <functional>

#include "plan/tiled/plan.hpp"
#include "plan/tiled/tiles.hpp"

namespace scalarjit {

/// Shows `visit` the tile with each cell and each way out that is worth weighing, with no threads or padding
/// yet.
void for_each_variant(const Problem& problem, const TileShape& tile,
                      const std::function<void(TiledPlan&)>& visit);

/// Shows `visit` the lesser changes to such a variant: more inputs staged, and other orders of lanes.
void for_each_tweak(const Problem& problem, TiledPlan plan, const std::function<void(TiledPlan&)>& visit);

/// Lays out the shared memory again, with padding.
void pad(const Problem& problem, TiledPlan& plan);

/// Sets the threads of a plan whose shared memory is laid out.
void set_threads(const Problem& problem, TiledPlan& plan, int threads);

/// Whether a plan whose shared memory is laid out may set `persists`, and could gain by it.
bool may_persist(const Problem& problem, const TiledPlan& plan);

}  // namespace scalarjit
