#pragma once

#include <vector>

#include "core/scanner/declarations.hpp"
#include "scalarjit/options.hpp"

namespace scalarjit::scanner {

/// Throws if the mention at `at` of an ordinary operand lacks its `*`, or would reach another element as
/// `x1[1]` does.
void reject_neighbours(const Tokens& tokens, int at);

/// `in` if each of an operand's mentions clearly reads it, `out` if it is clearly assigned before anything
/// else, and otherwise `inout`, which is always right.
OperandKind infer_kind(const Program& program, std::vector<int> mentions);

}  // namespace scalarjit::scanner
