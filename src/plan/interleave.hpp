#pragma once

#include "plan/common/problem.hpp"

namespace scalarjit {

/// Joins the operands whose elements take turns along axis 0 and leave no gap, such as `y[0::2]` and
/// `y[1::2]`, into one whose element holds all of theirs. Apart, each would move single elements and
/// half-empty sectors.
void interleave_operands(Problem& problem);

}  // namespace scalarjit
