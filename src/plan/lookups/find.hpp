#pragma once

#include "plan/common/problem.hpp"

namespace scalarjit {

/// The caller's axis along which a lookup walks through contiguous memory, or -1.
int contiguous_axis(const Call& call);

/// Adds the tables and the lookups to a problem that has its axes and its ordinary operands.
void add_lookups(const Call& call, Problem& problem);

}  // namespace scalarjit
