#pragma once

#include "plan/common/problem.hpp"

namespace scalarjit {

/// For a text that reads many elements of a table, but goes one element at a time, as it does on the CPU or
/// beside a reduction or a scatter: the same without the checks that the problem's extents settle. On the CPU
/// its short loops are written out too, so that their other reads become rows.
std::shared_ptr<const Expression> without_needless_checks(const Problem& problem);

}  // namespace scalarjit
