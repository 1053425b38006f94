#pragma once

#include "plan/mapping.hpp"

namespace scalarjit {

/// What a mapping asks of each part of the GPU, for each byte that the problem must move.
struct Demand {
  double dram = 0;          ///< Bytes, counting the loss from short stretches and from reading twice.
  double sectors = 0;       ///< Bytes between L2 and the multiprocessors.
  double wavefronts = 0;    ///< Passes through L1 and shared memory.
  double instructions = 0;  ///< Instructions, counted for each thread.
  double in_flight = 0;  ///< The traffic of all the blocks that fit on one multiprocessor. Not for each byte.
  double blocks = 0;     ///< Not for each byte.
};

Demand demand_of(const Problem& problem, const Mapping& mapping);

/// The estimated time, where memcpy is 1.
double cost_of(const Demand& demand);

/// The cost that a tile could reach if nothing but memory held it back.
double tile_promise(const Problem& problem, const Sizes& tile);

/// The bytes that one operand, or all of them, must move for a box of elements.
double box_bytes(const Problem::Operand& operand, const Sizes& box);
double box_traffic(const Problem& problem, const Sizes& box);

/// The bytes read again because a broadcast input leaves L2 between its uses, with tiles taken in `order`.
double repeated_traffic(const Problem& problem, const Sizes& tile, const Axes& order);

}  // namespace scalarjit
