#pragma once

#include <functional>

#include "ir/builder.hpp"

namespace scalarjit::gradient {

/// A term that waits for a reduction's result needs a pass of its own. If it is linear in all such results,
/// as `a + r * b` is, then `sum(a) + r * sum(b)` does not. This gives that form, or else `none`.
ir::Id sum_by_linearity(ir::Builder& builder, ir::Id term, const std::function<bool(ir::Id)>& varies,
                        const std::function<ir::Id(ir::Id)>& plain_sum);

}  // namespace scalarjit::gradient
