#pragma once

#include <array>
#include <cstdint>

#include "plan/common/cells.hpp"

namespace scalarjit {

/// A number for each lane of a warp, usually an address. The planner judges a mapping by its first warp.
using Lanes = std::array<std::int64_t, warp_lanes>;

/// For each axis, the number of each lane's cell along it, when cells within `box` are dealt in `order`.
std::vector<Lanes> deal_cells(const Sizes& box, const Sizes& cell, const Axes& order);

/// Where each lane's cell starts, from the first's.
Lanes cell_addresses(const Sizes& box, const Cells& cells, const Sizes& strides);

/// How many passes shared memory takes to serve one access of `word` bytes.
int shared_wavefronts(const Lanes& addresses, int word);

/// How many aligned blocks of `bytes`, a power of two, the addresses fall in.
int distinct_blocks(Lanes addresses, int bytes);

/// How many aligned blocks of `bytes` are touched on average by `length` bytes at each of the sorted
/// addresses, if all of them may be shifted by any multiple of `alignment`.
double touched_blocks(const Lanes& addresses, std::int64_t length, int alignment, int bytes);

}  // namespace scalarjit
