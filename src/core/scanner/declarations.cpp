#include "core/scanner/declarations.hpp"

#include "core/dtype.hpp"

namespace scalarjit::scanner {
namespace {

bool begins_declaration(const Tokens& tokens, int at) {
  while (tokens[at - 1].is("::")) at -= 2;
  return at <= 0 || tokens[at - 1].is_any({";", "{", "}", "const", "constexpr", "static"}) ||
         (tokens[at - 1].is("(") && tokens[at - 2].is("for"));
}

/// Whether a type stands before the name at `at`.
bool follows_type(const Tokens& tokens, int at) {
  int type = at - 1;
  while (tokens[type].is_any({"*", "&", "&&"})) --type;
  const Token& last = tokens[type];
  // `half` is also a natural name for a variable, as in `half * *x1`.
  if (is_known_type(last) && !last.is("half")) return true;
  if (last.is(")") && tokens[last.partner - 1].is("decltype")) return true;
  if (last.is_name() && type == at - 1) return !is_keyword(last);
  const bool has_body = tokens[at + 1].is("(") && tokens[tokens.after(at + 1)].is("{");
  if (has_body && (last.is_name() || last.is(">")) && !is_keyword(last)) return true;

  // `a * b` and `a < b > c` are also expressions, but useless ones at the start of a statement.
  if (last.is(">")) type = template_start(tokens, type) - 1;
  if (!tokens[type].is_name() || is_keyword(tokens[type])) return false;
  return tokens[type].is("complex") ||
         (begins_declaration(tokens, type) && tokens[at + 1].is_any({"=", ";", "{", ":"}));
}

/// The last token of the statement that starts at `at`.
int statement_end(const Tokens& tokens, int at) {
  int open_ifs = 0;
  for (; at < tokens.size() && !tokens[at].closes(); at = tokens.after(at)) {
    if (tokens[at].is("if")) ++open_ifs;
    const bool is_block = tokens[at].is("{") && tokens[at - 1].is_any({")", "else", "mutable"});
    if (!is_block && !tokens[at].is(";")) continue;
    if (!tokens[tokens.after(at)].is("else") || open_ifs-- == 0) return tokens.after(at) - 1;
  }
  return at - 1;
}

/// The `(` of the parameters, if the declarator is a function or a variable that holds a lambda.
int parameters_of(const Tokens& tokens, int declarator) {
  const bool is_lambda = tokens[declarator + 1].is("=") && tokens[declarator + 2].is("[");
  const int open = is_lambda ? tokens.after(declarator + 2) : declarator + 1;
  if (!tokens[open].is("(")) return nowhere;
  const bool has_body = tokens[tokens.after(open)].is_any({"{", "->", "const", "noexcept", "mutable"});
  return has_body || is_known_type(tokens[declarator - 1]) ? open : nowhere;
}

std::vector<bool> find_declarators(const Tokens& tokens, const Names& macros) {
  std::vector<bool> declares(tokens.size());
  // For each open bracket, whether a name after a comma is declared too, as in `float a, b` and `auto [a,
  // b]`.
  std::vector<bool> in_list = {false};
  for (int at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.opens()) {
      in_list.push_back(token.is("[") &&
                        tokens[at - (tokens[at - 1].is_any({"&", "&&"}) ? 2 : 1)].is("auto"));
    } else if (token.closes()) {
      in_list.pop_back();
      if (token.is("}") && tokens[token.partner - 1].is(")") && !tokens[at + 1].is(","))
        in_list.back() = false;
    } else if (token.is(";")) {
      in_list.back() = false;
    } else if (token.is_name() && !is_keyword(token) && !is_known_type(token)) {
      const int separator = at - (tokens[at - 1].is_any({"*", "&"}) ? 2 : 1);
      const bool is_listed = in_list.back() && tokens[separator].is_any({",", "["}) &&
                             tokens[at + 1].is_any({"=", ",", ";", "[", "]", "(", "{"});
      declares[at] = is_listed || (follows_type(tokens, at) && !macros.contains(tokens[at - 1].text));
      if (declares[at]) in_list.back() = true;
    }
  }
  return declares;
}

/// Whether the text may declare a reference to something mutable. Without one, no call changes an argument.
bool may_bind_reference(const Tokens& tokens) {
  for (int at = 0; at < tokens.size(); ++at) {
    if (tokens[at].is("decltype")) return true;
    const bool follows_name = tokens[at - 1].is_name() || tokens[at - 1].is_any({">", ">>"});
    const bool precedes_value = tokens[at + 1].kind == Token::Kind::literal || tokens[at + 1].is("*");
    const bool is_const = tokens[at - 1].is("const") || tokens[at - 2].is("const");
    if (tokens[at].is_any({"&", "&&"}) && follows_name && !precedes_value && !is_const) return true;
  }
  return false;
}

/// Whether a directive could assign to a macro's argument, or take its address.
bool may_write_in_macro(const std::vector<Token>& directive) {
  for (std::size_t at = 0; at < directive.size(); ++at) {
    const Token& token = directive[at];
    const bool precedes_literal = at + 1 < directive.size() && directive[at + 1].kind == Token::Kind::literal;
    if (token.assigns() || token.is_any({"++", "--", "##", "asm", "__asm__"})) return true;
    if (token.is("&") && !precedes_literal) return true;
    if (token.is("&&") && at > 0 && is_known_type(directive[at - 1])) return true;
  }
  return false;
}

/// The parameters after the `(` at `open` that are mutable references.
Arguments mutable_parameters(const Tokens& tokens, int open) {
  const int close = tokens[open].partner;
  Arguments found = 0;
  for (int at = open + 1, start = open; at <= close; at = tokens.after(at)) {
    if (tokens[at].is("...")) return has_mutable_reference(tokens, open, close) ? all_arguments : 0;
    if (at != close && !tokens[at].is(",")) continue;
    if (has_mutable_reference(tokens, start, at)) found |= argument_at(tokens, open, at - 1);
    start = at;
  }
  return found;
}

bool is_number(const Tokens& tokens, int declarator) {
  const Token& type = tokens[declarator - 1];
  return is_known_type(type) && !type.is_any({"auto", "const", "volatile"});
}

}  // namespace

