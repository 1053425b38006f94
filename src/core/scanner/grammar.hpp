#pragma once

#include "core/scanner/program.hpp"

// What the tokens around a place tell about it.

namespace scalarjit::scanner {

/// Whether the token is a keyword that a value follows, such as `return`, and so is no type and no function.
bool is_keyword(const Token& token);

/// Whether the token is `auto`, or a word of a type that the language or the prelude provides.
bool is_known_type(const Token& token);

/// As constants such as INT_MAX are.
bool is_in_capitals(std::string_view name);

/// For the last word of a type, the word that shows it to be a number's, or `nowhere`.
int number_type_of(const Program& program, int last);

/// Whether the token is an operator that uses only the values beside it.
bool takes_value(const Token& token);

/// Whether the `)` at `close` ends the head of an `if` or a loop.
bool ends_condition(const Tokens& tokens, int close);

/// Whether the `{` at `open` starts a statement, and so is no body of a function, a lambda or a class.
bool starts_block(const Tokens& tokens, int open);

/// Whether the `{` at `open` starts the body of a class, a union or an enum.
bool opens_class(const Tokens& tokens, int open);

/// Whether the token at `at` is within braces that start no block.
bool may_be_in_function(const Tokens& tokens, int at);

/// Whether the token ends a value, so that a `&` after it is binary and a `(` after it is a call.
bool ends_value(const Tokens& tokens, int at);

/// The `<` that the `>` at `close` would end if they held template arguments, or `nowhere`.
int template_start(const Tokens& tokens, int close);

/// Whether the token at `at` is a `<` after a name that is not known to be a value's.
bool opens_template(const Program& program, int at);

/// The name of what the bracket at `open` calls or constructs, the end of an unnamed callee, or `nowhere`.
int callee_of(const Tokens& tokens, int open);

/// Whether the token at `at` is inside `sizeof(...)` or the like, and so never runs.
bool is_unevaluated(const Tokens& tokens, int at);

/// The phrase with all the plain brackets that hold just it.
Phrase with_brackets(const Tokens& tokens, Phrase phrase);

}  // namespace scalarjit::scanner
