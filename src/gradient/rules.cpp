#include "gradient/rules.hpp"

#include <fmt/format.h>

#include <span>

// At ties and kinks, each rule gives what PyTorch's operation of the same meaning gives.

namespace scalarjit::gradient {
namespace {

struct RuleRow {
  std::string_view names;  ///< With a space after each but the last. `exp` also stands for `expf`.
  Formulas formulas{};
};

// clang-format off
constexpr RuleRow real_rules[] = {
    {"same convert real conj proj", {"g"}},
    {"negate", {"-g"}},
    {"+ __fadd_rn", {"g", "g"}},
    {"- __fsub_rn", {"g", "-g"}},
    {"* __fmul_rn", {"g * b", "g * a"}},
    {"/ __fdiv_rn __fdividef", {"g / b", "-g * y / b"}},
    {"fma __fmaf_rn", {"g * b", "g * a", "g"}},
    {"__frcp_rn", {"-g * y * y"}},
    {"norm square", {"2 * g * a"}},

    {"floor ceil trunc rint nearbyint round sign floor_div imag arg"},
    {"fmod remainder floor_mod wrap", {"g", "-g * rint((a - y) / b)"}},
    {"abs fabs", {"g * sign(a)"}},
    {"copysign", {"g * sign(a) * copysign(T(1), b)"}},
    {"fdim", {"a >= b ? g : 0", "a >= b ? -g : 0"}},
    {"maximum", {"a == b ? g / 2 : a < b ? 0 : g", "a == b ? g / 2 : a > b ? 0 : g"}},
    {"minimum", {"a == b ? g / 2 : a > b ? 0 : g", "a == b ? g / 2 : a < b ? 0 : g"}},
    {"max min", {"a == b ? g / 2 : a == y ? g : 0", "a == b ? g / 2 : b == y ? g : 0"}},
    {"fmax", {"a >= b || isnan(b) ? g : 0", "a >= b || isnan(b) ? 0 : g"}},
    {"fmin", {"a <= b || isnan(b) ? g : 0", "a <= b || isnan(b) ? 0 : g"}},
    {"clamp", {"a >= b && a <= c ? g : 0", "a < b && b < c ? g : 0", "a > c || c < b ? g : 0"}},
    {"__saturatef", {"a >= 0 && a <= 1 ? g : 0"}},
    {"saturate round_up round_stochastic", {"fabs(a) <= b ? g : 0"}},  // Their `b` is the largest value of the type.

    {"sqrt __fsqrt_rn", {"g / (2 * y)"}},
    {"rsqrt __frsqrt_rn", {"-0.5f * g * y * y * y"}},
    {"cbrt", {"g / (3 * y * y)"}},
    {"hypot", {"g * a / y", "g * b / y"}},
    {"pow __powf", {"b == 0 ? 0 : g * b * pow(a, b - 1)", "a == 0 && b >= 0 ? 0 : g * y * log(a)"}},
    {"exp __expf", {"g * y"}},
    {"exp2", {"g * y * T(M_LN2)"}},
    {"exp10 __exp10f", {"g * y * T(M_LN10)"}},
    {"expm1", {"g * (y + 1)"}},
    {"log __logf", {"g / a"}},
    {"log2 __log2f", {"g / (a * T(M_LN2))"}},
    {"log10 __log10f", {"g / (a * T(M_LN10))"}},
    {"log1p", {"g / (1 + a)"}},
    {"sigmoid", {"g * y * (1 - y)"}},
    {"softplus", {"g * sigmoid(a)"}},

    {"sin __sinf", {"g * cos(a)"}},
    {"cos __cosf", {"-g * sin(a)"}},
    {"tan __tanf", {"g * (1 + y * y)"}},
    {"sinpi", {"g * T(M_PI) * cospi(a)"}},
    {"cospi", {"-g * T(M_PI) * sinpi(a)"}},
    {"asin", {"g / sqrt(1 - a * a)"}},
    {"acos", {"-g / sqrt(1 - a * a)"}},
    {"atan", {"g / (1 + a * a)"}},
    {"atan2", {"a == 0 && b == 0 ? 0 : g * b / (a * a + b * b)", "a == 0 && b == 0 ? 0 : -g * a / (a * a + b * b)"}},
    {"sinh", {"g * cosh(a)"}},
    {"cosh", {"g * sinh(a)"}},
    {"tanh", {"g * (1 - y * y)"}},
    {"asinh", {"g / sqrt(a * a + 1)"}},
    {"acosh", {"g / (sqrt(a - 1) * sqrt(a + 1))"}},
    {"atanh", {"g / (1 - a * a)"}},

    {"erf", {"g * T(M_2_SQRTPI) * exp(-a * a)"}},
    {"erfc", {"-g * T(M_2_SQRTPI) * exp(-a * a)"}},
    {"erfinv", {"g * exp(y * y) * T(1 / M_2_SQRTPI)"}},
    {"normcdf", {"g * T(M_2_SQRTPI * M_SQRT1_2 / 2) * exp(-0.5f * a * a)"}},
    {"lgamma", {"g * digamma(a)"}},
    {"tgamma", {"g * y * digamma(a)"}},

    {"reduce_sum", {"g"}},
    {"reduce_mean", {"g / b"}},
    {"reduce_var", {"2 * g / b * (a - reduce_mean(a))"}},
    {"reduce_logsumexp", {"g * exp(a - y)"}},
    {"reduce_max reduce_min", {"T(a == y) * (g / reduce_sum(T(a == y)))"}},
    {"reduce_prod", {"g * product_of_others(a, reduce_prod(a == 0 ? T(1) : a), reduce_sum(int(a == 0)), reduce_sum(a == 0 ? a : T(0)))"}},
};

constexpr RuleRow complex_rules[] = {
    {"real", {"g"}},
    {"imag", {"g * T(0, 1)"}},
    {"conj", {"conj(g)"}},
    {"complex", {"g", "imag(g)"}},
    {"norm", {"2 * g * a"}},
    {"abs", {"a == 0 ? T(0) : g * a / y"}},
    {"arg", {"a == 0 ? T(0) : g * T(0, 1) * a / norm(a)"}},
    {"polar", {"conj(g) * exp(b * T(0, 1))", "conj(g) * y * T(0, 1)"}},
    {"pow", {"b == 0 ? T(0) : g * conj(b * pow(a, b - 1))", "a == 0 ? T(0) : g * conj(y * log(a))"}},
};
// clang-format on

constexpr std::string_view rule_helpers = R"(
// The asymptotic series, ten steps further out, and mirrored for the left half.
T digamma(T x) {
  T sum = 0;
  if (x < 0.5f) {
    sum = -T(M_PI) * cospi(x) / sinpi(x);
    x = 1 - x;
  }
  for (int k = 0; k < 10; ++k) sum -= 1 / (x + k);
  const T far = x + 10, s = 1 / (far * far);
  const T tail = T(1. / 252) - s * (T(1. / 240) - s * (T(1. / 132) - s * T(691. / 32760)));
  return sum + log(far) - 1 / (2 * far) - s * (T(1. / 12) - s * (T(1. / 120) - s * tail));
}

// The sum of the zeros is 0, but has the derivative that a second gradient needs.
T product_of_others(T own, T product_of_nonzeros, int64_t zeros, T sum_of_zeros) {
  if (own == 0) return zeros == 1 ? product_of_nonzeros : zeros == 2 ? product_of_nonzeros * (sum_of_zeros - own) : T(0);
  return zeros == 0 ? product_of_nonzeros / own : zeros == 1 ? product_of_nonzeros / own * sum_of_zeros : T(0);
}
)";

std::string_view rule_name_of(const ir::Instruction& instruction) {
  if (instruction.is(ir::Op::binary, "*") && instruction.inputs[0] == instruction.inputs[1]) return "square";
  switch (instruction.op) {
    case ir::Op::unary: return instruction.name == "-" ? "negate" : "same";
    case ir::Op::cast: return "same";
    case ir::Op::construct: return "complex";
    default: return instruction.name;
  }
}

const Formulas* find_row(std::span<const RuleRow> rows, std::string_view name) {
  const std::string word = fmt::format(" {} ", name);
  for (const RuleRow& row : rows) {
    if (fmt::format(" {} ", row.names).find(word) != std::string::npos) return &row.formulas;
  }
  return name.ends_with('f') ? find_row(rows, name.substr(0, name.size() - 1)) : nullptr;
}

}  // namespace

const Formulas* find_rule(const ir::Instruction& instruction) {
  return find_row(real_rules, rule_name_of(instruction));
}

const Formulas* find_complex_rule(const ir::Instruction& instruction) {
  return find_row(complex_rules, rule_name_of(instruction));
}

std::string_view helpers_of_rules() { return rule_helpers; }

}  // namespace scalarjit::gradient
