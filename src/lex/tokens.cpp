#include "lex/tokens.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace scalarjit::lex {
namespace {

/// These faults wait until here, because a conditional may skip them.
void check_spelling(const Token& token) {
  if (token.is("\"")) token.reject("this string is never closed");
  if (token.is("'")) token.reject("this character literal is never closed");
  if (!token.is_name()) return;
  // What editors and web pages put for a space, a quote, a minus or a times sign.
  const std::string_view name = token.text;
  const std::size_t found =
      std::min({name.find("\u00a0"), name.find("\u00d7"), name.find("\xE2\x80"), name.find("\u2212")});
  if (found != std::string_view::npos) {
    Location{token.source, std::min(token.offset + found, token.end - 1)}.reject(
        "this is a typographic space, quote or sign; type the plain ASCII one");
  }
}

}  // namespace

bool Token::is_keyword() const {
  // clang-format off
  static const std::unordered_set<std::string_view> keywords = {
      "alignas", "alignof", "asm", "auto", "bool", "break", "case", "catch", "char", "char16_t", "char32_t", "class",
      "const", "const_cast", "constexpr", "continue", "decltype", "default", "delete", "do", "double", "dynamic_cast",
      "else", "enum", "explicit", "export", "extern", "float", "for", "friend", "goto", "if", "inline", "int", "long",
      "mutable", "namespace", "new", "noexcept", "operator", "private", "protected", "public", "register",
      "reinterpret_cast", "return", "short", "signed", "sizeof", "static", "static_assert", "static_cast", "struct",
      "switch", "template", "this", "thread_local", "throw", "try", "typedef", "typeid", "typename", "union",
      "unsigned", "using", "virtual", "void", "volatile", "wchar_t", "while", "__attribute__", "__constant__",
      "__device__", "__forceinline__", "__host__", "__inline__", "__noinline__", "__restrict__"};
  // clang-format on
  return is_name() && keywords.contains(text);
}

int precedence_of(const Token& token) {
  if (token.kind != Token::Kind::symbol) return 0;
  if (token.is_any({"*", "/", "%"})) return 10;
  if (token.is_any({"+", "-"})) return 9;
  if (token.is_any({"<<", ">>"})) return 8;
  if (token.is_any({"<", ">", "<=", ">="})) return 7;
  if (token.is_any({"==", "!="})) return 6;
  if (token.is_any({"&", "^", "|"})) return 5 - static_cast<int>(std::string_view("&^|").find(token.text));
  return token.is("&&") ? 2 : token.is("||") ? 1 : 0;
}

std::string spelling_of(std::span<const Token> tokens, std::optional<std::string_view> separator) {
  std::string text;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (at > 0) text += separator.value_or(tokens[at - 1].text.end() == tokens[at].text.begin() ? "" : " ");
    text += tokens[at].text;
  }
  return text;
}

std::vector<Range> Tokens::items(Range range) const {
  std::vector<Range> found;
  if (!range.empty()) found.push_back(range);
  for (int at = range.first; at < range.end; at = after(at)) {
    if (!code_[at].is(",")) continue;
    found.back().end = at;
    found.push_back({at + 1, range.end});
  }
  return found;
}

Range Tokens::append(std::span<const Token> added) {
  const int first = size();
  int open = nowhere;
  int depth = 0;
  for (Token token : added) {
    check_spelling(token);
    if (token.closes()) {
      if (open == nowhere) token.reject(fmt::format("this '{}' closes nothing", token.text));
      Token& opener = code_[open];
      if (std::string_view("([{").find(opener.text) != std::string_view(")]}").find(token.text)) {
        token.reject(fmt::format("this '{}' does not match the open '{}'", token.text, opener.text));
      }
      token.partner = open;
      opener.partner = size();
      open = opener.parent;
      --depth;
    }
    if (!token.closes()) token.partner = nowhere;
    token.parent = open;
    if (token.opens()) {
      open = size();
      if (++depth > max_bracket_depth) {
        fail(ErrorCode::limit, "the {}'s brackets nest past the limit of {} deep", token.source->origin,
             max_bracket_depth);
      }
    }
    code_.push_back(token);
  }
  if (open != nowhere) code_[open].reject(fmt::format("this '{}' is never closed", code_[open].text));
  return {first, size()};
}

}  // namespace scalarjit::lex
