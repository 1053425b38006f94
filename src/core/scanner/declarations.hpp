#pragma once

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// Finds the declarations, and for each name the one that it refers to.
void find_declarations(Program& program);

}  // namespace scalarjit::scanner
