#include "print/print_tokens.hpp"

#include <fmt/format.h>

#include "lex/statements.hpp"
#include "print/marks.hpp"

namespace scalarjit {
namespace {

constexpr int deepest_conditional = 64;
/// A branch is printed once more inside the other, so nested ones double in size.
constexpr std::size_t longest_copy = 2048;

}  // namespace

std::string TokenPrinter::print(lex::Range range) const { return print(range, 0); }

std::string TokenPrinter::print(lex::Range range, int depth) const {
  std::string code;
  for (int at = range.first; at < range.end; ++at) {
    if (at > range.first || tokens_[at].is_directive()) code += space_before(at);
    code += mark_for(tokens_[at].location());
    if (const auto result = results.find(at); result != results.end()) {
      code += result->second;
      if (tokens_[at + 1].is("<")) at = lex::skip_angle_brackets(tokens_, at + 1) - 1;
    } else if (tokens_[at].is("?") && marks_branches_ && depth < deepest_conditional) {
      code += print_conditional(at, range.end, depth);
    } else {
      const auto respelt = text_.respellings.find(at);
      code += respelt == text_.respellings.end() ? tokens_[at].text : respelt->second;
    }
  }
  return code;
}

/// Prints from the `?` at `at`, which it moves to the last token that it has printed. templates/narrow.cuh
/// says what the marks do.
std::string TokenPrinter::print_conditional(int& at, int end, int depth) const {
  const lex::Range first{at + 1, end_of_branch(at + 1, end)};
  const lex::Range second{first.end + 1, end_of_branch(first.end + 1, end)};
  // In a template's arguments, where no narrow float can be, nothing shows where the second branch ends.
  const auto closes_list = [&](int k) {
    return tokens_[k].is_any({">", ">>"}) && tokens_[k].parent == tokens_[at].parent &&
           !tokens_[k + 1].is_number();
  };
  const bool is_argument =
      lex::Tokens::find(second, closes_list) != lex::nowhere && !tokens_.has_any(second, {"<", "?"});
  if (!tokens_[first.end].is(":") || first.empty() || second.empty() || is_argument) return "?";

  const std::string a = print(first, depth + 1);
  const std::string b = print(second, depth + 1);
  // Where a type cannot be asked for, as that of a lambda, both branches widen.
  const bool may_copy = std::max(visible_length(a), visible_length(b)) <= longest_copy &&
                        !tokens_.has_any({first.first, second.end}, {";", "throw"});
  const auto marked = [&](lex::Range own, const std::string& code, const std::string& other) {
    const bool is_literal = own.first == own.last() && tokens_[own.first].kind == lex::Token::Kind::literal;
    if (is_literal || tokens_[own.first].is("throw")) return code;
    return fmt::format("(sj::Beside<{}>{{}}, {})", may_copy ? fmt::format("decltype({})", other) : "void",
                       code);
  };
  at = second.last();
  return fmt::format("? {} : {}", marked(first, a, b), marked(second, b, a));
}

int TokenPrinter::end_of_branch(int at, int end) const {
  for (int open = 0; at < end && !tokens_[at].closes(); at = tokens_.after(at)) {
    const lex::Token& token = tokens_[at];
    open += token.is("?") ? 1 : token.is(":") ? -1 : 0;
    if (open < 0 || token.is(";") || (open == 0 && token.is(","))) break;
    const int past =
        token.is("<") && tokens_[at - 1].is_name() ? lex::skip_angle_brackets(tokens_, at) : lex::nowhere;
    if (past != lex::nowhere && tokens_[past].is_any({"(", "{", "::"}) &&
        !tokens_.has_any({at, past}, {"?", ":"}))
      at = past - 1;
  }
  return std::min(at, end);
}

std::string TokenPrinter::space_before(int at) const {
  const lex::Token& token = tokens_[at];
  const lex::Token& before = tokens_[at - 1];
  if (token.is_directive() || before.is_directive()) return "\n";
  if (before.source != token.source || before.end > token.offset) return " ";
  const std::string_view gap =
      std::string_view(token.source->bytes).substr(before.end, token.offset - before.end);
  const std::size_t line = gap.rfind('\n');
  if (line != std::string_view::npos)
    return std::string(gap.substr(line, gap.find_first_not_of(" \t", line + 1) - line));
  return gap.empty() && !token.is_from_macro && !before.is_from_macro ? "" : " ";
}

}  // namespace scalarjit
