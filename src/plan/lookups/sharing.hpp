#pragma once

#include "plan/common/cells.hpp"

// What lookups gain from a schedule whose cells lie along axis 0.

namespace scalarjit {

/// The scatter that is all that the problem writes, if its rows may start anywhere in a vector, or it adds to
/// them and so gains from asking for them first.
const Problem::Operand* scatter_to_peel(const Problem& problem);

/// Sharing is for lookups that leave awkward cells. A cell lies along rows, and fills a fair part of a warp.
bool may_share(const Problem& problem, const Sizes& cell);

/// Whether an input has one value a row, of which a lookup's coordinates are made, and too many to stay
/// cached.
bool feeds_a_lookup(const Problem& problem, const Problem::Operand& input);

}  // namespace scalarjit
