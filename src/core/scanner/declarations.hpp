#pragma once

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// Finds the declarations, and for each name the one that it refers to.
void find_declarations(Program& program);

/// Whether the declared thing has an arithmetic type, as far as its text shows.
bool is_number(const Tokens& tokens, const Declaration& declaration);

}  // namespace scalarjit::scanner
