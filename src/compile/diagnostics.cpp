#include "compile/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

#include "lex/text.hpp"

namespace scalarjit {
namespace {

using LogLines = std::vector<std::string_view>;
constexpr auto not_found = std::string_view::npos;

constexpr std::string_view user_file = "statement";

/// A place in the part of the source that comes of the user's text.
struct PrintedPlace {
  std::size_t line = 0;
  /// How many characters other than spaces stand before it in its line, or else how many bytes.
  std::optional<std::size_t> visible{};
  std::size_t bytes = 0;
};

LogLines split_log_lines(std::string_view text) {
  LogLines lines;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

/// Takes `prefix` and the number after it from the front of `text`. Gives 0 if they are not there.
std::size_t take_number_after(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return 0;
  std::size_t number = 0;
  const char* end = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }
bool is_visible_character(char byte) { return starts_character(byte) && byte != ' ' && byte != '\t'; }

/// Where the message starts, if this line of the log reports an error. Echoed source lines are indented.
std::size_t error_message_start(std::string_view line) {
  if (line.starts_with(' ') || line.find("): warning") != not_found) return not_found;
  for (const std::string_view label : {"error: ", "error #", "error   : ", "fatal   : "}) {
    if (const std::size_t at = line.find(label); at != not_found) return line.find(": ", at) + 2;
  }
  return not_found;
}

/// NVRTC echoes the line, with spaces of its own, and puts a caret under it.
std::optional<std::size_t> before_nvrtc_caret(const LogLines& lines, std::size_t index) {
  for (++index; index < lines.size() && !lines[index].empty(); ++index) {
    const std::size_t caret = lines[index].find_first_not_of(" \t");
    if (caret != not_found && lines[index].substr(caret) == "^")
      return std::ranges::count_if(lines[index - 1].substr(0, caret), is_visible_character);
  }
  return std::nullopt;
}

/// Reads "statement(3): ...", "... at line 3 of statement" or "statement:3:7: ...".
std::optional<PrintedPlace> user_place_in(const LogLines& lines, std::size_t index) {
  std::string_view rest = lines[index];
  if (const std::size_t line = take_number_after(rest, fmt::format("{}(", user_file)))
    return PrintedPlace{line, before_nvrtc_caret(lines, index)};
  if (const std::size_t line = take_number_after(rest, fmt::format("{}:", user_file)))
    return PrintedPlace{line, {}, std::max<std::size_t>(take_number_after(rest, ":"), 1) - 1};
  if (const std::size_t at = rest.rfind(" at line "); at != not_found) {
    rest.remove_prefix(at);
    const std::size_t line = take_number_after(rest, " at line ");
    if (rest == fmt::format(" of {}", user_file)) return PrintedPlace{line};
  }
  return std::nullopt;
}

/// The error's own place, or else the nearest that instantiated it. g++ lists those before the error, and the
/// other compilers after it.
std::optional<PrintedPlace> blame(const LogLines& lines, std::size_t error) {
  if (auto place = user_place_in(lines, error)) return place;
  for (std::size_t index = 0; index < error; ++index) {
    if (lines[index].find("required from") == not_found) continue;
    if (auto place = user_place_in(lines, index)) return place;
  }
  for (std::size_t index = error + 1; index < lines.size() && !lines[index].empty(); ++index) {
    if (error_message_start(lines[index]) != not_found || lines[index].find(": In ") != not_found) break;
    if (auto place = user_place_in(lines, index)) return place;
  }
  return std::nullopt;
}

/// The last mark up to that place, or at the start of a line its first. Null if there is none.
const SourceMark* mark_at(const KernelSource& source, const PrintedPlace& place) {
  const std::string_view text = source.text;
  std::size_t start = text.find(fmt::format("#line 1 \"{}\"\n", user_file));
  for (std::size_t line = 0; line < place.line && start != not_found; ++line)
    start = text.find('\n', start + 1);
  if (start == not_found) return nullptr;
  std::size_t offset = start + 1 + place.bytes;
  for (std::size_t seen = 0;
       offset < text.size() && (!is_visible_character(text[offset]) || seen++ < place.visible.value_or(0));)
    ++offset;
  const auto after = std::ranges::upper_bound(source.marks, offset, {}, &SourceMark::printed);
  const bool is_first_of_line = after != source.marks.end() && after->printed < text.find('\n', offset) &&
                                (after == source.marks.begin() || std::prev(after)->printed <= start);
  return is_first_of_line ? &*after : after == source.marks.begin() ? nullptr : &*std::prev(after);
}

}  // namespace

CompileError explain_compile_log(const KernelSource& source, const std::string& log) {
  const LogLines lines = split_log_lines(log);
  const auto error =
      std::ranges::find_if(lines, [](auto line) { return error_message_start(line) != not_found; });
  if (error == lines.end()) return {"the kernel does not compile:\n" + log, log, source.text};

  const std::string_view reason = error->substr(error_message_start(*error));
  const auto place = blame(lines, static_cast<std::size_t>(error - lines.begin()));
  const SourceMark* mark = place ? mark_at(source, *place) : nullptr;
  if (mark == nullptr) return {"the kernel does not compile:\n" + log, log, source.text};

  const lex::Text text =
      mark->in_preamble ? lex::Text{"preamble", source.preamble} : lex::Text{"expression", source.expression};
  const lex::Location where{&text, mark->written};
  return {where.complaint(reason), log, source.text, {{}, where.place()}};
}

}  // namespace scalarjit
