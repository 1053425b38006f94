#include "opaque/context.hpp"

#include <set>

#include "ir/builtins.hpp"
#include "lex/statements.hpp"

namespace scalarjit::opaque {

Context::Context(const ir::Program& own_program, const syntax::Globals& own_globals,
                 std::span<const Range> statements)
    : program(own_program), tokens(program.source->tokens), globals(own_globals) {
  find_helpers(statements);
  std::vector<Range> all = helpers;
  all.insert(all.end(), statements.begin(), statements.end());
  for (const Range range : all) find_types(range);
  for (const Range range : all) {
    for (int at = range.first; at < range.end; ++at) {
      binds_references |=
          is_mutable_reference(at) || (tokens[at].is("decltype") && tokens[at + 2].is("auto"));
      if (!declares(at)) continue;
      // A parameter, or a variable of a `for`, lasts through the body that follows.
      int open = tokens[at].parent;
      if (tokens[open].is("[")) open = tokens[open].parent;
      const int end = tokens[open].is("(")   ? end_of_statement(tokens, tokens.after(open), range.end)
                      : tokens[open].is("{") ? tokens[open].partner
                                             : tokens.size();
      if (open != nowhere || program.source->expression.holds(at))
        locals_[tokens[at].text].push_back({at, end});
    }
  }
}

void Context::find_helpers(std::span<const Range> statements) {
  helpers = globals.unnamed;
  std::set<int> reached;
  const auto follow = [&](Range range) {
    for (const lex::Token& token : tokens.within(range)) {
      for (const syntax::Global& global : globals.named(token.text)) {
        if (!global.declaration.empty() && reached.insert(global.declaration.first).second)
          helpers.push_back(global.declaration);
      }
    }
  };
  for (const Range statement : statements) follow(statement);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (std::size_t k = 0; k < helpers.size(); ++k) follow(helpers[k]);
}

void Context::find_types(Range range) {
  bool in_typedef = false;
  for (int at = range.first; at < range.end; ++at) {
    in_typedef = tokens[at].is("typedef") || (in_typedef && !tokens[at].is(";"));
    const int before = at - (tokens[at - 1].is("...") ? 2 : 1);
    if (is_free_name(at) &&
        (in_typedef || tokens[before].is_any({"struct", "class", "union", "enum", "typename", "using"})))
      types_.insert(tokens[at].text);
  }
}

bool Context::is_free_name(int at) const {
  return tokens[at].is_name() && !tokens[at].is_keyword() && !tokens[at - 1].is_any({".", "->", "::"}) &&
         !tokens[at + 1].is("::");
}

bool Context::is_type(int at) const {
  const lex::Token& token = tokens[at];
  if (!token.is_name() || local_of(at) != nowhere || spelt(at)) return false;
  return syntax::is_type_keyword(token) || token.is_any({"auto", "void"}) || types_.contains(token.text) ||
         ir::find_type(token.text);
}

/// Whether the clause that holds `at` starts as a declaration does.
bool Context::starts_declaration(int at) const {
  constexpr int most_steps = 256;
  for (int step = 0; step < most_steps && !tokens[at - 1].is_any({"", ";"}) && !tokens[at - 1].opens();
       ++step)
    at = tokens.before(at - 1) + 1;
  const bool may_list = lex::starts_statement(tokens, at) || tokens[at - 2].is("for");
  return may_list && (tokens[at].is_any({"const", "constexpr", "static", "struct", "union"}) ||
                      (is_type(at) && !tokens[at + 1].opens()) || (is_free_name(at) && is_free_name(at + 1)));
}

bool Context::declares(int at) const {
  if (!is_free_name(at) || !tokens[at + 1].is_any({"=", ";", ",", ":", "(", ")", "[", "]", "{"}))
    return false;
  const int open = tokens[at].parent;
  if (tokens[open].is("[") &&
      tokens[open - (tokens[open - 1].is_any({"&", "&&", "const"}) ? 2 : 1)].is("auto"))
    return true;
  const bool has_sign = tokens[at - 1].is_any({"*", "&", "&&"});
  const int before = at - (has_sign ? 2 : 1);
  if (tokens[before].is(",")) return starts_declaration(at);
  if (tokens[before].is(">")) return tokens[at + 1].is_any({"=", "{"}) && !has_sign;
  if (tokens[before].is(")")) return tokens[tokens.before(before)].is("decltype");
  if (tokens[before].is("("))
    return has_sign && is_type(before - 1) && tokens[at + 1].is(")") && tokens[at + 2].opens();
  if (tokens[before].is("}"))
    return tokens.has_any({tokens.before(before) - 1, tokens.before(before) + 1},
                          {"struct", "class", "union", "enum"});
  if (is_type(before) || tokens[before].is_any({"const", "__restrict__"})) return true;
  return !has_sign && tokens[before].is_name() && !tokens[before].is_keyword();
}

int Context::local_of(int at) const {
  const auto found = locals_.find(tokens[at].text);
  if (found == locals_.end()) return nowhere;
  const auto own = std::find_if(found->second.rbegin(), found->second.rend(),
                                [&](Range scope) { return scope.holds(at); });
  return own == found->second.rend() ? nowhere : own->first;
}

std::optional<syntax::Provided> Context::spelt(int at) const {
  if (!program.source->expression.holds(at) || !is_free_name(at)) return {};
  // Many texts have a variable of this name.
  if (const auto found = find_provided(program, globals, tokens[at].text);
      found && (found->sort != syntax::Provided::Sort::coordinate || tokens[at + 1].is("(")))
    return found;
  return {};
}

bool Context::is_ours(int at) const {
  return is_free_name(at) && local_of(at) == nowhere && globals.named(tokens[at].text).empty();
}

bool Context::is_mutable_reference(int at) const {
  if (!tokens[at].is_any({"&", "&&"})) return false;
  if (tokens[at - 1].is("(")) return tokens[at + 2].is(")") && is_type(at - 2) && !tokens[at - 3].is("const");
  const bool follows_type =
      is_type(at - 1) || tokens[at - 1].is_any({">", "*"}) || tokens[at + 1].is_any({")", ">", ";", "..."});
  int first = at - 1;
  while (syntax::is_type_keyword(tokens[first - 1])) --first;
  return follows_type && !tokens[first].is("const") && !tokens[first - 1].is("const");
}

bool Context::ends_value(int at) const {
  const lex::Token& token = tokens[at];
  if (token.is(")")) {
    // Unless they call something, brackets that start with a type are a cast.
    const int open = token.partner;
    const bool is_call = tokens[open - 1].is_name() && !tokens[open - 1].is_any({"return", "else"});
    const bool is_cast =
        tokens[at - 1].is_any({"*", "&", "__restrict__"}) || is_type(at - 1) ||
        tokens[open + 1].is("decltype") ||
        ((is_type(open + 1) || tokens[open + 1].is("const")) && tokens[at - 1].is_any({">", "]"}));
    return !lex::ends_condition(tokens, at) && (is_call || !is_cast);
  }
  return token.kind == lex::Token::Kind::literal || token.is("]") ||
         (token.is_name() && !token.is_keyword() && !is_type(at));
}

int Context::callee_of(int open) const {
  constexpr int longest_list = 32;
  for (int at = open - 2; tokens[open - 1].is_any({">", ">>"}) && at > open - longest_list; --at) {
    if (tokens[at].is("<") && tokens[at - 1].is_name() && lex::skip_angle_brackets(tokens, at) == open)
      return at - 1;
  }
  return open - 1;
}

}  // namespace scalarjit::opaque
