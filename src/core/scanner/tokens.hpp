#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/scanner/text.hpp"

namespace scalarjit::scanner {

/// The position of no token. Indexing with it gives a token of kind `end`.
inline constexpr int nowhere = -1;

struct Token {
  /// The preprocessor takes out the last two: the `#` that starts a directive, and the end of its line.
  enum class Kind : std::uint8_t { end, name, literal, symbol, directive, line_end };
  /// Whether it came out of a macro, and then whether from an argument or from the macro's body.
  enum class Origin : std::uint8_t { plain, argument, macro };

  Kind kind = Kind::end;
  Origin origin = Origin::plain;
  bool is_final = false;       ///< A macro's name within its own expansion, which stays as it is.
  bool is_users_type = false;  ///< It refers to a type that the text declares.
  std::string_view text{};
  /// Where it stands in the text that is rendered. For a token from a macro's body, where the macro is used.
  const Text* source = nullptr;
  std::size_t offset = 0;
  std::size_t end = 0;
  /// For any token that came out of a macro, the whole of the outermost use.
  std::size_t use_offset = 0;
  std::size_t use_end = 0;
  int parent = nowhere;   ///< The opening bracket around it.
  int partner = nowhere;  ///< For a bracket, the other one of its pair.

  [[nodiscard]] bool is_name() const { return kind == Kind::name; }
  [[nodiscard]] bool is_number() const {
    return kind == Kind::literal && (text[0] == '.' || (text[0] >= '0' && text[0] <= '9'));
  }
  [[nodiscard]] bool is_from_macro() const { return origin != Origin::plain; }
  /// What was written for it: the token itself, or the use of a macro.
  [[nodiscard]] std::size_t written_offset() const { return is_from_macro() ? use_offset : offset; }
  [[nodiscard]] std::size_t written_end() const { return is_from_macro() ? use_end : end; }
  [[nodiscard]] bool is(std::string_view wanted) const { return text == wanted; }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> wanted) const {
    return std::ranges::find(wanted, text) != wanted.end();
  }
  [[nodiscard]] bool opens() const { return is_any({"(", "[", "{"}); }
  [[nodiscard]] bool closes() const { return is_any({")", "]", "}"}); }
  [[nodiscard]] bool assigns() const {
    return text.ends_with('=') && kind == Kind::symbol && !is_any({"==", "!=", "<=", ">="});
  }

  [[nodiscard]] std::string place() const { return source->place(offset); }
  [[noreturn]] void reject(std::string_view message) const { source->reject(offset, message); }
};

/// Tokens `first` to `last`, both included.
struct Phrase {
  int first = 0;
  int last = nowhere;

  [[nodiscard]] bool holds(int at) const { return first <= at && at <= last; }
};

/// Code with its brackets paired.
class Tokens {
 public:
  /// Throws if a literal is not closed, or if the brackets do not pair up within what is added.
  void append(const std::vector<Token>& added);

  void mark_users_type(int at) { code_[at].is_users_type = true; }

  [[nodiscard]] int size() const { return static_cast<int>(code_.size()); }
  /// Any position is allowed, so that callers can look around freely.
  const Token& operator[](int at) const { return at >= 0 && at < size() ? code_[at] : end_; }

  /// The neighbours of a token, taking a pair of brackets with its contents as one step.
  [[nodiscard]] int after(int at) const { return std::max(at, (*this)[at].partner) + 1; }
  [[nodiscard]] int before(int at) const { return ((*this)[at].closes() ? code_[at].partner : at) - 1; }

  /// Whether one use of a macro gave both the token at `at` and the next.
  [[nodiscard]] bool is_joined_to_next(int at) const {
    const Token& next = (*this)[at + 1];
    return next.is_from_macro() && next.source == (*this)[at].source &&
           next.use_offset < (*this)[at].written_end();
  }

  /// Whether any bracket around `at` satisfies `test`, which takes the position of the opening one.
  [[nodiscard]] bool is_inside(int at, const auto& test) const {
    for (int open = (*this)[at].parent; open != nowhere; open = code_[open].parent) {
      if (test(open)) return true;
    }
    return false;
  }

 private:
  std::vector<Token> code_;
  Token end_;
};

}  // namespace scalarjit::scanner
