#include "lex/conditions.hpp"

#include <limits>

#include "core/limits.hpp"
#include "lex/literals.hpp"

namespace scalarjit::lex {
namespace {

using Constant = std::optional<std::int64_t>;

Constant combine_numbers(const Token& operation, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  const auto unless = [&](bool overflows) { return overflows ? Constant() : result; };
  if (operation.is("+")) return unless(__builtin_add_overflow(a, b, &result));
  if (operation.is("-")) return unless(__builtin_sub_overflow(a, b, &result));
  if (operation.is("*")) return unless(__builtin_mul_overflow(a, b, &result));
  if (operation.is_any({"/", "%"})) return b <= 0 ? Constant() : operation.is("/") ? a / b : a % b;
  if (operation.is_any({"<<", ">>"}) && (b < 0 || b > 62)) return {};
  if (operation.is("<<")) return unless(__builtin_mul_overflow(a, std::int64_t{1} << b, &result));
  if (operation.is(">>")) return a >> b;
  if (operation.is_any({"&", "|", "^"})) return operation.is("&") ? a & b : operation.is("|") ? a | b : a ^ b;
  return a < b   ? operation.is_any({"<", "<=", "!="})
         : a > b ? operation.is_any({">", ">=", "!="})
                 : operation.is_any({"<=", ">=", "=="});
}

Constant combine_constants(const Token& operation, Constant a, Constant b) {
  if (operation.is_any({"&&", "||"})) {
    const bool deciding = operation.is("||");
    if ((a && (*a != 0) == deciding) || (b && (*b != 0) == deciding)) return deciding;
    return a && b ? Constant(!deciding) : Constant();
  }
  return a && b ? combine_numbers(operation, *a, *b) : Constant();
}

class ConstantReader {
 public:
  explicit ConstantReader(std::span<const Token> tokens) : rest_(tokens) {}

  Constant read() {
    const Constant value = conditional(0);
    return rest_.empty() && !is_broken_ && !(has_unsigned_ && has_negative_) ? value : Constant();
  }

 private:
  bool take(std::string_view wanted) {
    const bool is_next = !rest_.empty() && rest_[0].is(wanted);
    if (is_next) rest_ = rest_.subspan(1);
    return is_next;
  }

  Constant seen(Constant value) {
    has_negative_ |= value.value_or(0) < 0;
    return value;
  }

  Constant conditional(int depth) {
    const Constant condition = binary(1, depth);
    if (is_broken_ || !take("?")) return condition;
    const Constant first = conditional(depth + 1);
    is_broken_ |= !take(":");
    const Constant second = conditional(depth + 1);
    return !condition ? Constant() : *condition != 0 ? first : second;
  }

  Constant binary(int lowest, int depth) {
    Constant value = seen(unary(depth));
    while (!is_broken_ && !rest_.empty() && precedence_of(rest_[0]) >= lowest) {
      const Token& operation = rest_[0];
      rest_ = rest_.subspan(1);
      value = seen(combine_constants(operation, value, binary(precedence_of(operation) + 1, depth + 1)));
    }
    return value;
  }

  Constant unary(int depth) {
    is_broken_ |= rest_.empty() || depth > max_bracket_depth;
    if (is_broken_) return {};
    const Token& token = rest_[0];
    rest_ = rest_.subspan(1);
    if (token.is("(")) {
      const Constant value = conditional(depth + 1);
      is_broken_ |= !take(")");
      return value;
    }
    if (token.is_any({"+", "-", "!", "~"})) {
      const Constant value = seen(unary(depth + 1));
      if (!value) return {};
      return token.is("!") ? *value == 0 : token.is("~") ? ~*value : combine_numbers(token, 0, *value);
    }
    if (token.is_any({"true", "false"})) return token.is("true");
    is_broken_ |= token.kind == Token::Kind::symbol;
    const std::optional<std::uint64_t> value = integer_value(token);
    if (!value || *value > std::numeric_limits<std::int64_t>::max()) return {};
    has_unsigned_ |= token.text.find_first_of("uU") != std::string_view::npos;
    return *value;
  }

  std::span<const Token> rest_;
  bool is_broken_ = false;
  bool has_unsigned_ = false;
  bool has_negative_ = false;
};

}  // namespace

std::optional<std::int64_t> constant_value(std::span<const Token> tokens) {
  return ConstantReader(tokens).read();
}

}  // namespace scalarjit::lex
