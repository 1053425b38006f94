#include "core/scanner/tokens.hpp"

#include <fmt/format.h>

#include <array>
#include <string>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace scalarjit::scanner {
namespace {

constexpr std::size_t not_found = std::string_view::npos;

// Longest first.
constexpr std::array<std::string_view, 25> long_symbols = {
    "<<=", ">>=", "...", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
    "&&",  "||",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", ".*"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_name_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '$' || static_cast<unsigned char>(letter) >= 0x80;
}

bool continues_character(char letter) { return (static_cast<unsigned char>(letter) & 0xC0) == 0x80; }

std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char letter = text[length];
    const bool is_sign =
        (letter == '+' || letter == '-') && std::string_view("eEpP").find(text[length - 1]) != not_found;
    const bool is_separator = letter == '\'' && length + 1 < text.size() && is_name_letter(text[length + 1]);
    if (!is_name_letter(letter) && letter != '.' && !is_sign && !is_separator) break;
  }
  return length;
}

/// Where a name holds what editors and web pages put for a space, a quote, a minus or a times sign.
std::size_t find_typography(std::string_view name) {
  return std::min({name.find("\u00a0"), name.find("\u00d7"), name.find("\xE2\x80"), name.find("\u2212")});
}

/// Checked on the flat list, so that it covers macros too.
void check_depth(const std::vector<Token>& tokens, std::string_view origin) {
  int depth = 0;
  for (const Token& token : tokens) {
    depth += static_cast<int>(token.opens()) - static_cast<int>(token.closes());
    if (depth > max_bracket_depth) {
      fail(ErrorCode::limit, "the {}'s brackets nest past the limit of {} deep", origin, max_bracket_depth);
    }
  }
}

}  // namespace

Tokens::Tokens(std::string_view text, std::string_view origin) : text_(text), origin_(origin) {
  if (const std::size_t at = text.find('\0'); at != not_found) {
    reject(at, "this is a zero byte; the text must be UTF-8, not UTF-16");
  }
  bool starts_line = true;
  bool in_directive = false;
  for (std::size_t at = skip_blank(0); at < text.size(); at = skip_blank(at)) {
    const Token token = read(at);
    if (const std::size_t found = token.is_name() ? find_typography(token.text) : not_found;
        found != not_found) {
      reject(at + found, "this is a typographic space, quote or sign; type the plain ASCII one");
    }
    at += token.text.size();
    if (token.is("\n")) {
      in_directive = false;
    } else if (starts_line && token.is("#")) {
      in_directive = true;
      directives_.emplace_back();
    } else {
      (in_directive ? directives_.back() : code_).push_back(token);
    }
    starts_line = token.is("\n");
  }
  check_depth(code_, origin);
  for (const std::vector<Token>& directive : directives_) check_depth(directive, origin);
  pair_brackets();
}

/// Skips spaces, comments and line continuations, but not a line's end.
std::size_t Tokens::skip_blank(std::size_t at) const {
  while (at < text_.size()) {
    const std::string_view rest = text_.substr(at);
    if (rest.starts_with("//")) {
      do {
        at = text_.find('\n', at + 1);
      } while (at != not_found && text_[at - 1] == '\\');
    } else if (rest.starts_with("/*")) {
      const std::size_t close = text_.find("*/", at + 2);
      if (close == not_found) reject(at, "this comment is never closed");
      at = close + 2;
    } else if (rest.starts_with("\\\n") || rest == "\\") {
      at += 2;
    } else if (std::string_view(" \t\v\f").find(rest[0]) != not_found) {
      ++at;
    } else {
      break;
    }
  }
  return at;
}

std::size_t Tokens::skip_quoted(std::size_t at) const {
  for (std::size_t next = at + 1; next < text_.size() && text_[next] != '\n'; ++next) {
    if (text_[next] == text_[at]) return next + 1;
    if (text_[next] == '\\') ++next;
  }
  reject(at, text_[at] == '"' ? "this string is never closed" : "this character literal is never closed");
}

std::size_t Tokens::skip_raw_string(std::size_t at) const {
  const std::size_t open = text_.find('(', at);
  const std::string closer = fmt::format("){}\"", text_.substr(at + 1, open - at - 1));
  const std::size_t close = text_.find(closer, open);
  if (close == not_found) reject(at, "this raw string is never closed");
  return close + closer.size();
}

Token Tokens::read(std::size_t at) const {
  const std::string_view rest = text_.substr(at);
  const auto token = [&](Token::Kind kind, std::size_t length) {
    return Token{kind, rest.substr(0, length), at};
  };
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return token(Token::Kind::literal, number_length(rest));
  }
  if (rest[0] == '"' || rest[0] == '\'') return token(Token::Kind::literal, skip_quoted(at) - at);
  if (is_name_letter(rest[0])) {
    const Token name =
        token(Token::Kind::name, std::ranges::find_if_not(rest, is_name_letter) - rest.begin());
    if (rest.substr(name.text.size()).starts_with('"') && name.is_any({"R", "LR", "uR", "UR", "u8R"})) {
      return token(Token::Kind::literal, skip_raw_string(at + name.text.size()) - at);
    }
    return name.is_any({"true", "false", "nullptr"}) ? token(Token::Kind::literal, name.text.size()) : name;
  }
  for (const std::string_view symbol : long_symbols) {
    if (rest.starts_with(symbol)) return token(Token::Kind::symbol, symbol.size());
  }
  return token(Token::Kind::symbol, 1);
}

void Tokens::pair_brackets() {
  int open = nowhere;
  for (int at = 0; at < size(); ++at) {
    Token& token = code_[at];
    if (token.closes()) {
      if (open == nowhere) reject(token.offset, fmt::format("this '{}' closes nothing", token.text));
      Token& opener = code_[open];
      if (std::string_view("([{").find(opener.text) != std::string_view(")]}").find(token.text)) {
        reject(token.offset, fmt::format("this '{}' does not match the open '{}'", token.text, opener.text));
      }
      token.partner = open;
      opener.partner = at;
      open = opener.parent;
    }
    token.parent = open;
    if (token.opens()) open = at;
  }
  if (open != nowhere) reject(code_[open].offset, fmt::format("this '{}' is never closed", code_[open].text));
}

void Tokens::reject(std::size_t offset, std::string_view message) const {
  constexpr std::size_t context = 100;  // Generated text is often one very long line.
  const std::string_view ahead = text_.substr(0, offset);
  const std::size_t line_start = ahead.rfind('\n') + 1;
  std::size_t first = std::max(line_start, offset - std::min(offset, context));
  std::size_t last =
      std::min({text_.find_first_of(std::string_view("\n\0", 2), offset), offset + context, text_.size()});
  while (first < offset && continues_character(text_[first])) ++first;
  while (last < text_.size() && continues_character(text_[last])) ++last;

  std::string indent;
  for (const char letter : ahead.substr(first)) {
    if (!continues_character(letter)) indent += letter == '\t' ? '\t' : ' ';
  }
  throw CompileError(
      fmt::format("{}:{}: error: {}\n  {}\n  {}^", origin_, std::ranges::count(ahead, '\n') + 1, message,
                  text_.substr(first, last - first), indent),
      "", std::string(text_));
}

}  // namespace scalarjit::scanner
