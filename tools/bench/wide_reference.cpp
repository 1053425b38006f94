#include "bench/wide_reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/dtype.hpp"
#include "lex/statements.hpp"
#include "plan/chain.hpp"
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
__device__ auto reference_result(Wide result, Real size, double of_size, double of_result, double of_one, int way) {
  if constexpr (reference_is_exact<Wide>) {
    return result;
  } else {
    const double move = reference_error(sizeof(Real) == 4, abs(result), size, of_size, of_result, of_one, way);
    if constexpr (sizeof(Wide) == sizeof(double)) return Real(result + move);
    else return Real(real(result) + move) + reference_imaginary(result, Real(imag(result) + move));
  }
}
)";

// A text that takes several kernels must stay in the subset, so it calls this without the templates.
constexpr std::string_view error_text = R"(
__device__ double reference_error(bool is_float, double result, double size, double of_size, double of_result, double of_one, int way) {
  const double error = (is_float ? 0x1p-24 : 0x1p-53) * (of_size * size + of_result * result + of_one);
  return isfinite(error) ? way * error : 0;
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
  explicit Widener(const Case& item) : call_(call_of(item)) {
    // Before any rewrite, the IR has the reductions that were written.
    const fusion::Application text = application_of(call_);
    const ir::Program& program = text.program;
    const lex::Tokens& tokens = program.source->tokens;
    for (int at = program.source->expression.first; at < tokens.size(); ++at) {
      const auto is_named = [&](const ir::Instruction& each) {
        return is_collective(each.op) && each.name == tokens[at].text;
      };
      // Of two that are the same, the IR has only the first.
      auto own = std::ranges::find_if(program.code, [&](const ir::Instruction& each) {
        return is_named(each) && each.where.offset == tokens[at].location().offset;
      });
      if (own == program.code.end()) own = std::ranges::find_if(program.code, is_named);
      if (own == program.code.end() || tokens[at].is_from_macro) continue;
      const auto error =
          error_of(own->name, static_cast<double>(group_size(axes_of(*own, text.axes), call_.extents)));
      if (!error || (call_.is_split && is_integer(own->type.value_or(DType::f32)))) continue;
      const int open = tokens[at + 1].is("<") ? lex::skip_angle_brackets(tokens, at + 1) : at + 1;
      const int options = tokens.items(tokens.inside(open)).front().end;
      reductions_.push_back(
          {&tokens[at], &tokens[open], &tokens[options], &tokens[tokens[open].partner], *error,
           call_.is_split && !is_complex(own->type.value_or(DType::c64)) ? own->type : std::nullopt});
    }
  }

  [[nodiscard]] std::size_t count() const { return reductions_.size(); }
  [[nodiscard]] const Expression& expression() const { return *call_.expression; }

  /// The text's bytes from `begin` to `end`.
  [[nodiscard]] std::string widened(std::size_t begin, std::size_t end) const {  // NOLINT(misc-no-recursion)
    constexpr std::string_view by_templates =
        "reference_result({name}(reference_wide({term}){options}), "
        "{sizes}{type}(reference_size({term}){options}), {error}, {way})";
    constexpr std::string_view in_subset =
        "{real}({name}(double({term}){options}) + reference_error({is_float}, "
        "fabs({name}(double({term}){options})), "
        "{sizes}(fabs(double({term})){options}), {error}, {way}))";
    const std::string_view whole = expression().text;
    const std::string move =
        expression().program.is_named ? std::string(move_name) : fmt::format("*x{}", call_.operands.size());
    std::string text;
    for (std::size_t k = 0; k < reductions_.size(); ++k) {
      const auto& [name, open, options, close, error, real] = reductions_[k];
      if (name->offset < begin || name->offset >= end) continue;
      text += whole.substr(begin, name->offset - begin);
      text += fmt::format(fmt::runtime(real ? in_subset : by_templates), fmt::arg("name", name->text),
                          fmt::arg("type", whole.substr(name->end, open->offset - name->end)),
                          fmt::arg("term", widened(open->end, options->offset)),
                          fmt::arg("options", whole.substr(options->offset, close->offset - options->offset)),
                          fmt::arg("sizes", name->text.starts_with("scan") ? "scan_sum" : "reduce_mean"),
                          fmt::arg("error", fmt::format("{}, {}, {}", error[0], error[1], error[2])),
                          fmt::arg("way", fmt::format("{0} == 0 ? 0 : int(({0} - 1) >> {1} & 1) * 2 - 1",
                                                      move, k % most_independent_results)),
                          fmt::arg("real", cpp_name_of(real.value_or(DType::f64))),
                          fmt::arg("is_float", real == DType::f32));
      begin = close->end;
    }
    return text.append(whole.substr(begin, end - begin));
  }

 private:
  struct Written {
    const lex::Token* name;
    const lex::Token* open;
    const lex::Token* options;  ///< What follows its term.
    const lex::Token* close;
    std::array<double, 3> error;
    std::optional<DType> real;  ///< Its type, if it is to stay in the subset.
  };

  Call call_;
  std::vector<Written> reductions_;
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
  reference.options.preamble =
      fmt::format("{}{}{}\n{}", error_text, complex_text, widening_text, expression.preamble);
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
