#include "core/expression.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <optional>
#include <utility>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/scanner/branches.hpp"
#include "core/scanner/inference.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit {
namespace {

using scanner::Program;
using scanner::Token;
using scanner::Tokens;

std::string clean_text(std::string_view text, std::string_view origin) {
  if (text.size() > max_text_bytes) {
    fail(ErrorCode::limit, "the {} has {} bytes, past the limit of 64 KiB", origin, text.size());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string clean;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!text.substr(at).starts_with("\r\n")) clean += text[at] == '\r' ? '\n' : text[at];
  }
  return clean;
}

void check_kernel_options(const KernelOptions& options) {
  if (options.scalars.size() > max_scalars) {
    fail(ErrorCode::limit, "{} scalars are past the limit of {}", options.scalars.size(), max_scalars);
  }
  if (options.kinds.size() > max_operands) {
    fail(ErrorCode::limit, "{} operands are past the limit of {}", options.kinds.size(), max_operands);
  }
  for (const DType dtype : options.scalars) (void)size_of(dtype);
  for (const OperandKind kind : options.kinds) {
    if (kind > OperandKind::raw_out) {
      fail(ErrorCode::invalid_argument, "{} is not the number of an operand kind", static_cast<int>(kind));
    }
  }
}

/// The k of a name such as `xk`.
std::optional<unsigned> number_after(char letter, std::string_view name) {
  if (name.size() < 2 || name[0] != letter || (name[1] == '0' && name.size() > 2)) return {};
  unsigned number = 0;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
  if (error != std::errc{} || end != name.data() + name.size()) return {};
  return number;
}

bool is_provided(std::string_view name) {
  return name == "i" || number_after('x', name) || number_after('s', name) || number_after('i', name);
}

/// The positions in the expression of the operands, scalars and indices that no name of the user's hides.
std::vector<int> find_mentions(const Program& program) {
  // A preamble may well define a Bessel function i0, or a constant s1.
  std::map<std::string_view, int> hidden_until;
  const Tokens& tokens = program.expression.tokens;
  for (int at = 0; at < program.preamble.tokens.size(); ++at) {
    const Token& token = program.preamble.tokens[at];
    const bool is_global = program.preamble.declares[at] && token.parent == scanner::nowhere;
    if (is_global && !token.is("i") && token.text[0] != 'x') hidden_until[token.text] = tokens.size();
  }

  std::vector<int> mentions;
  for (int at = 0; at < tokens.size(); ++at) {
    if (!is_provided(tokens[at].text) || tokens[at - 1].is_any({".", "->", "::"})) continue;
    int& end = hidden_until.try_emplace(tokens[at].text, scanner::nowhere).first->second;
    if (program.expression.declares[at]) end = std::max(end, scanner::scope_end(tokens, at));
    if (at > end) mentions.push_back(at);
  }
  return mentions;
}

/// The operands, scalars and indices that the bodies of macros name.
std::vector<Token> find_macro_mentions(const Program& program) {
  std::vector<Token> mentions;
  for (const scanner::Unit* unit : {&program.preamble, &program.expression}) {
    for (const std::vector<Token>& line : unit->tokens.directives()) {
      if (line.size() < 3 || !line[0].is("define")) continue;
      const bool has_parameters = line[2].is("(") && line[2].offset == line[1].offset + line[1].text.size();
      const auto body = has_parameters ? std::ranges::find(line, ")", &Token::text) : line.begin() + 2;
      for (auto token = body; token != line.end(); ++token) {
        const bool is_parameter = std::ranges::find(line.begin(), body, token->text, &Token::text) != body;
        if (is_provided(token->text) && !is_parameter) mentions.push_back(*token);
      }
    }
  }
  return mentions;
}

/// Records an index, or makes room for an operand and returns its number.
std::optional<unsigned> note_mention(const Token& token, Expression& expression) {
  if (token.is("i")) expression.uses_flat_index = true;
  if (const auto axis = number_after('i', token.text); axis && *axis < max_rank) {
    expression.coordinates |= std::uint32_t{1} << *axis;
  }
  const auto operand = number_after('x', token.text);
  if (operand && *operand >= max_operands) {
    fail(ErrorCode::limit, "{} is past the limit of {} operands, x0 to x{}", token.text, max_operands,
         max_operands - 1);
  }
  if (operand && *operand >= expression.kinds.size()) expression.kinds.resize(*operand + 1);
  return operand;
}

