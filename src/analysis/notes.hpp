#pragma once

#include <string>
#include <vector>

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// What makes a typed program slower than it need be, each in a sentence.
std::vector<std::string> notes_on_speed(const ir::Program& program);

}  // namespace scalarjit::analysis
