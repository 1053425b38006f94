#pragma once

#include "core/expression.hpp"
#include "core/scanner/readings.hpp"

namespace scalarjit::scanner {

/// Finds the operands, scalars and indices that the text mentions, checks their uses, and settles each kind
/// that `expression` has as `automatic` or lacks.
void read_operands(const Readings& readings, Expression& expression);

}  // namespace scalarjit::scanner
