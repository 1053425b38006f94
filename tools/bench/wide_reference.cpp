#include "bench/wide_reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "lex/statements.hpp"
#include "plan/groups.hpp"

namespace scalarjit {
namespace {

/// Each more doubles the runs. Later results share their bits.
constexpr std::size_t most_independent_results = 4;

/// Among named operands, the added one that says which way each result is moved.
constexpr std::string_view move_name = "reference_move";

// Sums and products of integers are exact, and pass through all of this as they are.
constexpr std::string_view widening_text = R"(
template <class T>
constexpr bool reference_is_exact = sj::detail::reducers::Arithmetic<T>::is_integer;

template <class T>
__device__ auto reference_wide(T value) {
  if constexpr (reference_is_exact<T>) return value;
  else return value * 1.0;
}

template <class T>
__device__ auto reference_size(T value) {
  if constexpr (reference_is_exact<T>) return fabs(double(value));
  else return abs(+value);
}

template <class Wide, class Real>
__device__ auto reference_result(Wide result, Real mean_size, double of_size, double of_result, double of_one, int way) {
  if constexpr (reference_is_exact<Wide>) {
    return result;
  } else {
    const double unit = sizeof(Real) == 4 ? 0x1p-24 : 0x1p-53;
    const double error = unit * (of_size * mean_size + of_result * abs(result) + of_one);
    const double move = isfinite(error) ? way * error : 0;
    if constexpr (sizeof(Wide) == sizeof(double)) return Real(result + move);
    else return Real(real(result) + move) + reference_imaginary(result, Real(imag(result) + move));
  }
}
)";

constexpr std::string_view complex_text = R"(
template <class Wide, class Real>
__device__ complex<Real> reference_imaginary(Wide, Real part) { return {0, part}; }
)";

/// What a result may be off by, in units of its last place: for the values' size, for itself, and for 1. That
/// size is a mean for a reduction, and for a scan the sum so far.
std::optional<std::array<double, 3>> error_of(std::string_view name, double count) {
  const double depth = std::log2(std::max(count, 1.0)) + 4;
  if (name == "reduce_sum") return {{depth * count, 0, 0}};
  if (name == "reduce_mean") return {{depth, 0, 0}};
  if (name == "reduce_prod") return {{0, 2 * count, 0}};
  if (name == "reduce_var") return {{0, 4 * depth, 0}};
  if (name == "reduce_logsumexp") return {{0, 2, 2 * depth}};
  // A scan also adds some terms, and some totals, one after another.
  const double scan_depth = depth + std::min(count, 64.0);
  if (name == "scan_sum") return {{scan_depth, 0, 0}};
  if (name == "scan_prod") return {{0, 2 * count, 0}};
  if (name == "scan_logsumexp") return {{0, 2, 2 * scan_depth}};
  return {};
}

/// Rewrites the reductions and scans that round.
class Widener {
 public:
  explicit Widener(const Case& item)
      : call_(call_of(item)), count_(static_cast<double>(group_size(call_.reduced_axes, call_.extents))) {
    // Before any rewrite, the IR has the reductions that were written.
    const ir::Program& program = call_.expression->untyped->program;
    const lex::Tokens& tokens = program.source->tokens;
    for (int at = program.source->expression.first; at < tokens.size(); ++at) {
      const auto is_own = [&](const ir::Instruction& each) {
        return is_collective(each.op) && each.name == tokens[at].text;
      };
      if (!error_of(tokens[at].text, count_) || tokens[at].is_from_macro ||
          std::ranges::none_of(program.code, is_own))
        continue;
      const int open = tokens[at + 1].is("<") ? lex::skip_angle_brackets(tokens, at + 1) : at + 1;
      const int options = tokens.items(tokens.inside(open)).front().end;
      reductions_.push_back({&tokens[at], &tokens[open], &tokens[options], &tokens[tokens[open].partner]});
    }
  }

  [[nodiscard]] std::size_t count() const { return reductions_.size(); }
  [[nodiscard]] const Expression& expression() const { return *call_.expression; }

  /// The text's bytes from `begin` to `end`.
  [[nodiscard]] std::string widened(std::size_t begin, std::size_t end) const {  // NOLINT(misc-no-recursion)
    std::string text;
    for (std::size_t k = 0; k < reductions_.size(); ++k) {
      const auto& [name, open, options, close] = reductions_[k];
      const std::size_t start = name->offset;
      if (start < begin || start >= end) continue;
      const std::string argument = widened(open->end, options->offset);
      const std::string_view type = expression().text.substr(name->end, open->offset - name->end);
      const auto [of_size, of_result, of_one] = *error_of(name->text, count_);  // NOLINT(*-optional-access)
      text += expression().text.substr(begin, start - begin);
      text += fmt::format(
          "reference_result({0}(reference_wide({1}){8}), {9}{2}(reference_size({1}){8}), {3}, {4}, "
          "{5}, {6} == 0 ? 0 : int(({6} - 1) >> {7} & 1) * 2 - 1)",
          name->text, argument, type, of_size, of_result, of_one,
          expression().program.is_named ? std::string(move_name) : fmt::format("*x{}", call_.operands.size()),
          k % most_independent_results,
          expression().text.substr(options->offset, close->offset - options->offset),
          name->text.starts_with("scan") ? "scan_sum" : "reduce_mean");
      begin = close->end;
    }
    return text.append(expression().text.substr(begin, end - begin));
  }

 private:
  Call call_;
  double count_;
  /// For each, its name, its opening bracket, what follows its term, and its closing bracket.
  std::vector<std::array<const lex::Token*, 4>> reductions_;
};

}  // namespace

Case wide_reference_case(const Case& item) {
  const Widener widener(item);
  const Expression& expression = widener.expression();
  Case reference = item;
  reference.name += " (reference)";
  reference.direct = false;
  reference.prepare = {.alignment = useful_alignment};
  reference.expression = widener.widened(0, expression.text.size());
  reference.options.preamble = fmt::format("{}{}\n{}", complex_text, widening_text, expression.preamble);
  reference.options.tuning = {.tile = {1}};
  reference.options.batch_invariant = false;
  reference.options.kinds = expression.kinds;
  reference.options.kinds.push_back(OperandKind::in);
  if (expression.program.is_named) reference.options.operand_names.emplace_back(move_name);
  reference.operands.push_back({DType::u64, StridedShape()});
  return reference;
}

std::uint64_t count_of_moves(const Case& item) {
  const std::size_t count = std::min(Widener(item).count(), most_independent_results);
  return count == 0 ? 1 : 1 + (std::uint64_t{1} << count);
}

}  // namespace scalarjit
