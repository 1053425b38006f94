#pragma once

#include <optional>

#include "plan/common/problem.hpp"

// Direct calls with changing shapes should share few kernels, whatever the schedule. So a plan is chosen for
// a typical problem, of which there are few, and then made for the real one from no more than the two have in
// common.

namespace scalarjit {

/// The problem with its long axes marked as varying. Of their extents, and of the strides that follow from
/// them, a kernel may rely only on whether they keep vectors aligned. Nothing, if it has no such axes.
std::optional<Problem> with_symbolic_extents(Problem problem);

/// What stands for a symbolic problem, and for all others of about its size.
Problem typical_of(Problem symbolic);

}  // namespace scalarjit