void read_mentions(const Program& program, Expression& expression) {
  const Tokens& tokens = program.expression.tokens;
  std::vector<std::vector<int>> mentions(max_operands);
  for (const int at : find_mentions(program)) {
    if (const auto scalar = number_after('s', tokens[at].text);
        scalar && *scalar >= expression.scalars.size()) {
      tokens.reject(tokens[at].offset, fmt::format("{} has no type: the kernel declares {} scalar type(s)",
                                                   tokens[at].text, expression.scalars.size()));
    }
    const auto operand = note_mention(tokens[at], expression);
    if (!operand || is_raw(expression.kinds[*operand])) continue;
    scanner::reject_neighbours(tokens, at);
    mentions[*operand].push_back(at);
  }
  for (const Token& token : find_macro_mentions(program)) {
    const auto operand = note_mention(token, expression);
    if (operand && expression.kinds[*operand] == OperandKind::automatic) {
      expression.kinds[*operand] = OperandKind::inout;
    }
  }

  for (std::size_t operand = 0; operand < expression.kinds.size(); ++operand) {
    OperandKind& kind = expression.kinds[operand];
    if (kind == OperandKind::out && mentions[operand].empty() && program.macros.empty()) {
      fail(ErrorCode::invalid_argument, "x{0} is stated as out, but the expression never assigns *x{0}",
           operand);
    }
    if (kind == OperandKind::automatic) kind = scanner::infer_kind(program, std::move(mentions[operand]));
  }
}

void note_type_names(const Tokens& tokens, Expression& expression) {
  const auto note = [&](const Token& token) {
    const auto has = [&](std::string_view part) { return token.text.find(part) != std::string_view::npos; };
    if (!token.is_name()) return;
    expression.names_narrow_float |= has("half") || has("bfloat16") || has("float8");
    expression.names_complex |= has("complex") || token.is_any({"real", "imag", "conj", "arg"});
  };
  for (int at = 0; at < tokens.size(); ++at) note(tokens[at]);
  for (const std::vector<Token>& directive : tokens.directives()) std::ranges::for_each(directive, note);
}

/// Whether the text has only operands, scalars, indices, numbers and operators that no value can upset. `&`
/// is left out because it may take an address.
bool is_plain_arithmetic(const Tokens& tokens) {
  for (int at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    const bool is_number =
        token.kind == Token::Kind::literal && token.text.find('"') == std::string_view::npos;
    const bool is_operator =
        token.is_any({";", "(", ")",  "=",  "+=", "-=", "*=", "+",  "-",  "*", "?", ":",
                      "<", ">", "<=", ">=", "==", "!=", "!",  "&&", "||", "|", "^", "~"});
    if (!is_number && !is_operator && !is_provided(token.text)) return false;
  }
  return tokens.directives().empty();
}

/// The tokens between the leading and the trailing semicolons, with a space after each.
std::string skeleton_of(const Tokens& tokens) {
  std::string skeleton;
  for (int at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is(";") || (!skeleton.empty() && !tokens[at + 1].is_any({";", ""}))) {
      skeleton.append(tokens[at].text).append(" ");
    }
  }
  return skeleton;
}

}  // namespace

std::shared_ptr<const Expression> scan_expression(std::string_view text, const KernelOptions& options) {
  check_kernel_options(options);
  auto expression = std::make_shared<Expression>();
  expression->text = clean_text(text, "expression");
  expression->preamble = clean_text(options.preamble, "preamble");
  expression->kinds = options.kinds;
  expression->scalars = options.scalars;
  expression->fast_math = options.fast_math;

  const Program program(expression->preamble, expression->text);
  const std::string skeleton = skeleton_of(program.expression.tokens);
  if (skeleton.empty()) {
    fail(ErrorCode::invalid_argument, "the expression is empty; write a statement such as '*x0 = *x1'");
  }
  read_mentions(program, *expression);
  std::vector<OperandKind>& kinds = expression->kinds;
  if (std::ranges::none_of(kinds, is_written)) {
    fail(ErrorCode::invalid_argument, "the expression writes no operand; assign one, as in '*x0 = *x1'");
  }

  expression->is_copy =
      skeleton == "* x0 = * x1 " && kinds.size() == 2 && !is_raw(kinds[0]) && kinds[1] == OperandKind::in;
  if (expression->is_copy) kinds[0] = OperandKind::out;
  expression->is_harmless = expression->preamble.empty() && std::ranges::none_of(kinds, is_raw) &&
                            is_plain_arithmetic(program.expression.tokens);
  expression->is_repeatable = std::ranges::none_of(kinds, is_raw);
  note_type_names(program.preamble.tokens, *expression);
  note_type_names(program.expression.tokens, *expression);
  expression->text_branches = scanner::find_branches(program, program.expression);
  expression->preamble_branches = scanner::find_branches(program, program.preamble);
  return expression;
}

}  // namespace scalarjit
