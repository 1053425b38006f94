#include "core/scanner/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "scalarjit/error.hpp"

namespace scalarjit::scanner {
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

std::vector<Line> numbered_lines(std::string_view text, std::string_view origin) {
  std::vector<Line> lines;
  Line next{origin, 1, {}};
  for (std::size_t start = 0; start <= text.size(); start += next.text.size() + 1) {
    next.text = text.substr(start, text.find('\n', start) - start);
    lines.push_back(next);
    ++next.number;
    follow_line_directive(next.text, next);
  }
  return lines;
}

Line Text::line_at(std::size_t offset) const {
  return numbered_lines(bytes, origin)[std::ranges::count(std::string_view(bytes).substr(0, offset), '\n')];
}

std::string Text::place(std::size_t offset) const {
  const Line line = line_at(offset);
  return fmt::format("line {} of {}{}", line.number, line.file == origin ? "the " : "", line.file);
}

std::string Text::complaint(std::size_t offset, std::string_view message) const {
  constexpr std::size_t context = 100;  // Generated text is often one very long line.
  const Line line = line_at(offset);
  const std::string_view shown = line.text.substr(0, line.text.find('\0'));
  const std::size_t column = std::min<std::size_t>(bytes.data() + offset - shown.data(), shown.size());
  std::size_t first = column - std::min(column, context);
  std::size_t last = std::min(column + context, shown.size());
  while (first < column && continues_character(shown[first])) ++first;
  while (last < shown.size() && continues_character(shown[last])) ++last;

  std::string indent;
  for (const char letter : shown.substr(first, column - first)) {
    if (!continues_character(letter)) indent += letter == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}:{}: error: {}\n  {}\n  {}^", line.file, line.number, message,
                     shown.substr(first, last - first), indent);
}

void Text::reject(std::size_t offset, std::string_view message) const {
  throw CompileError(complaint(offset, message), "", bytes);
}

}  // namespace scalarjit::scanner
