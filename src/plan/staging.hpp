#pragma once

#include "plan/mapping.hpp"

namespace scalarjit {

/// Splits an operand's part of the mapping's box into rows. An input's row may have small gaps, and an
/// output's has none.
Rows rows_of(const Problem& problem, const Problem::Operand& operand, const Mapping& mapping);

/// Places every staged operand in shared memory. Padding against bank conflicts is the costly part of
/// planning, so without `pad` there is none, and no conflict is counted.
void lay_out_shared_memory(const Problem& problem, Mapping& mapping, bool pad);

}  // namespace scalarjit
