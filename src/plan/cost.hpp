#pragma once

#include "plan/demand.hpp"

namespace scalarjit {

/// The estimated time, where memcpy is 1.
double cost_of(const Demand& demand);

/// What the problem would cost if every operand were dense and aligned.
double streaming_cost(const Problem& problem);

/// What a tile would cost with a good cell, to choose among tiles before any cell is tried. One that is
/// unlikely to suit the room costs more.
double tile_promise(const Problem& problem, const Sizes& tile, const Axes& block_order, Room room);

}  // namespace scalarjit
