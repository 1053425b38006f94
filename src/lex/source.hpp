#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "lex/lexer.hpp"

namespace scalarjit::lex {

/// The user's two texts after preprocessing. No macro of theirs is left, so none reaches a compiler. Where
/// the code depends on which compiler reads it, as under `#ifdef __CUDA_ARCH__`, each reading of the
/// statements that differ stands in one `#if`.
class Source {
 public:
  /// Throws if a text is past a limit, or has a fault in every reading.
  Source(std::string_view preamble_text, std::string_view expression_text);

  /// With their included files in place.
  [[nodiscard]] const Text& preamble_text() const { return preamble_text_->text(); }
  [[nodiscard]] const Text& expression_text() const { return expression_text_->text(); }

  Tokens tokens;
  Range preamble;
  Range expression;

 private:
  /// False if it met a file to include, and has done that instead.
  bool read();

  std::unique_ptr<LexedText> preamble_text_;
  std::unique_ptr<LexedText> expression_text_;
  std::deque<std::string> made_;
};

}  // namespace scalarjit::lex
