#pragma once

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// Whether the printed text would do the same if an ordinary `f16` operand's element were a float, which is
/// rounded afterwards. The program must be typed.
bool may_widen(const ir::Program& program, int operand);

}  // namespace scalarjit::analysis
