#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lex/includes.hpp"
#include "lex/lexer.hpp"
#include "lex/macros.hpp"

namespace scalarjit::lex {

/// Answers to what only the compiler knows, such as whether `__CUDA_ARCH__` is defined. One question gets one
/// answer, and `advance` steps through every combination.
class Guesses {
 public:
  bool answer(const std::string& question);
  /// Starts on the next combination, if there is one.
  bool advance();
  /// What `#if` would have to ask to find the answers so far true.
  [[nodiscard]] std::string condition() const;

 private:
  std::vector<bool> answers_;
  std::map<std::string, bool> asked_;
};

/// Does what the compiler's preprocessor does, for the preamble and then the expression.
class Preprocessor {
 public:
  /// Tokens that the text does not spell out keep their bytes in `made`.
  Preprocessor(Guesses& guesses, std::deque<std::string>& made)
      : guesses_(guesses), made_(made), macros_(made) {}

  /// The code, with a token of kind `directive` for each line that is left to the compiler. Throws if the
  /// text has a fault, or an `#error`.
  std::vector<Token> run(const LexedText& text);

  /// The first `#include` of a file that can be read. What `run` gives is then of no use.
  std::optional<Inclusion> inclusion;

 private:
  struct Conditional {
    const Token* start;
    bool is_live;
    bool is_done;  ///< No later branch can be live.
  };

  Token next_code();
  /// Each of these gives the line, if it is left to the compiler.
  std::optional<std::string> follow(const Token& start, std::span<const Token> line);
  std::optional<std::string> include(const Token& start, std::span<const Token> line);
  void replace_pragma_operators(std::vector<Token>& code);
  bool is_defined(std::string_view name);
  bool holds(const Token& directive, std::span<const Token> condition);
  [[nodiscard]] bool is_live() const { return conditionals_.empty() || conditionals_.back().is_live; }

  Guesses& guesses_;
  std::deque<std::string>& made_;
  Macros macros_;
  std::span<const Token> rest_;
  std::vector<Conditional> conditionals_;
};

}  // namespace scalarjit::lex
