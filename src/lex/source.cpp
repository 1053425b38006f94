#include "lex/source.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "lex/preprocessor.hpp"
#include "lex/statements.hpp"

namespace scalarjit::lex {
namespace {

/// One text as some compilers read it.
struct Reading {
  std::string condition;
  Tokens tokens{};
  std::vector<Range> parts{};  ///< Its statements or declarations.
};

bool is_same_code(std::span<const Token> a, std::span<const Token> b) {
  return std::ranges::equal(a, b, {}, &Token::text, &Token::text);
}

void add_reading(std::vector<Reading>& readings, std::string condition, std::span<const Token> code,
                 std::vector<Range> (*split)(const Tokens&, Range)) {
  for (Reading& other : readings) {
    if (!is_same_code(other.tokens.within({0, other.tokens.size()}), code)) continue;
    other.condition += " || " + condition;
    return;
  }
  Reading reading{std::move(condition)};
  reading.parts = split(reading.tokens, reading.tokens.append(code));
  readings.push_back(std::move(reading));
}

/// How many parts all readings have in common at their starts or ends, up to `most`.
std::size_t count_common(const std::vector<Reading>& readings, std::size_t most, bool at_ends) {
  const auto part = [&](const Reading& reading, std::size_t k) {
    return reading.tokens.within(reading.parts[at_ends ? reading.parts.size() - 1 - k : k]);
  };
  std::size_t count = 0;
  const auto agrees = [&](const Reading& each) {
    return is_same_code(part(each, count), part(readings[0], count));
  };
  while (count < most && std::ranges::all_of(readings, agrees)) ++count;
  return count;
}

/// The common start, an `#if` with a branch for the middle of each reading, and the common end.
std::vector<Token> merged(const std::vector<Reading>& readings, const Text& text,
                          std::deque<std::string>& made) {
  const std::size_t fewest = std::ranges::min_element(readings, {}, [](const Reading& each) {
                               return each.parts.size();
                             })->parts.size();
  const std::size_t start = count_common(readings, fewest, false);
  const std::size_t end = count_common(readings, fewest - start, true);

  std::vector<Token> code;
  const auto add_parts = [&](const Reading& reading, std::size_t first, std::size_t last) {
    for (std::size_t k = first; k < last; ++k)
      std::ranges::copy(reading.tokens.within(reading.parts[k]), std::back_inserter(code));
  };
  const auto add_directive = [&](std::string line, std::size_t offset) {
    code.push_back({.kind = Token::Kind::directive,
                    .text = made.emplace_back(std::move(line)),
                    .source = &text,
                    .offset = offset});
  };
  const Reading& first = readings[0];
  add_parts(first, 0, start);
  if (readings.size() > 1) {
    const std::size_t offset = first.tokens[static_cast<int>(code.size())].offset;
    for (const Reading& reading : readings) {
      add_directive(fmt::format("#{} {}", &reading == &first ? "if" : "elif", reading.condition), offset);
      add_parts(reading, start, reading.parts.size() - end);
    }
    add_directive("#endif", offset);
  }
  add_parts(first, first.parts.size() - end, first.parts.size());
  return code;
}

std::unique_ptr<LexedText> lexed(std::string_view origin, std::string_view text) {
  if (text.size() > max_text_bytes)
    fail(ErrorCode::limit, "the {} has {} bytes, past the limit of 64 KiB", origin, text.size());
  return std::make_unique<LexedText>(origin, with_plain_line_ends(text));
}

Token semicolon_after(const Text& text) {
  const std::size_t end = text.bytes.find_last_not_of(" \t\n") + 1;
  return {.kind = Token::Kind::symbol, .text = ";", .source = &text, .offset = end, .end = end};
}

}  // namespace

Source::Source(std::string_view preamble_text, std::string_view expression_text)
    : preamble_text_(lexed("preamble", preamble_text)),
      expression_text_(lexed("expression", expression_text)) {
  for (int included = 0; !read();) {
    if (++included > max_included_files) {
      fail(ErrorCode::limit, "the text includes more than {} files; does one include itself?",
           max_included_files);
    }
  }
}

bool Source::read() {
  std::vector<Reading> preambles;
  std::vector<Reading> expressions;
  std::optional<CompileError> first_fault;
  int sound = 0;
  Guesses guesses;
  for (int count = 0; count == 0 || guesses.advance(); ++count) {
    if (count == max_readings) {
      fail(ErrorCode::limit, "the text's tests of the compiler's own macros give it more than {} readings",
           max_readings);
    }
    Preprocessor preprocessor(guesses, made_);
    try {
      const std::vector<Token> helpers = preprocessor.run(*preamble_text_);
      std::vector<Token> statements = preprocessor.run(*expression_text_);
      if (const std::optional<Inclusion>& inclusion = preprocessor.inclusion) {
        std::unique_ptr<LexedText>& text =
            inclusion->text == &preamble_text() ? preamble_text_ : expression_text_;
        text = std::make_unique<LexedText>(inclusion->text->origin, with_file_included(*inclusion));
        return false;
      }
      if (statements.empty() || !statements.back().is(";"))
        statements.push_back(semicolon_after(expression_text()));
      add_reading(expressions, guesses.condition(), statements, split_statements);
      add_reading(preambles, guesses.condition(), helpers, split_declarations);
      ++sound;
    } catch (const CompileError& fault) {
      // It matters only to a compiler that reads the text this way.
      if (!first_fault) first_fault = fault;
      const std::string_view complaint = fault.what();
      const Token error{
          .kind = Token::Kind::directive,
          .text = made_.emplace_back(fmt::format("#error {:?}", complaint.substr(0, complaint.find('\n'))))};
      add_reading(preambles, guesses.condition(), {&error, 1}, split_declarations);
    }
  }
  if (sound == 0 && first_fault) throw CompileError(*first_fault);
  preamble = tokens.append(merged(preambles, preamble_text(), made_));
  const Token divider = semicolon_after(preamble_text());
  tokens.append({&divider, 1});
  expression = tokens.append(merged(expressions, expression_text(), made_));
  return true;
}

}  // namespace scalarjit::lex
