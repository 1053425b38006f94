#pragma once

#include <vector>

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// For each instruction, what its value is made from, and so along which of a call's axes it can vary.
std::vector<ir::Inputs> inputs_of(const ir::Program& program);

/// For each ordinary operand, what the value that the text leaves in it is made from. Of opaque text, this
/// sees only what a statement that assigns the element mentions.
std::vector<ir::Inputs> inputs_of_outputs(const ir::Program& program);

/// All that a slice of the code names.
ir::Inputs all_inputs(const ir::Program& program, const std::vector<bool>& slice);

}  // namespace scalarjit::analysis
