#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace scalarjit::scanner {

/// Without a byte-order mark, and with "\n" line ends.
std::string with_plain_line_ends(std::string_view text);

/// A line of a text, with the name and the number that a compiler knows it by.
struct Line {
  std::string_view file;
  std::size_t number = 0;
  std::string_view text;
};

/// The lines of a text that starts as line 1 of `origin`. It follows `#line` directives.
std::vector<Line> numbered_lines(std::string_view text, std::string_view origin);

/// One of the user's two texts.
struct Text {
  std::string_view origin;  ///< "expression" or "preamble".
  std::string bytes;

  [[nodiscard]] Line line_at(std::size_t offset) const;
  /// As in "line 2 of the preamble".
  [[nodiscard]] std::string place(std::size_t offset) const;
  /// The message, then the line with a caret under `offset`.
  [[nodiscard]] std::string complaint(std::size_t offset, std::string_view message) const;
  /// Throws the complaint as a CompileError.
  [[noreturn]] void reject(std::size_t offset, std::string_view message) const;
};

}  // namespace scalarjit::scanner
