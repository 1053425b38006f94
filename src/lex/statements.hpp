#pragma once

#include <vector>

#include "lex/tokens.hpp"

// Where statements and declarations end, which brackets and a few keywords decide whatever the rest means.

namespace scalarjit::lex {

/// The position after the statement that starts at `at`, and at most `end`.
int end_of_statement(const Tokens& tokens, int at, int end);

/// The statements of a block's inside.
std::vector<Range> split_statements(const Tokens& tokens, Range range);

/// The declarations of a namespace's inside.
std::vector<Range> split_declarations(const Tokens& tokens, Range range);

/// The position after `template <...>`, or `at` if that does not start there.
int skip_template_head(const Tokens& tokens, int at);

/// The position after the `>` of the `<` at `open`, or `nowhere` if something ends the list before one.
int skip_angle_brackets(const Tokens& tokens, int open);

/// Whether the token is the `)` of an `if`, a loop or a `switch`.
bool ends_condition(const Tokens& tokens, int at);

/// Whether a statement may start at `at`, as far as the token before it and the bracket around it tell.
bool starts_statement(const Tokens& tokens, int at);

/// Whether every bracket around the token is a block, so that it is in no lambda, class or expression.
bool is_in_blocks_alone(const Tokens& tokens, int at);

}  // namespace scalarjit::lex