bool is_keyword(const Token& token) {
  return token.is_any({"return", "else",   "do",    "case",   "goto",   "sizeof", "if",
                       "while",  "switch", "for",   "and",    "or",     "not",    "xor",
                       "bitand", "bitor",  "compl", "not_eq", "and_eq", "or_eq",  "xor_eq"});
}

bool is_known_type(const Token& token) {
  return token.is_any({"auto", "const", "volatile", "void", "char", "short", "int", "long", "signed",
                       "unsigned", "size_t"}) ||
         std::ranges::any_of(all_dtypes, [&](DType dtype) { return token.is(cpp_name_of(dtype)); });
}

int template_start(const Tokens& tokens, int close) {
  int depth = 0;
  for (int at = close; at >= 0; at = tokens.before(at)) {
    const Token& token = tokens[at];
    if (token.opens() || token.assigns() || token.is_any({";", "?", ":", "||", "&&"})) break;
    if (token.is_any({">", ">>"})) depth += static_cast<int>(token.text.size());
    if (token.is("<") && --depth == 0) return at;
  }
  return nowhere;
}

bool has_mutable_reference(const Tokens& tokens, int open, int close) {
  bool is_const = false;
  for (int at = open + 1; at < close; ++at) {
    if (tokens[at].is_any({"const", ","})) is_const = tokens[at].is("const");
    if (tokens[at].is_any({"&", "&&"}) && !is_const) return true;
  }
  return false;
}

Arguments argument_at(const Tokens& tokens, int open, int position) {
  Arguments argument = 1;
  bool in_template = false;
  for (int at = open + 1; at < position && argument != 0; at = tokens.after(at)) {
    in_template |= tokens[at].is("<");
    if (tokens[at].is(",")) argument = in_template ? 0 : argument << 1U;
  }
  return argument == 0 ? all_arguments : argument;
}

int scope_end(const Tokens& tokens, int declarator) {
  int open = tokens[declarator].parent;
  if (tokens[open].is("[")) open = tokens[open].parent;
  if (open == nowhere) return tokens.size();
  const int close = tokens[open].partner;
  if (tokens[open].is("{")) return close;
  if (tokens[open - 1].is_any({"for", "if", "while", "switch"})) return statement_end(tokens, open - 1);

  // Parameters reach through the body that follows them.
  int body = close + 1;
  while (tokens[body].is_name() || tokens[body].is_any({"->", "&", "*", "::"})) ++body;
  return tokens[body].is("{") ? tokens[body].partner : close;
}

Program::Program(std::string_view preamble_text, std::string_view expression_text)
    : preamble{{preamble_text, "preamble"}}, expression{{expression_text, "expression"}} {
  binds_references = may_bind_reference(preamble.tokens) || may_bind_reference(expression.tokens);
  for (const Unit* unit : {&preamble, &expression}) {
    macros_write |= std::ranges::any_of(unit->tokens.directives(), may_write_in_macro);
  }
  for (Unit* unit : {&preamble, &expression}) {
    const Tokens& tokens = unit->tokens;
    for (const std::vector<Token>& directive : tokens.directives()) {
      if (directive.size() > 1 && directive[0].is("define")) macros.insert(directive[1].text);
    }
    unit->declares = find_declarators(tokens, macros);
    for (int at = 0; at < tokens.size(); ++at) {
      if (!unit->declares[at]) continue;
      const int open = parameters_of(tokens, at);
      const bool is_function = open == at + 1 && !tokens[tokens.after(open)].is_any({";", ","});
      if (is_function || tokens[at - 1].is_any({"struct", "class", "using"}))
        templates.insert(tokens[at].text);
      Arguments& written = written_arguments[tokens[at].text];
      if (open != nowhere) written |= mutable_parameters(tokens, open);
      if (open == nowhere && !is_number(tokens, at)) written = all_arguments;
    }
  }
}

}  // namespace scalarjit::scanner
