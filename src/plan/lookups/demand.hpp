#pragma once

#include "plan/common/cells.hpp"

namespace scalarjit {

/// The instructions that find, check and move one element of each lookup.
double lookup_instructions(const Problem& problem);

/// How many cells of each row cannot be held, for the bends of ramps.
double bent_cells(const Problem& problem, const Cells& cells);

}  // namespace scalarjit
