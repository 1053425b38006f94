#include "print/marks.hpp"

#include <fmt/format.h>

#include <charconv>

namespace scalarjit {

std::string mark_for(lex::Location where) {
  return where ? fmt::format("{0}{1}{2}{0}", '\0', where.text->origin[0], where.offset) : "";
}

std::size_t visible_length(std::string_view code) {
  std::size_t length = 0;
  bool in_mark = false;
  for (const char byte : code) {
    if (byte == '\0') in_mark = !in_mark;
    if (byte != '\0' && !in_mark) ++length;
  }
  return length;
}

void extract_marks(KernelSource& source) {
  std::string text;
  std::string_view rest = source.text;
  for (std::size_t start = 0; (start = rest.find('\0')) != std::string_view::npos;) {
    text += rest.substr(0, start);
    SourceMark mark{.printed = text.size(), .in_preamble = rest[start + 1] == 'p'};
    const char* end = std::from_chars(rest.data() + start + 2, rest.data() + rest.size(), mark.written).ptr;
    source.marks.push_back(mark);
    rest.remove_prefix(static_cast<std::size_t>(end + 1 - rest.data()));
  }
  source.text = text.append(rest);
}

}  // namespace scalarjit
