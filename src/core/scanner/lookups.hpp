#pragma once

#include <vector>

#include "core/expression.hpp"
#include "core/scanner/readings.hpp"

// Operands that the text reaches by coordinates.

namespace scalarjit::scanner {

/// `indexed` or `indexed_out` if some mention, of those at the given positions, gives the operand coordinates
/// or asks for its shape. Otherwise `automatic`.
OperandKind infer_indexed_kind(const Program& program, const std::vector<int>& mentions);

/// Throws if a mention does not suit the kind that the operand has.
void check_indexed_mentions(const Program& program, const std::vector<int>& mentions, OperandKind kind);

/// Fills in the expression's lookups, marks and needed ranks, and `Role::is_coordinate`, once the kinds are
/// known.
void find_lookups(Readings& readings, Expression& expression);

}  // namespace scalarjit::scanner
