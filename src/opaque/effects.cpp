#include "opaque/effects.hpp"

#include "core/text.hpp"
#include "ir/builtins.hpp"
#include "lex/statements.hpp"
#include "opaque/uses.hpp"

namespace scalarjit::opaque {
namespace {

/// A text has no headers, so these are all the functions with effects that it can call and has not defined.
bool is_effectful_function(std::string_view name) {
  return lex::Token{.text = name}.is_any({"printf", "malloc", "free", "clock", "clock64", "rand"}) ||
         starts_with_any(name, {"atomic", "cuda", "surf", "__st", "__ldcv", "__nv_atomic", "__atomic",
                                "__sync", "__nanosleep", "__threadfence", "__prof", "__pm"});
}

/// Whether the `static` at `at` is of a variable that can change.
bool declares_state(const lex::Tokens& tokens, int at) {
  for (; !tokens[at].is_any({"", ";", "=", "{", "("}); at = tokens.after(at)) {
    if (tokens[at].is_any({"const", "constexpr"})) return false;
  }
  return !tokens[at].is("(") || !tokens[tokens.after(at)].is_any({"{", "const", "noexcept", "->"});
}

/// Whether the `*` at `at` ends a pointer type that a number may be turned into.
bool may_forge_pointer(const Context& context, int at) {
  const lex::Tokens& tokens = context.tokens;
  int end = at + 1;
  while (tokens[end].is_any({"const", "__restrict__"})) ++end;
  const bool is_aliased = tokens[end + 1].is(";") && context.is_type(end);
  if ((!is_aliased && !tokens[end].is_any({")", ">", ";"})) || tokens[at - 2].is("const")) return false;
  return !tokens[end + (tokens[end].is(">") ? 2 : 1)].is("&");
}

bool may_change_global(const Context& context, int at, const syntax::Global& global) {
  const lex::Tokens& tokens = context.tokens;
  const Range head{global.declaration.first, global.name};
  const bool is_const = tokens.has_any(head, {"const", "constexpr"}) && !tokens[global.name - 1].is("*");
  const bool is_function = tokens[global.name + 1].is("(") && tokens[at + 1].is_any({"(", "<"});
  if (at == global.name || is_const || is_function || global.tree != nullptr ||
      context.is_type(global.name) || tokens[global.name - 1].is("namespace") ||
      tokens[global.declaration.first].is("enum"))
    return false;
  // An array that is not subscripted to its elements gives a pointer.
  Range value{at, at + 1};
  while (tokens[value.first - 1].is("::")) value.first -= tokens[value.first - 2].is_name() ? 2 : 1;
  for (int bound = global.name + 1; tokens[bound].is("["); bound = tokens.after(bound)) {
    if (!tokens[value.end].is("[")) return !tokens[at - 2].is("sizeof");
    value.end = tokens.after(value.end);
  }
  return tokens[value.end].is("(") || tokens[global.name - 1].is("*") ||
         !how_it_may_change(context, value).empty();
}

}  // namespace

bool may_have_effect(const Context& context, int at) {
  const lex::Tokens& tokens = context.tokens;
  const lex::Token& token = tokens[at];
  if (token.is("*")) return may_forge_pointer(context, at);
  if (!token.is_name()) return token.text.starts_with("#include");
  if (token.is_any({"asm", "__asm", "__asm__", "new", "delete", "thread_local", "extern"})) return true;
  if (token.is("static"))
    return (token.parent != nowhere || context.program.source->expression.holds(at)) &&
           declares_state(tokens, at);
  if (tokens[at - 1].is_any({".", "->"})) return false;
  const std::span<const syntax::Global> globals = context.globals.named(token.text);
  if (tokens[at + 1].is("(") && is_effectful_function(token.text) &&
      (globals.empty() || ir::is_cuda_function(token.text)))
    return true;
  return std::ranges::any_of(
      globals, [&](const syntax::Global& global) { return may_change_global(context, at, global); });
}

bool may_leave(const Context& context, Range statement, int at) {
  const lex::Tokens& tokens = context.tokens;
  if (!tokens[at].is_any({"return", "goto", "continue"}) || !is_in_blocks_alone(tokens, at)) return false;
  const auto loops_over_it = [&](int other) {
    return tokens[other].is_any({"for", "while", "do"}) &&
           end_of_statement(tokens, other, statement.end) > at;
  };
  return !tokens[at].is("continue") || lex::Tokens::find({statement.first, at}, loops_over_it) == nowhere;
}

}  // namespace scalarjit::opaque
