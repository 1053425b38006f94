#include "compile/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

#include "core/scanner/text.hpp"

namespace scalarjit {
namespace {

using LogLines = std::vector<std::string_view>;
constexpr auto not_found = std::string_view::npos;

/// A place in the user's text.
struct UserPlace {
  std::string_view file;
  std::size_t line = 0;
  /// The rendered line up to the fault, if the compiler said where that is.
  std::optional<std::string_view> before{};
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

/// The line of `file` with this number, or else its last line before that which is not blank.
scanner::Line nearest_line(std::string_view text, std::string_view file, std::size_t number) {
  scanner::Line nearest{file, 1, {}};
  for (const scanner::Line& line : scanner::numbered_lines(text, file)) {
    const bool is_blank = line.text.find_first_not_of(" \t") == not_found;
    if (line.file == file && line.number <= number && !is_blank && !line.text.starts_with("#line "))
      nearest = line;
  }
  return nearest;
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

/// The text before the visible character that has `position` others before it.
std::string_view before_visible(std::string_view text, std::size_t position) {
  const auto stop =
      std::ranges::find_if(text, [&](char byte) { return is_visible_character(byte) && position-- == 0; });
  return {text.begin(), stop};
}

/// Where the message starts, if this line of the log reports an error. Echoed source lines are indented.
std::size_t error_message_start(std::string_view line) {
  if (line.starts_with(' ') || line.find("): warning") != not_found) return not_found;
  for (const std::string_view label : {"error: ", "error #", "error   : ", "fatal   : "}) {
    if (const std::size_t at = line.find(label); at != not_found) return line.find(": ", at) + 2;
  }
  return not_found;
}

/// NVRTC echoes the line and puts a caret under it.
std::optional<std::string_view> before_nvrtc_caret(const LogLines& lines, std::size_t index) {
  for (++index; index < lines.size() && !lines[index].empty(); ++index) {
    const std::size_t caret = lines[index].find_first_not_of(" \t");
    if (caret != not_found && lines[index].substr(caret) == "^") {
      return lines[index - 1].substr(0, caret);
    }
  }
  return std::nullopt;
}

/// Reads "expression(3): ...", "... at line 3 of expression" or "expression:3:7: ...".
std::optional<UserPlace> user_place_in(const KernelSource& source, const LogLines& lines, std::size_t index) {
  for (const std::string_view file : {"expression", "preamble"}) {
    std::string_view rest = lines[index];
    if (const std::size_t line = take_number_after(rest, fmt::format("{}(", file))) {
      return UserPlace{file, line, before_nvrtc_caret(lines, index)};
    }
    if (const std::size_t line = take_number_after(rest, fmt::format("{}:", file))) {
      const std::size_t column = take_number_after(rest, ":");
      const std::size_t start = source.text.find(fmt::format("#line 1 \"{}\"\n", file));
      if (column == 0 || start == not_found) return UserPlace{file, line};
      const std::string_view rendered =
          nearest_line(std::string_view(source.text).substr(start), file, line).text;
      return UserPlace{file, line, rendered.substr(0, column - 1)};
    }
    if (const std::size_t at = rest.rfind(" at line "); at != not_found) {
      rest.remove_prefix(at);
      const std::size_t line = take_number_after(rest, " at line ");
      if (rest == fmt::format(" of {}", file)) return UserPlace{file, line};
    }
  }
  return std::nullopt;
}

/// The error's own place, or else the nearest that instantiated it. g++ lists those before the error, and the
/// other compilers after it.
std::optional<UserPlace> blame(const KernelSource& source, const LogLines& lines, std::size_t error) {
  if (auto place = user_place_in(source, lines, error)) return place;
  for (std::size_t index = 0; index < error; ++index) {
    if (lines[index].find("required from") == not_found) continue;
    if (auto place = user_place_in(source, lines, index)) return place;
  }
  for (std::size_t index = error + 1; index < lines.size() && !lines[index].empty(); ++index) {
    if (error_message_start(lines[index]) != not_found || lines[index].find(": In ") != not_found) break;
    if (auto place = user_place_in(source, lines, index)) return place;
  }
  return std::nullopt;
}

/// The start of a rendered line without codegen's markers. A fault inside one belongs to the branch after it.
std::string without_markers(std::string_view rendered) {
  std::string own;
  std::vector<bool> open_is_marker;
  int open_types = 0;
  while (!rendered.empty()) {
    std::size_t length = 1;
    if (rendered.starts_with(pairing_marker)) {
      length = pairing_marker.size();
      if (open_types++ == 0) open_is_marker.push_back(true);
    } else if (open_types > 0) {
      if (rendered.starts_with(pairing_marker_end)) length = pairing_marker_end.size(), --open_types;
    } else if (rendered.starts_with(draws_marker)) {
      length = std::min(rendered.find('.'), rendered.size() - 1) + 1;
    } else if (rendered.starts_with(lookup_marker)) {
      length = std::min(rendered.find(']'), rendered.size() - 1) + 1;
    } else if (rendered.size() > 1 &&
               widening_marker.starts_with(rendered.substr(0, widening_marker.size()))) {
      length = std::min(widening_marker.size(), rendered.size());
    } else {
      const bool closes = rendered[0] == ')' && !open_is_marker.empty();
      if (!closes || !open_is_marker.back()) own += rendered[0];
      if (closes) open_is_marker.pop_back();
      if (rendered[0] == '(') open_is_marker.push_back(false);
    }
    rendered.remove_prefix(length);
  }
  return own;
}

/// Rendering adds only space and markers to a line, so its other characters lead back into the user's.
std::string caret_under(std::string_view line, std::string_view rendered_before) {
  const std::string before = without_markers(rendered_before);
  const auto position = static_cast<std::size_t>(std::ranges::count_if(before, is_visible_character));
  std::string caret;
  for (const char byte : before_visible(line, position)) {
    if (starts_character(byte)) caret += byte == '\t' ? '\t' : ' ';
  }
  return caret + '^';
}

}  // namespace

CompileError explain_compile_log(const KernelSource& source, const std::string& log) {
  const LogLines lines = split_log_lines(log);
  const auto error =
      std::ranges::find_if(lines, [](auto line) { return error_message_start(line) != not_found; });
  if (error == lines.end()) return {"the kernel does not compile:\n" + log, log, source.text};

  const std::string_view reason = error->substr(error_message_start(*error));
  const auto place = blame(source, lines, static_cast<std::size_t>(error - lines.begin()));
  if (!place) return {"the kernel does not compile:\n" + log, log, source.text};

  // The fault may lie in what codegen put after the user's last line.
  const std::string_view text = place->file == "preamble" ? source.preamble : source.expression;
  const auto [file, number, line] = nearest_line(text, place->file, place->line);
  const std::string caret = caret_under(line, number == place->line ? place->before.value_or("") : line);
  return {fmt::format("line {} of the {}: {}\n  {}\n  {}", number, file, reason, line, caret), log,
          source.text};
}

}  // namespace scalarjit
