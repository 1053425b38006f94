#pragma once

#include <string>

#include "ir/program.hpp"

namespace scalarjit::ir {

/// The live code, an instruction a line. Values are numbered afresh, so two programs are the same if their
/// dumps are.
std::string dump(const Program& program);

}  // namespace scalarjit::ir
