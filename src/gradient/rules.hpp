#pragma once

#include <array>
#include <string_view>

#include "ir/program.hpp"

namespace scalarjit::gradient {

/// For each input of an operation, the formula for its gradient, which is empty if that is zero. In a
/// formula `a`, `b` and `c` are the inputs, `y` is the result and `g` its gradient, all of the type `T`.
using Formulas = std::array<std::string_view, 3>;

/// Null if the operation has no derivative. A reduction's `b` is the size of its group. On complex numbers
/// these give g times the derivative, where the gradient needs its conjugate.
const Formulas* find_rule(const ir::Instruction& instruction);

/// The gradients themselves, of the operations on complex numbers that the others do not serve.
const Formulas* find_complex_rule(const ir::Instruction& instruction);

/// What formulas may call, beside the built-ins.
std::string_view helpers_of_rules();

}  // namespace scalarjit::gradient
