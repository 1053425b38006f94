#include "core/scanner/statements.hpp"

#include "core/scanner/grammar.hpp"

namespace scalarjit::scanner {

int controlled_by(const Tokens& tokens, int keyword) {
  if (tokens[keyword].is("do")) return keyword + 1;
  return tokens.after(keyword + (tokens[keyword + 1].is("constexpr") ? 2 : 1));
}

void find_statements(Program& program) {
  const Tokens& tokens = program.tokens;
  // From the back, so that each answer is made of answers that are known.
  std::vector<int> semicolons(tokens.size() + 1, tokens.size() - 1);
  const auto end_of = [&](int at) { return at < tokens.size() ? program.roles[at].statement_end : at - 1; };
  for (int at = tokens.size() - 1; at >= 0; --at) {
    const Token& token = tokens[at];
    semicolons[at] = token.is(";") ? at : token.closes() ? at - 1 : semicolons[tokens.after(at)];
    int end = token.is("{") ? token.partner : semicolons[at];
    if (token.is_any({"if", "for", "while", "switch", "do"})) {
      end = end_of(controlled_by(tokens, at));
      if (token.is("if") && tokens[end + 1].is("else")) end = end_of(end + 2);
      if (token.is("do") && tokens[end + 1].is("while")) end = semicolons[end + 1];
    } else if (token.is_name() && tokens[at + 1].is(":")) {
      end = end_of(at + 2);
    }
    program.roles[at].statement_end = std::min(end, tokens.size() - 1);
  }
}

void find_clauses(Program& program) {
  const Tokens& tokens = program.tokens;
  struct Level {
    int first;
    int argument = 0;
    int templates = 0;  ///< The lists of template arguments that may be open.
  };
  std::vector<Level> levels = {{0}};
  for (int at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.closes()) levels.pop_back();
    Level& level = levels.back();
    program.roles[at].clause.first = level.first;
    program.roles[at].argument = level.argument;
    if (opens_template(program, at)) ++level.templates;
    if (token.is_any({">", ">>"}))
      level.templates = std::max(0, level.templates - static_cast<int>(token.text.size()));
    if (token.is(",") && level.argument != nowhere)
      level.argument = level.templates > 0 ? nowhere : level.argument + 1;
    if (token.is_any({",", ";", "return"}) || token.assigns()) level.first = at + 1;
    if (token.opens()) levels.push_back({at + 1});
  }
  for (int at = tokens.size() - 1; at >= 0; --at) {
    const int next = tokens.after(at);
    const bool is_last = next == tokens.size() || tokens[next].is_any({",", ";"}) || tokens[next].closes();
    program.roles[at].clause.last = is_last ? next - 1 : program.roles[next].clause.last;
  }
}

int body_after(const Tokens& tokens, int close) {
  constexpr int longest_tail = 32;  // Steps, for words such as `noexcept` and a return type.
  int at = close + 1;
  if (!tokens[at].is("{") && !tokens[at].is_any({"->", "const", "noexcept", "mutable", "constexpr", ":"}) &&
      !tokens[at].text.starts_with("__")) {
    return nowhere;
  }
  // After a colon come a constructor's initialisers, which may have braces of their own.
  const bool has_initialisers = tokens[at].is(":");
  for (int step = 0; step < longest_tail; ++step, at = tokens.after(at)) {
    if (tokens[at].is("{") && !(has_initialisers && tokens[at - 1].is_name())) return at;
    if (tokens[at].is_any({";", "=", "?", ""}) || tokens[at].closes()) break;
  }
  return nowhere;
}

int lambda_body(const Tokens& tokens, int open) {
  if (!tokens[open].is("[") || ends_value(tokens, open - 1)) return nowhere;
  const int close = tokens[open].partner;
  return body_after(tokens, tokens[close + 1].is("(") ? tokens[close + 1].partner : close);
}

}  // namespace scalarjit::scanner
