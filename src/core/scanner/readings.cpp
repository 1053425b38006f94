#include "core/scanner/readings.hpp"

#include <exception>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/scanner/preprocessor.hpp"

namespace scalarjit::scanner {
namespace {

/// Each guess can double the readings. Those past this many count as text that was not read.
constexpr int max_readings = 32;

bool is_same_code(const Tokens& a, const Tokens& b) {
  for (int at = 0; at < std::max(a.size(), b.size()); ++at) {
    if (a[at].text != b[at].text || a[at].offset != b[at].offset) return false;
  }
  return true;
}

}  // namespace

Readings::Readings(std::string preamble_text, std::string expression_text)
    : preamble(std::make_unique<LexedText>("preamble", std::move(preamble_text))),
      expression(std::make_unique<LexedText>("expression", std::move(expression_text))) {
  for (int included = 0; !read_all();) {
    if (++included > max_included_files) {
      fail(ErrorCode::limit, "the text includes more than {} files; does one include itself?",
           max_included_files);
    }
  }
}

bool Readings::read_all() {
  programs.clear();
  std::exception_ptr first_fault;
  Guesses guesses;
  bool has_more = true;
  bool has_unread_text = false;
  for (int count = 0; has_more && count < max_readings; ++count, has_more = guesses.advance()) {
    Preprocessor preprocessor(guesses, pasted_);
    try {
      const std::vector<Token> helpers = preprocessor.run(*preamble);
      const std::vector<Token> statements = preprocessor.run(*expression);
      if (!preprocessor.inclusion) {
        Program program(helpers, statements);
        const auto is_same = [&](const Program& other) { return is_same_code(program.tokens, other.tokens); };
        if (std::ranges::none_of(programs, is_same)) programs.push_back(std::move(program));
        has_unread_text |= preprocessor.has_unread_text;
      }
    } catch (const CompileError&) {
      // If a compiler does read the text this way, it will report the fault too.
      if (!first_fault) first_fault = std::current_exception();
    }
    if (const std::optional<Inclusion>& inclusion = preprocessor.inclusion) {
      std::unique_ptr<LexedText>& text = inclusion->text == &preamble->text() ? preamble : expression;
      text = std::make_unique<LexedText>(inclusion->text->origin, with_file_included(*inclusion));
      return false;
    }
  }
  if (programs.empty()) std::rethrow_exception(first_fault);
  for (Program& program : programs) program.has_unread_text = has_unread_text || has_more;
  return true;
}

}  // namespace scalarjit::scanner
