#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/scanner/includes.hpp"
#include "core/scanner/lexer.hpp"
#include "core/scanner/macros.hpp"

namespace scalarjit::scanner {

/// Answers to what only the compiler knows, such as whether `__CUDA_ARCH__` is defined. One question gets one
/// answer, and `advance` steps through every combination.
class Guesses {
 public:
  bool answer(const std::string& question);
  /// Starts on the next combination, if there is one.
  bool advance();

 private:
  std::vector<bool> answers_;
  std::map<std::string, bool> asked_;
};

/// Does what the compiler's preprocessor does, for the preamble and then the expression.
class Preprocessor {
 public:
  Preprocessor(Guesses& guesses, std::deque<std::string>& pasted) : guesses_(guesses), macros_(pasted) {}

  /// The code that the compiler would see. Throws if the text has a fault, or an `#error`.
  std::vector<Token> run(const LexedText& text);

  /// The first `#include` of a file that can be read. What `run` gives is then of no use.
  std::optional<Inclusion> inclusion;
  /// Whether the text has a directive whose effect is not known, such as `#include <...>`.
  bool has_unread_text = false;

 private:
  struct Conditional {
    const Token* start;
    bool is_live;
    bool is_done;  ///< No later branch can be live.
  };

  Token next_code();
  void follow(const Token& start, std::span<const Token> line);
  void include(const Token& start, std::span<const Token> line);
  bool is_defined(std::string_view name);
  bool holds(const Token& directive, std::span<const Token> condition);
  [[nodiscard]] bool is_live() const { return conditionals_.empty() || conditionals_.back().is_live; }

  Guesses& guesses_;
  Macros macros_;
  std::span<const Token> rest_;
  std::vector<Conditional> conditionals_;
};

}  // namespace scalarjit::scanner
