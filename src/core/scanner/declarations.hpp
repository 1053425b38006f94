#pragma once

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// Finds the declarations, and for each name the one that it refers to.
void find_declarations(Program& program);

/// The first token of the declaration that introduces the name at `name`.
int declaration_start(const Tokens& tokens, int name);

/// Whether the declared thing is a number or an array of them, as far as its text shows.
bool is_number(const Tokens& tokens, const Declaration& declaration);

}  // namespace scalarjit::scanner
