#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/mentions.hpp"
#include "ir/program.hpp"

namespace scalarjit::analysis {

/// Gives each operand its kind, or throws if the text does not suit the one that was stated. An operand is
/// `out` only where the IR proves it. The result says why each one became `inout` unasked.
std::vector<std::string> infer_kinds(ir::Program& program, std::span<const ir::Mentions> mentions);

}  // namespace scalarjit::analysis
