#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lex/text.hpp"

namespace scalarjit::lex {

/// The position of no token. Indexing with it gives a token of kind `end`.
inline constexpr int nowhere = -1;

struct Token {
  /// The lexer gives the `#` that starts a directive, and the end of its line. After the preprocessor, a
  /// `directive` is a whole line that is left to the compiler.
  enum class Kind : std::uint8_t { end, name, literal, symbol, directive, line_end };

  Kind kind = Kind::end;
  bool is_from_macro = false;
  bool is_final = false;  ///< A macro's name within its own expansion, which stays as it is.
  std::string_view text{};
  /// Where the user wrote it. For a token from a macro's body, where the macro is used.
  const Text* source = nullptr;
  std::size_t offset = 0;
  std::size_t end = 0;
  int parent = nowhere;   ///< The opening bracket around it.
  int partner = nowhere;  ///< For a bracket, the other one of its pair. `#if` and `#endif` are a pair too.

  [[nodiscard]] bool is_name() const { return kind == Kind::name; }
  [[nodiscard]] bool is_directive() const { return kind == Kind::directive; }
  [[nodiscard]] bool is_number() const {
    return kind == Kind::literal && (text[0] == '.' || (text[0] >= '0' && text[0] <= '9'));
  }
  [[nodiscard]] bool is(std::string_view wanted) const { return text == wanted; }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> wanted) const {
    return std::ranges::find(wanted, text) != wanted.end();
  }
  [[nodiscard]] bool opens() const { return is_any({"(", "[", "{"}) || text.starts_with("#if "); }
  [[nodiscard]] bool closes() const { return is_any({")", "]", "}", "#endif"}); }
  [[nodiscard]] bool assigns() const {
    return text.ends_with('=') && kind == Kind::symbol && !is_any({"==", "!=", "<=", ">="});
  }
  [[nodiscard]] bool is_keyword() const;

  [[nodiscard]] Location location() const { return {source, offset}; }
  [[noreturn]] void reject(std::string_view message, std::optional<int> operand = {}) const {
    location().reject(message, operand);
  }
};

/// How tightly a binary operator binds, from 1 for `||` to 10 for `*`. It is 0 for any other token.
int precedence_of(const Token& token);

/// The tokens with `separator` between them, or by default with a space wherever they were written apart.
std::string spelling_of(std::span<const Token> tokens, std::optional<std::string_view> separator = {});

/// The positions from `first` up to `end`.
struct Range {
  int first = 0;
  int end = 0;

  [[nodiscard]] bool empty() const { return first >= end; }
  [[nodiscard]] int last() const { return end - 1; }
  [[nodiscard]] bool holds(int at) const { return first <= at && at < end; }
};

/// Code with its brackets paired.
class Tokens {
 public:
  /// Throws if a literal is not closed, or if the brackets do not pair up within what is added.
  Range append(std::span<const Token> added);

  [[nodiscard]] int size() const { return static_cast<int>(code_.size()); }
  /// Any position is allowed, so that callers can look around freely.
  const Token& operator[](int at) const { return at >= 0 && at < size() ? code_[at] : end_; }
  [[nodiscard]] std::span<const Token> within(Range range) const {
    return std::span(code_).subspan(range.first, range.end - range.first);
  }

  /// The neighbours of a token, taking a pair of brackets with its contents as one step.
  [[nodiscard]] int after(int at) const { return std::max(at, (*this)[at].partner) + 1; }
  [[nodiscard]] int before(int at) const { return ((*this)[at].closes() ? code_[at].partner : at) - 1; }
  [[nodiscard]] Range inside(int open) const { return {open + 1, (*this)[open].partner}; }
  /// The parts of a range that its outermost commas divide.
  [[nodiscard]] std::vector<Range> items(Range range) const;
  /// The first token of the range that satisfies `test`, which takes a position, or else `nowhere`.
  [[nodiscard]] static int find(Range range, const auto& test) {
    for (int at = range.first; at < range.end; ++at) {
      if (test(at)) return at;
    }
    return nowhere;
  }
  [[nodiscard]] bool has_any(Range range, std::initializer_list<std::string_view> wanted) const {
    return find(range, [&](int at) { return (*this)[at].is_any(wanted); }) != nowhere;
  }

 private:
  std::vector<Token> code_;
  Token end_;
};

}  // namespace scalarjit::lex
