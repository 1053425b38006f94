#include "core/scanner/draws.hpp"

#include <fmt/format.h>

#include "core/kernel_source.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/words.hpp"

namespace scalarjit::scanner {
namespace {

/// Whether the bracket may start the body of a lambda or a class, or a lambda's parameters.
bool may_leave_statement(const Tokens& tokens, int open) {
  if (tokens[open].is("(")) return tokens[open - 1].is("]");
  return tokens[open].is("{") && !tokens[open - 1].is_any({";", "{", "}", "=", "else", "do"}) &&
         !ends_condition(tokens, open - 1);
}

/// Whether the last argument of the call at `name` has `i` as one of its outermost terms.
bool takes_flat_index(const Program& program, int name) {
  constexpr int longest_type = 16;
  const Tokens& tokens = program.tokens;
  int open = name + 1;
  while (open < name + longest_type && !(tokens[open].is("(") && callee_of(tokens, open) == name))
    open = tokens.after(open);
  for (int at = tokens[open].partner - 1; at > open && !tokens[at].is(","); at = tokens.before(at)) {
    if (tokens[at].is("i") && program.is_built_in(at)) return true;
  }
  return false;
}

}  // namespace

Insertions find_draws(const Readings& readings) {
  Insertions draws;
  const Program& program = readings.programs[0];
  const Tokens& tokens = program.tokens;
  if (readings.programs.size() > 1 || program.has_unread_text) return draws;
  for (int at = program.start; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    const Word* word = token.is_name() && !token.is_from_macro() ? find_word(token.text) : nullptr;
    const bool is_call = word != nullptr && word->group == Vocabulary::random &&
                         tokens[at + 1].is_any({"(", "<"}) && !tokens[at - 1].is_any({".", "->", "::"}) &&
                         program.declarations_named(token.text).empty();
    if (is_call && !tokens.is_inside(at, [&](int open) { return may_leave_statement(tokens, open); })) {
      draws.insert(
          {{token.offset, true},
           fmt::format("{}{}]{}.", draws_marker, draws.size(), takes_flat_index(program, at) ? "(i)" : "")});
    }
  }
  return draws;
}

}  // namespace scalarjit::scanner
