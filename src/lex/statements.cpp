#include "lex/statements.hpp"

namespace scalarjit::lex {
namespace {

int after_semicolon(const Tokens& tokens, int at, int end) {
  while (at < end && !tokens[at].is(";")) at = tokens.after(at);
  return at + 1;
}

/// The position after what only leads up to a statement, such as `while (...)` or a label, or else `at`.
int skip_lead_in(const Tokens& tokens, int at) {
  if (tokens[at].is("if")) return tokens.after(at + (tokens[at + 1].is("constexpr") ? 2 : 1));
  if (tokens[at].is_any({"for", "while", "switch"})) return tokens.after(at + 1);
  if (tokens[at].is("do") || tokens[at].text.starts_with("#pragma")) return at + 1;
  return tokens[at].is_name() && tokens[at + 1].is(":") ? at + 2 : at;
}

int end_of_declaration(const Tokens& tokens, int at, int end) {
  if (tokens[at].is_directive()) return tokens.after(at);
  bool ends_with_braces = false;  // As a function and a namespace do.
  for (at = skip_template_head(tokens, at); at < end; at = tokens.after(at)) {
    const Token& token = tokens[at];
    if (token.is(";") ||
        (token.is("{") && ends_with_braces && !tokens[tokens.after(at)].is_any({",", "{", ";"})))
      return tokens.after(at);
    if (token.is("=") && !tokens[at - 1].is("operator")) return after_semicolon(tokens, at, end);
    ends_with_braces |= token.is_any({"namespace", "extern", "operator"}) ||
                        (token.is("(") && !tokens[at - 1].is_keyword() && !tokens[at - 1].is("__align__"));
  }
  return end;
}

std::vector<Range> split_by(const Tokens& tokens, Range range, int (*end_of)(const Tokens&, int, int)) {
  std::vector<Range> parts;
  for (int at = range.first; at < range.end; at = parts.back().end)
    parts.push_back({at, std::min(end_of(tokens, at, range.end), range.end)});
  return parts;
}

}  // namespace

int end_of_statement(const Tokens& tokens, int at, int end) {
  std::vector<int> open;  // Each `if` and `do` whose statement has not ended.
  while (at < end) {
    if (const int next = skip_lead_in(tokens, at); next != at) {
      if (tokens[at].is_any({"if", "do"})) open.push_back(at);
      at = next;
      continue;
    }
    at =
        tokens[at].is("{") || tokens[at].is_directive() ? tokens.after(at) : after_semicolon(tokens, at, end);
    for (; !open.empty() && !(tokens[open.back()].is("if") && tokens[at].is("else")); open.pop_back()) {
      if (tokens[open.back()].is("do")) at = after_semicolon(tokens, at, end);
    }
    if (open.empty()) break;
    open.pop_back();
    ++at;
  }
  return std::min(at, end);
}

std::vector<Range> split_statements(const Tokens& tokens, Range range) {
  return split_by(tokens, range, end_of_statement);
}

std::vector<Range> split_declarations(const Tokens& tokens, Range range) {
  return split_by(tokens, range, end_of_declaration);
}

int skip_template_head(const Tokens& tokens, int at) {
  return tokens[at].is("template") && tokens[at + 1].is("<")
             ? std::max(at, skip_angle_brackets(tokens, at + 1))
             : at;
}

int skip_angle_brackets(const Tokens& tokens, int open) {
  constexpr int most_steps = 256;  // A long chain of comparisons must not take quadratic time.
  int depth = 0;
  for (int at = open, step = 0; step < most_steps; at = tokens.after(at), ++step) {
    const Token& token = tokens[at];
    if (token.closes() || token.is_any({";", ""})) break;
    depth += token.is("<") ? 1 : token.is(">") ? -1 : token.is(">>") ? -2 : 0;
    if (depth <= 0) return at + 1;
  }
  return nowhere;
}

bool ends_condition(const Tokens& tokens, int at) {
  return tokens[at].is(")") &&
         tokens[tokens.before(at)].is_any({"if", "constexpr", "for", "while", "switch"});
}

bool starts_statement(const Tokens& tokens, int at) {
  const Token& before = tokens[at - 1];
  return !tokens[tokens[at].parent].is_any({"(", "["}) &&
         (before.is_any({"", ";", "{", "}", "else", "do"}) || before.is_directive() ||
          ends_condition(tokens, at - 1));
}

bool is_in_blocks_alone(const Tokens& tokens, int at) {
  for (int open = tokens[at].parent; open != nowhere; open = tokens[open].parent) {
    const bool is_block =
        tokens[open].is("{") && (starts_statement(tokens, open) || tokens[open - 1].is(":"));
    if (!is_block && !tokens[open].is_directive()) return false;
  }
  return true;
}

}  // namespace scalarjit::lex
