#pragma once

#include "plan/common/cells.hpp"

// How a box of elements lies in an operand's memory.

namespace scalarjit {

/// The bytes that an operand covers in one stretch within a box, where gaps under a sector do not count.
std::int64_t stretch_bytes(const Problem::Operand& operand, const Sizes& box);

/// The same without any gap.
std::int64_t solid_bytes(const Problem::Operand& operand, const Sizes& box);

/// A power of two up to `most` that the starts and ends of a tile's stretches, each of `bytes`, are multiples
/// of. It takes the pointer to be as aligned as the origin suggests, so it is for estimates only.
int stretch_alignment(const Problem& problem, const Problem::Operand& operand, const Sizes& tile,
                      std::int64_t bytes, int most);

/// The bytes that one operand, or all of them, must move for a box.
double box_bytes(const Problem::Operand& operand, const Sizes& box);
double box_traffic(const Problem& problem, const Sizes& box);

/// How many boxes cover the problem.
double box_count(const Problem& problem, const Sizes& box);

/// The elements that a patch of tiles covers. An empty patch is one tile.
Sizes patch_box(const Problem& problem, Sizes tile, const Sizes& patch);

/// Whether an input is broadcast so widely that it mostly comes from a cache.
bool is_small(const Problem& problem, const Problem::Operand& operand);

/// Whether an output leaves parts of sectors unwritten.
bool has_gaps(const Problem& problem, const Problem::Operand& operand);

/// The axis along which the next tile takes up an operand's stretch, or -1.
int continuing_axis(const Problem& problem, const Problem::Operand& operand, const Sizes& tile);

/// The chance that L2 has lost a byte between a tile and its neighbour along an axis, with tiles in `order`.
double chance_evicted(const Problem& problem, const Sizes& tile, const Axes& order, int axis);

/// The bytes read again because a broadcast input leaves L2 between its uses.
double repeated_traffic(const Problem& problem, const Sizes& tile, const Axes& order);

inline double real(std::int64_t value) { return static_cast<double>(value); }

}  // namespace scalarjit
