#include "opaque/updates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lex/statements.hpp"
#include "opaque/effects.hpp"
#include "opaque/uses.hpp"

namespace scalarjit::opaque {
namespace {

/// Whether the token may do more than read.
bool may_act(const Context& context, int at) {
  const lex::Tokens& tokens = context.tokens;
  const lex::Token& token = tokens[at];
  if (token.assigns() || token.is_any({"++", "--", "{"}) || may_have_effect(context, at)) return true;
  if (!token.is_name()) return false;
  const int local = context.local_of(at);
  if (local != nowhere) {
    // A local may be a lambda, or a structured binding, which C++17 lets no lambda capture.
    return tokens[at + 1].is("(") || tokens[tokens[local].parent].is("[") ||
           !how_it_may_change(context, {at, at + 1}).empty();
  }
  if (!context.spelt(at) || tokens[at + 1].is_any({"(", "[", "."})) return false;
  const bool is_starred = !context.program.is_named && tokens[at - 1].is("*");
  return !how_it_may_change(context, {is_starred ? at - 1 : at, at + 1}).empty() &&
         (is_starred || context.program.is_named);
}

}  // namespace

void respell_update(const Context& context, int name, std::map<int, std::string>& respellings) {
  const lex::Tokens& tokens = context.tokens;
  if (!context.spelt(name) || context.local_of(name) != nowhere || !tokens[name + 1].is_any({"(", "["}) ||
      !lex::starts_statement(tokens, name))
    return;
  const Range target{name, tokens.after(name + 1)};
  if (!tokens[target.end].is("=")) return;
  int end = target.end;
  while (!tokens[end].is_any({";", ",", ""}) && !tokens[end].closes()) end = tokens.after(end);
  const auto acts = [&](int at) { return at != target.end && may_act(context, at); };
  if (!tokens[end].is(";") || lex::Tokens::find({name + 1, end}, acts) != nowhere) return;

  const std::string read = fmt::format("{}.values()", tokens[name].text);
  const int length = target.end - name;
  for (int at = target.end + 1; at + length <= end; ++at) {
    const auto found = respellings.find(at);
    if (found == respellings.end() || !found->second.ends_with(read) ||
        !std::ranges::equal(tokens.within(target), tokens.within({at, at + length}), {}, &lex::Token::text,
                            &lex::Token::text))
      continue;
    found->second.replace(found->second.size() - read.size(), read.size(), "sj_old");
    respellings[target.end] = ".replace([&](auto sj_old) { return";
    respellings[end] = "; });";
  }
}

}  // namespace scalarjit::opaque
