#include "lex/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace scalarjit::lex {
namespace {

bool continues_character(char letter) { return (static_cast<unsigned char>(letter) & 0xC0) == 0x80; }

/// Sets what the next line is called, if this one is `#line NUMBER` or `#line NUMBER "FILE"`.
void follow_line_directive(std::string_view line, Line& next) {
  constexpr std::string_view directive = "#line ";
  if (!line.starts_with(directive)) return;
  std::from_chars(line.data() + directive.size(), line.data() + line.size(), next.number);
  const std::size_t open = line.find('"');
  const std::size_t close = line.rfind('"');
  if (open != close) next.file = line.substr(open + 1, close - open - 1);
}

}  // namespace

std::string with_plain_line_ends(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string clean;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) clean += text[at] == '\r' ? '\n' : text[at];
  }
  return clean;
}

Line Text::line_at(std::size_t offset) const {
  const std::string_view all = bytes;
  Line line{origin, 1, {}};
  for (std::size_t start = 0;; start += line.text.size() + 1) {
    line.text = all.substr(start, all.find('\n', start) - start);
    if (std::min(offset, all.size()) <= start + line.text.size()) return line;
    ++line.number;
    follow_line_directive(line.text, line);
  }
}

TextPlace Location::place() const {
  const Line own = text->line_at(offset);
  const std::string_view before(own.text.data(), text->bytes.data() + offset);
  return {std::string(own.file), static_cast<int>(own.number),
          static_cast<int>(1 + std::ssize(before) - std::ranges::count_if(before, continues_character))};
}

std::string Location::line() const {
  const Line own = text->line_at(offset);
  const bool is_path = own.file.find_first_of("./") != std::string_view::npos;
  return fmt::format("line {} of {}{}", own.number, is_path ? "" : "the ", own.file);
}

std::string Location::complaint(std::string_view message) const {
  constexpr std::size_t context = 100;  // Generated text is often one very long line.
  const std::string_view whole = text->line_at(offset).text;
  const std::string_view shown = whole.substr(0, whole.find('\0'));
  const std::size_t column = std::min<std::size_t>(text->bytes.data() + offset - shown.data(), shown.size());
  std::size_t first = column - std::min(column, context);
  std::size_t last = std::min(column + context, shown.size());
  while (first < column && continues_character(shown[first])) ++first;
  while (last < shown.size() && continues_character(shown[last])) ++last;

  std::string indent;
  for (const char letter : shown.substr(first, column - first)) {
    if (!continues_character(letter)) indent += letter == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}: {}\n  {}\n  {}^", line(), message, shown.substr(first, last - first), indent);
}

void Location::reject(std::string_view message, std::optional<int> operand) const {
  throw CompileError(complaint(message), "", text->bytes, {operand, place()});
}

}  // namespace scalarjit::lex
