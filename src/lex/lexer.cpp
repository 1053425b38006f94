#include "lex/lexer.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace scalarjit::lex {
namespace {

constexpr std::size_t not_found = std::string_view::npos;
constexpr std::string_view blanks = " \t\v\f";

// Longest first.
constexpr std::array<std::string_view, 31> long_symbols = {
    "%:%:", "<<=", ">>=", "...", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=",   "-=",  "*=",  "/=",  "%=", "&=", "|=", "^=", "##", ".*", "<:", ":>", "<%", "%>", "%:"};

/// The digraphs and the operators that are words, each with its usual spelling.
constexpr std::array<std::pair<std::string_view, std::string_view>, 17> other_spellings = {
    {{"<:", "["},
     {":>", "]"},
     {"<%", "{"},
     {"%>", "}"},
     {"%:", "#"},
     {"%:%:", "##"},
     {"and", "&&"},
     {"or", "||"},
     {"not", "!"},
     {"xor", "^"},
     {"bitand", "&"},
     {"bitor", "|"},
     {"compl", "~"},
     {"not_eq", "!="},
     {"and_eq", "&="},
     {"or_eq", "|="},
     {"xor_eq", "^="}}};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_name_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter) ||
         letter == '_' || letter == '$' || static_cast<unsigned char>(letter) >= 0x80;
}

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

std::size_t symbol_length(std::string_view text) {
  if (text.starts_with("<::") && !text.starts_with("<:::") && !text.starts_with("<::>")) return 1;
  for (const std::string_view symbol : long_symbols) {
    if (symbol[0] == text[0] && text.starts_with(symbol)) return symbol.size();
  }
  return 1;
}

}  // namespace

Token::Kind kind_of_token(char first) {
  if (is_digit(first) || first == '"' || first == '\'') return Token::Kind::literal;
  return is_name_letter(first) ? Token::Kind::name : Token::Kind::symbol;
}

bool is_identifier(std::string_view text) {
  const Token name{.kind = Token::Kind::name, .text = text};
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_letter) &&
         !name.is_keyword() && !name.is_any({"true", "false", "nullptr"}) &&
         std::ranges::none_of(other_spellings,
                              [&](const auto& spellings) { return spellings.first == text; });
}

LexedText::LexedText(std::string_view origin, std::string bytes) : text_{origin, std::move(bytes)} {
  if (const std::size_t at = text_.bytes.find('\0'); at != not_found) {
    Location{&text_, at}.reject("this is a zero byte; the text must be UTF-8, not UTF-16");
  }
  for (split(); !mends_.empty(); split()) {
    std::string mended;
    std::size_t done = 0;
    for (const auto& [offset, replacement] : std::exchange(mends_, {})) {
      mended.append(text_.bytes, done, offset - done).append(replacement);
      done = std::min(text_.bytes.find_first_not_of(blanks, offset), text_.bytes.size());
    }
    text_.bytes = mended.append(text_.bytes, done);
  }
}

void LexedText::join_lines() {
  const std::string_view bytes = text_.bytes;
  joined_.clear();
  offsets_.clear();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] == '\\' && (at + 1 == bytes.size() || bytes[at + 1] == '\n')) {
      ++at;
    } else {
      joined_ += bytes[at];
      offsets_.push_back(at);
    }
  }
  joined_ += '\n';
  offsets_.push_back(bytes.size());
}

void LexedText::split() {
  join_lines();
  tokens_.clear();
  bool starts_line = true;
  bool in_directive = false;
  for (std::size_t at = skip_blank(0); at < joined_.size(); at = skip_blank(at)) {
    Token token = read(at);
    token.source = &text_;
    token.offset = offsets_[at];
    at += token.text.size();
    token.end = offsets_[at - 1] + 1;
    for (const auto& [other, usual] : other_spellings) {
      if (other[0] != token.text[0] || !token.is(other)) continue;
      token.kind = Token::Kind::symbol;
      token.text = usual;
    }
    if (token.is("\n")) {
      token.kind = Token::Kind::line_end;
      if (std::exchange(in_directive, false)) tokens_.push_back(token);
    } else {
      if (starts_line && token.is("#")) {
        token.kind = Token::Kind::directive;
        in_directive = true;
      }
      tokens_.push_back(token);
    }
    starts_line = token.is("\n");
  }
}

/// Skips spaces and comments, but not a line's end.
std::size_t LexedText::skip_blank(std::size_t at) {
  while (at < joined_.size()) {
    const std::string_view rest = std::string_view(joined_).substr(at);
    if (rest.starts_with("//")) {
      const std::size_t end = rest.find('\n');
      const std::size_t last = rest.find_last_not_of(blanks, end - 1);
      if (rest[last] == '\\' && last + 1 < end) mends_.push_back({offsets_[at + last] + 1, " //"});
      at += end;
    } else if (rest.starts_with("/*")) {
      const std::size_t close = rest.find("*/", 2);
      if (close == not_found) Location{&text_, offsets_[at]}.reject("this comment is never closed");
      at += close + 2;
    } else if (const std::size_t next = rest[0] == '\\' ? rest.find_first_not_of(blanks, 1) : 0;
               next > 1 && rest[next] == '\n' && offsets_[at + next] == offsets_[at] + next) {
      mends_.push_back({offsets_[at] + 1, ""});
      at += next + 1;
    } else if (blanks.find(rest[0]) != not_found) {
      ++at;
    } else {
      break;
    }
  }
  return at;
}

/// A quote that is never closed is a token by itself.
std::size_t LexedText::skip_quoted(std::size_t at) const {
  for (std::size_t next = at + 1; next < joined_.size() && joined_[next] != '\n'; ++next) {
    if (joined_[next] == joined_[at]) return next + 1;
    if (joined_[next] == '\\') ++next;
  }
  return at + 1;
}

std::size_t LexedText::skip_raw_string(std::size_t at) const {
  const std::size_t open = joined_.find('(', at);
  const std::string closer = fmt::format("){}\"", joined_.substr(at + 1, open - at - 1));
  const std::size_t close = joined_.find(closer, open);
  if (close == not_found) Location{&text_, offsets_[at]}.reject("this raw string is never closed");
  return close + closer.size();
}

Token LexedText::read(std::size_t at) const {
  const std::string_view rest = std::string_view(joined_).substr(at);
  const auto token = [&](Token::Kind kind, std::size_t length) {
    return Token{.kind = kind, .text = rest.substr(0, length)};
  };
  if (is_digit(rest[0]) || (rest[0] == '.' && is_digit(rest[1]))) {
    return token(Token::Kind::literal, number_length(rest));
  }
  if (rest[0] == '"' || rest[0] == '\'') return token(Token::Kind::literal, skip_quoted(at) - at);
  if (!is_name_letter(rest[0])) return token(Token::Kind::symbol, symbol_length(rest));

  const Token name = token(Token::Kind::name, std::ranges::find_if_not(rest, is_name_letter) - rest.begin());
  if (rest[name.text.size()] == '"' && name.is_any({"R", "LR", "uR", "UR", "u8R"})) {
    return token(Token::Kind::literal, skip_raw_string(at + name.text.size()) - at);
  }
  return name.is_any({"true", "false", "nullptr"}) ? token(Token::Kind::literal, name.text.size()) : name;
}

}  // namespace scalarjit::lex
