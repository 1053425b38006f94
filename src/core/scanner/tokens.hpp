#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace scalarjit::scanner {

/// The position of no token. Indexing with it gives a token of kind `end`.
inline constexpr int nowhere = -1;

struct Token {
  enum class Kind : std::uint8_t { end, name, literal, symbol };

  Kind kind = Kind::end;
  std::string_view text{};
  std::size_t offset = 0;
  int parent = nowhere;   ///< The opening bracket around it.
  int partner = nowhere;  ///< For a bracket, the other one of its pair.

  [[nodiscard]] bool is_name() const { return kind == Kind::name; }
  [[nodiscard]] bool is(std::string_view wanted) const { return text == wanted; }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> wanted) const {
    return std::ranges::find(wanted, text) != wanted.end();
  }
  [[nodiscard]] bool opens() const { return is_any({"(", "[", "{"}); }
  [[nodiscard]] bool closes() const { return is_any({")", "]", "}"}); }
  [[nodiscard]] bool assigns() const {
    return is_any({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="});
  }
};

/// The C++ tokens of a text, which it borrows, with the brackets paired.
class Tokens {
 public:
  /// `origin` is "expression" or "preamble". Throws if a comment, a literal or a bracket is not closed.
  Tokens(std::string_view text, std::string_view origin);

  [[nodiscard]] int size() const { return static_cast<int>(code_.size()); }
  /// Any position is allowed, so that callers can look around freely.
  const Token& operator[](int at) const { return at >= 0 && at < size() ? code_[at] : end_; }
  /// The preprocessor lines, each without its `#`. They are not among the other tokens.
  [[nodiscard]] const std::vector<std::vector<Token>>& directives() const { return directives_; }

  /// The neighbours of a token, taking a pair of brackets with its contents as one step.
  [[nodiscard]] int after(int at) const { return std::max(at, (*this)[at].partner) + 1; }
  [[nodiscard]] int before(int at) const { return ((*this)[at].closes() ? code_[at].partner : at) - 1; }

  /// Throws a CompileError that shows the line with a caret under `offset`.
  [[noreturn]] void reject(std::size_t offset, std::string_view message) const;

 private:
  [[nodiscard]] std::size_t skip_blank(std::size_t at) const;
  [[nodiscard]] std::size_t skip_quoted(std::size_t at) const;
  [[nodiscard]] std::size_t skip_raw_string(std::size_t at) const;
  [[nodiscard]] Token read(std::size_t at) const;
  void pair_brackets();

  std::string_view text_;
  std::string_view origin_;
  std::vector<Token> code_;
  std::vector<std::vector<Token>> directives_;
  Token end_;
};

}  // namespace scalarjit::scanner
