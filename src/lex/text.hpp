#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "scalarjit/error.hpp"

namespace scalarjit::lex {

/// Without a byte-order mark, and with "\n" line ends.
std::string with_plain_line_ends(std::string_view text);

/// A line of a text, with the name and the number that its author knows it by.
struct Line {
  std::string_view file;
  std::size_t number = 0;
  std::string_view text;
};

/// One of the user's two texts.
struct Text {
  std::string_view origin;  ///< "expression" or "preamble".
  std::string bytes;

  /// It follows `#line` directives, which is how an included file keeps its name.
  [[nodiscard]] Line line_at(std::size_t offset) const;
};

/// A byte of a text, or nowhere.
struct Location {
  const Text* text = nullptr;
  std::size_t offset = 0;

  explicit operator bool() const { return text != nullptr; }

  [[nodiscard]] TextPlace place() const;
  /// As in "line 2 of the preamble".
  [[nodiscard]] std::string line() const;
  /// The message, and then the line with a caret under this byte.
  [[nodiscard]] std::string complaint(std::string_view message) const;
  /// Throws the complaint as a CompileError.
  [[noreturn]] void reject(std::string_view message, std::optional<int> operand = {}) const;
};

}  // namespace scalarjit::lex
