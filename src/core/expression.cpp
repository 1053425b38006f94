#include "core/expression.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/scanner/branches.hpp"
#include "core/scanner/draws.hpp"
#include "core/scanner/effects.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/helpers.hpp"
#include "core/scanner/literals.hpp"
#include "core/scanner/lookups.hpp"
#include "core/scanner/operands.hpp"
#include "core/scanner/passes.hpp"
#include "core/scanner/readings.hpp"
#include "core/scanner/words.hpp"
#include "core/scanner/work.hpp"

namespace scalarjit {
namespace {

using scanner::Program;
using scanner::Token;
using scanner::Tokens;

std::string clean_text(std::string_view text, std::string_view origin) {
  if (text.size() > max_text_bytes) {
    fail(ErrorCode::limit, "the {} has {} bytes, past the limit of 64 KiB", origin, text.size());
  }
  return scanner::with_plain_line_ends(text);
}

void check_kernel_options(const KernelOptions& options) {
  if (options.scalars.size() > max_scalars) {
    fail(ErrorCode::limit, "{} scalars are past the limit of {}", options.scalars.size(), max_scalars);
  }
  if (options.kinds.size() > max_operands) {
    fail(ErrorCode::limit, "{} operands are past the limit of {}", options.kinds.size(), max_operands);
  }
  if (options.out_of_range > OutOfRange::report) {
    fail(ErrorCode::invalid_argument, "out_of_range is {}, which is neither stop nor report",
         static_cast<int>(options.out_of_range));
  }
  for (const DType dtype : options.scalars) (void)size_of(dtype);
  for (const OperandKind kind : options.kinds) {
    if (kind > OperandKind::indexed_out) {
      fail(ErrorCode::invalid_argument, "{} is not the number of an operand kind", static_cast<int>(kind));
    }
  }
}

/// The expression's tokens without needless semicolons, with a space after each.
std::string skeleton_of(const Program& program) {
  const Tokens& tokens = program.tokens;
  std::string skeleton;
  for (int at = program.start; at < tokens.size(); ++at) {
    if (!tokens[at].is(";") || (!skeleton.empty() && !tokens[at + 1].is_any({";", ""}))) {
      skeleton.append(tokens[at].text).append(tokens[at].is_from_macro() ? "# " : " ");
    }
  }
  return skeleton;
}

/// Whether the text has only operands, scalars, indices, numbers and operators that no value can upset. `&`
/// is left out because it may take an address.
bool is_plain_arithmetic(const Program& program) {
  for (int at = program.start; at < program.tokens.size(); ++at) {
    const Token& token = program.tokens[at];
    const bool is_number =
        token.kind == Token::Kind::literal && token.text.find('"') == std::string_view::npos;
    const bool is_operator =
        token.is_any({";", "(", ")",  "=",  "+=", "-=", "*=", "+",  "-",  "*", "?", ":",
                      "<", ">", "<=", ">=", "==", "!=", "!",  "&&", "||", "|", "^", "~"});
    // A lookup leaves memory alone for an element that does not exist.
    const bool is_lookup =
        token.is_any({"/", "%"})
            ? scanner::integer_value(program.tokens[at + 1]).value_or(0) > 0 && program.role(at).is_coordinate
            : program.role(at).is_coordinate;
    if (!is_lookup && !is_number && !is_operator &&
        !(scanner::is_provided(token.text) && program.is_built_in(at)))
      return false;
  }
  return !program.has_unread_text;
}

/// Whether the token at `at` may loop, divide by 0 or reach memory, given the wrong values.
bool may_be_upset(const Program& program, int at) {
  const scanner::Tokens& tokens = program.tokens;
  if (!program.role(at).is_used) return false;
  if (tokens[at].is_any({"/", "%", "/=", "%="})) return !tokens[at + 1].is_number();
  if (tokens[at].is("&")) return !scanner::ends_value(tokens, at - 1);
  const scanner::Declaration* named = program.declaration_of(at);
  const bool recurs = named != nullptr && named->body < at && at < tokens[named->body].partner;
  return recurs || tokens[at].is_any({"for", "while", "goto", "[", "assert", "__trap", "__builtin_trap"});
}

/// Every name counts, in unused helpers too. The compiler decides whether one of the user's hides it.
void note_vocabulary(const Program& program, Expression& expression) {
  scanner::find_overloads(program, expression.overloads);
  std::set<Vocabulary>& groups = expression.vocabulary;
  for (int at = 0; at < program.tokens.size(); ++at) {
    const Token& token = program.tokens[at];
    const scanner::Word* word = token.is_name() ? scanner::find_word(token.text) : nullptr;
    if (word == nullptr) continue;
    groups.insert(word->group);
    if (scanner::has_complex_form(token.text)) groups.insert(Vocabulary::complex_math);
  }
  if (!expression.overloads.empty()) groups.insert(Vocabulary::overload);
  if (program.has_unread_text) groups.insert({Vocabulary::math, Vocabulary::narrow, Vocabulary::complex});
}

/// Adds what one reading shows, once the kinds are known.
void note_reading(Program& program, Expression& expression) {
  scanner::reject_block_level_code(program);
  scanner::find_effects(program);
  for (int at = 0; at < program.tokens.size(); ++at) {
    if (program.role(at).is_used) scanner::check_range(program.tokens[at]);
    expression.takes_any_values &= !may_be_upset(program, at);
    const auto operand = program.numbered('x', at);
    const bool scatters =
        operand && is_written(expression.kinds[*operand]) && !is_ordinary(expression.kinds[*operand]);
    if (scatters && !program.tokens[at + 1].is(".")) program.roles[at].has_effect = true;
  }
  note_vocabulary(program, expression);
  expression.is_copy &= skeleton_of(program) == "* x0 = * x1 " && !program.has_unread_text;
  expression.is_harmless &= is_plain_arithmetic(program);
  expression.is_repeatable &= std::ranges::none_of(program.roles, &scanner::Role::has_effect);
  expression.work = std::max(expression.work, scanner::estimate_work(program));
  if (expression.double_constant_note.empty())
    expression.double_constant_note = scanner::find_double_constant(program);
}

}  // namespace

std::shared_ptr<const Expression> scan_expression(std::string_view text, const KernelOptions& options) {
  check_kernel_options(options);
  scanner::Readings readings(clean_text(options.preamble, "preamble"), clean_text(text, "expression"));
  const auto is_empty = [](const Program& each) {
    return skeleton_of(each).empty() && !each.has_unread_text;
  };
  if (std::ranges::all_of(readings.programs, is_empty)) {
    fail(ErrorCode::invalid_argument, "the expression is empty; write a statement such as '*x0 = *x1'");
  }

  auto expression = std::make_shared<Expression>();
  expression->text = readings.expression->text().bytes;
  expression->preamble = readings.preamble->text().bytes;
  expression->kinds = options.kinds;
  expression->scalars = options.scalars;
  expression->fast_math = options.fast_math;
  expression->out_of_range = options.out_of_range;
  scanner::read_operands(readings, *expression);
  std::vector<OperandKind>& kinds = expression->kinds;

  scanner::find_lookups(readings, *expression);

  const bool has_raw = std::ranges::any_of(kinds, is_raw);
  expression->is_copy =
      kinds.size() == 2 && is_ordinary(kinds[0]) && kinds[1] == OperandKind::in && is_written(kinds[0]);
  expression->is_harmless = !has_raw && expression->preamble.empty();
  expression->is_repeatable = !has_raw;
  expression->takes_any_values = std::ranges::all_of(kinds, is_ordinary);
  for (Program& program : readings.programs) note_reading(program, *expression);
  scanner::find_passes(readings, *expression);
  // Only the last pass reports a coordinate that is out of range, so it must see every element that another
  // does.
  for (std::size_t pass = 0; pass + 1 < expression->passes.size(); ++pass) {
    for (std::size_t k = 0; k < kinds.size(); ++k) {
      expression->has_effects |= is_indexed(kinds[k]) && (expression->passes[pass].operands >> k & 1U) != 0;
    }
  }
  if (expression->is_copy) kinds[0] = OperandKind::out;
  if (std::ranges::none_of(kinds, is_written)) {
    fail(ErrorCode::invalid_argument, "the expression writes no operand; assign one, as in '*x0 = *x1'");
  }

  expression->draws = scanner::find_draws(readings);
  scanner::Widening widening = scanner::find_widening(readings, expression->marks);
  expression->text_branches = std::move(widening.expression);
  expression->preamble_branches = std::move(widening.preamble);
  return expression;
}

std::shared_ptr<const Expression> with_operand_count(std::shared_ptr<const Expression> expression,
                                                     std::size_t count) {
  if (count <= expression->kinds.size() || count > expression->most_operands) return expression;
  auto longer = std::make_shared<Expression>(*expression);
  longer->kinds.resize(count, OperandKind::in);
  longer->is_copy = false;
  return longer;
}

}  // namespace scalarjit
