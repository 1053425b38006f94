#pragma once

#include "core/scanner/program.hpp"

namespace scalarjit::scanner {

/// Fills in `Role::statement_end`.
void find_statements(Program& program);

/// Fills in `Role::clause` and `Role::argument`, once the declarations are known.
void find_clauses(Program& program);

/// The first token of what the `if`, `for`, `while`, `switch` or `do` at `keyword` controls.
int controlled_by(const Tokens& tokens, int keyword);

/// The `{` of the body if the `[` at `open` starts a lambda, and otherwise `nowhere`.
int lambda_body(const Tokens& tokens, int open);

/// The `{` that follows a function's parameters, which close at `close`, or `nowhere`.
int body_after(const Tokens& tokens, int close);

}  // namespace scalarjit::scanner
