#include "core/scanner/grammar.hpp"

#include <unordered_set>

#include "core/dtype.hpp"

namespace scalarjit::scanner {
namespace {

/// Whether the tokens from `first` to `last` are a type, given that they are a type or a value.
bool is_type(const Tokens& tokens, int first, int last) {
  const Token& token = tokens[last];
  if (token.is_any({">", ">>"})) {
    const Token& name = tokens[template_start(tokens, last) - 1];
    return name.is_users_type || name.is("complex");
  }
  if (token.is(")")) return tokens[first].is("decltype") && token.partner == first + 1;
  while (tokens[last].is("]")) last = tokens.before(last);
  if (token.is("]")) return tokens[last].is(")") && tokens[last - 1].is_any({"*", "&"});  // As in `(*)[2]`.
  return is_known_type(token) || token.is_users_type || token.is_any({"*", "&", "&&", "__restrict__"}) ||
         token.is_any({"intmax_t", "uintmax_t", "intptr_t", "uintptr_t", "ptrdiff_t", "__half",
                       "__nv_bfloat16", "nv_bfloat16"});
}

bool ends_cast(const Tokens& tokens, int close) {
  return !tokens[tokens.before(close)].is_any({"sizeof", "alignof"}) &&
         is_type(tokens, tokens[close].partner + 1, close - 1);
}

}  // namespace

bool is_keyword(const Token& token) {
  return token.is_name() &&
         token.is_any({"return", "else", "do", "case", "goto", "sizeof", "if", "while", "switch", "for"});
}

bool is_known_type(const Token& token) {
  static const auto names = [] {
    std::unordered_set<std::string_view> all = {"auto", "const", "volatile", "void",     "char",  "short",
                                                "int",  "long",  "signed",   "unsigned", "size_t"};
    for (const DType dtype : all_dtypes) all.insert(cpp_name_of(dtype));
    return all;
  }();
  return token.is_name() && names.contains(token.text);
}

bool is_in_capitals(std::string_view name) {
  return std::ranges::none_of(name, [](char letter) { return letter >= 'a'; });
}

int number_type_of(const Program& program, int last) {
  while (program.tokens[last].is_any({"const", "volatile"})) --last;
  const Token& word = program.tokens[last];
  if (const Declaration* alias = program.declaration_of(last))
    return alias->kind == Declaration::Kind::type ? alias->number_type : nowhere;
  return is_known_type(word) && !word.is_any({"auto", "void"}) ? last : nowhere;
}

bool takes_value(const Token& token) {
  return token.is_any({"+", "-", "*",  "/",  "%",  "&",  "|",  "^",  "~",  "!",
                       "<", ">", "<=", ">=", "==", "!=", "<<", ">>", "&&", "||"});
}

bool ends_condition(const Tokens& tokens, int close) {
  return tokens[close].is(")") && tokens[tokens.before(close)].is_any({"if", "for", "while", "constexpr"});
}

bool starts_block(const Tokens& tokens, int open) {
  return ends_condition(tokens, open - 1) || tokens[open - 1].is_any({"else", "do", ";", ":", "{", "}"}) ||
         (tokens[open - 1].is(")") && tokens[tokens.before(open - 1)].is("switch"));
}

bool opens_class(const Tokens& tokens, int open) {
  constexpr int longest_head = 16;
  for (int at = open - 1; tokens[open].is("{") && at >= open - longest_head; at = tokens.before(at)) {
    const bool aligns = tokens[at].is(")") && tokens[tokens.before(at)].is_any({"alignas", "__align__"});
    if (tokens[at].is_any({";", "{", "}", ")"}) && !aligns) break;
    if (tokens[at].is_any({"struct", "class", "union", "enum"})) return true;
  }
  return false;
}

bool may_be_in_function(const Tokens& tokens, int at) {
  return tokens.is_inside(at, [&](int open) { return tokens[open].is("{") && !starts_block(tokens, open); });
}

bool ends_value(const Tokens& tokens, int at) {
  const Token& token = tokens[at];
  if (token.is(")")) return !ends_cast(tokens, at) && !ends_condition(tokens, at);
  return token.is_name() ? !is_keyword(token) : token.kind == Token::Kind::literal || token.is("]");
}

int template_start(const Tokens& tokens, int close) {
  constexpr int longest = 96;  // It keeps a long row of comparisons from taking quadratic time.
  int depth = 0;
  for (int at = close, step = 0; at >= 0 && step < longest; at = tokens.before(at), ++step) {
    const Token& token = tokens[at];
    if (token.kind != Token::Kind::symbol) continue;
    if (token.opens() || token.assigns() || token.is_any({";", "?", ":", "||"})) break;
    if (token.is("&&") && !tokens[at + 1].is_any({">", ">>", ","})) break;
    if (token.is_any({">", ">>"})) depth += static_cast<int>(token.text.size());
    if (token.is("<") && --depth == 0) return at;
  }
  return nowhere;
}

bool opens_template(const Program& program, int at) {
  const Tokens& tokens = program.tokens;
  if (!tokens[at].is("<") || !tokens[at - 1].is_name()) return false;
  if (const Declaration* declaration = program.declaration_of(at - 1)) {
    return declaration->kind != Declaration::Kind::variable;
  }
  const std::string_view name = tokens[at - 1].text;
  if (tokens[at - 2].is_any({".", "->"})) return false;
  return !is_provided(name) && !is_in_capitals(name);
}

int callee_of(const Tokens& tokens, int open) {
  if (tokens[open - 1].is_any({">", ">>"})) {
    const int start = template_start(tokens, open - 1);
    return start == nowhere ? nowhere : start - 1;
  }
  const bool ends_lambda = tokens[open - 1].is("}") && tokens[open].is("(");
  return ends_lambda || ends_value(tokens, open - 1) ? open - 1 : nowhere;
}

bool is_unevaluated(const Tokens& tokens, int at) {
  return tokens[at - (tokens[at - 1].is("*") ? 2 : 1)].is("sizeof") || tokens.is_inside(at, [&](int open) {
    return tokens[open - 1].is_name() && tokens[open - 1].is_any({"sizeof", "decltype", "alignof"});
  });
}

Phrase with_brackets(const Tokens& tokens, Phrase phrase) {
  while (tokens[phrase.first - 1].is("(") && tokens[phrase.first - 1].partner == phrase.last + 1 &&
         !tokens[phrase.first - 2].is_any({"if", "while", "switch"}) &&
         callee_of(tokens, phrase.first - 1) == nowhere) {
    phrase = {phrase.first - 1, phrase.last + 1};
  }
  return phrase;
}

}  // namespace scalarjit::scanner
