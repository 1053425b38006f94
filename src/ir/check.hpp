#pragma once

#include <string>

#include "ir/program.hpp"

namespace scalarjit::ir {

/// The first rule of program.hpp that the program breaks, in words. It is empty if there is none.
std::string find_flaw(const Program& program);

}  // namespace scalarjit::ir
