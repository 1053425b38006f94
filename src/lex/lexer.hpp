#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lex/tokens.hpp"

namespace scalarjit::lex {

/// A text with its tokens as they are written, directives and all. They point into it, so it stays in place.
class LexedText {
 public:
  /// Compilers disagree about a backslash with blanks after it at the end of a line. So `text()` is mended to
  /// read one way in all of them: it continues code, and does not continue a `//` comment.
  LexedText(std::string_view origin, std::string bytes);
  LexedText(const LexedText&) = delete;
  LexedText& operator=(const LexedText&) = delete;

  [[nodiscard]] const Text& text() const { return text_; }
  [[nodiscard]] const std::vector<Token>& tokens() const { return tokens_; }

 private:
  /// Replaces the blanks from `offset` to the end of their line.
  struct Mend {
    std::size_t offset;
    std::string_view replacement;
  };

  void join_lines();
  void split();
  std::size_t skip_blank(std::size_t at);
  [[nodiscard]] std::size_t skip_quoted(std::size_t at) const;
  [[nodiscard]] std::size_t skip_raw_string(std::size_t at) const;
  [[nodiscard]] Token read(std::size_t at) const;

  Text text_;
  std::string joined_;                ///< Without line continuations, which may stand even inside a name.
  std::vector<std::size_t> offsets_;  ///< Where each byte of that is in the text.
  std::vector<Token> tokens_;
  std::vector<Mend> mends_;
};

/// The kind of the token that starts with this byte.
Token::Kind kind_of_token(char first);

/// Whether the whole text is one name that is no keyword.
bool is_identifier(std::string_view text);

}  // namespace scalarjit::lex
