#include <fmt/format.h>
#include <gmock/gmock.h>

#include "compile/nvrtc.hpp"
#include "core/dtype.hpp"
#include "ir/dump.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/expect_error.hpp"
#include "support/typed.hpp"

namespace scalarjit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string ir_of(std::string_view text, const KernelOptions& options = {}, DType dtype = DType::f32) {
  return ir::dump(typed(text, options, dtype)->program);
}

TEST(Ir, PrintsAnInstructionALine) {
  EXPECT_EQ(ir_of("float s = 0; for (int k = 0; k < 3; ++k) if (*x1 > k) s += 1; *x0 = s", {}, DType::f16),
            R"(out x0: f16
in x1: f16
%0: f32 = cast 0
%1 = loop %5
  %2: f32 = carry %0 %9
  %3: i32 = carry 0 %10
  %4: bool = binary < %3 3
  %5 = test %4
  %6: bool = binary > x1 %3
  %7 = branch %6
    %8: f32 = binary + %2 1
  %9: f32 = join %7 %8 %2
  %10: i32 = binary + %3 1
%11: f32 = after %1 %2
%12: f16 = cast %11
%13 = output x0 %12
)");
}

TEST(Ir, IsTheSameHoweverTheTextIsSpelt) {
  const std::string plain = ir_of("*x0 = *x1 * 6 + *x1 * 6");
  EXPECT_EQ(ir_of("auto t = *x1; t *= 2 * 3; float unused = exp(t); *x0 = t + t"), plain);
  EXPECT_EQ(ir_of("*x0 = twice(SCALED(*x1))",
                  {.preamble = "constexpr int n = 6;\n#define SCALED(v) (v * n)\ntemplate <class T> T "
                               "twice(T v) { return v + v; }"}),
            plain);
  EXPECT_NE(ir_of("*x0 = *x1 * 6 - *x1 * 6"), plain);
}

TEST(Ir, TheCheckerFindsAValueThatIsOutOfReach) {
  ir::Program program = typed("*x0 = *x1 > 0 ? *x1 + 1 : 2; *x2 = -*x1")->program;
  const auto position_of = [&](std::string_view name) {
    return static_cast<ir::Id>(std::ranges::find(program.code, name, &ir::Instruction::name) -
                               program.code.begin());
  };
  program.code[position_of("-")].inputs = {position_of("+")};
  EXPECT_THAT(ir::find_flaw(program), HasSubstr("may not have been worked out"));
  program.code[position_of("-")].inputs = {};
  EXPECT_THAT(ir::find_flaw(program), HasSubstr("wrong number of inputs"));
}

TEST(Ir, HasTheTypesThatTheCompilerFinds) {
  const std::vector<DType> dtypes = {DType::f64, DType::boolean, DType::i8,  DType::u16,
                                     DType::i32, DType::u32,     DType::i64, DType::u64,
                                     DType::f16, DType::f32,     DType::f64};
  std::string text = "*x0 = 0;";
  for (std::size_t a = 1; a < dtypes.size(); ++a) {
    for (const char* one : {"-{}", "!{}", "abs({})", "sqrt({})", "sign({})", "sigmoid({})", "softplus({})",
                            "isnan({})", "signbit({})", "lround({})", "expf({})", "fabs({})"})
      text += fmt::format("*x0 += {};", fmt::format(fmt::runtime(one), fmt::format("*x{}", a)));
    for (std::size_t b = a % 2 + 1; b < dtypes.size(); b += 2) {
      for (const char* two :
           {"{} + {}", "({} < {})", "(i ? {} : {})", "min({}, {})", "maximum({}, {})", "clamp({}, 0, {})",
            "floor_div({}, {})", "wrap({}, {})", "reflect({}, {})", "fmin({}, {})", "copysign({}, {})"})
        text += fmt::format("*x0 += {};",
                            fmt::format(fmt::runtime(two), fmt::format("*x{}", a), fmt::format("*x{}", b)));
    }
  }
  text +=
      "*x0 += (*x2 << *x6) + ipow(*x5, 2) + __popc(*x5) + UINT_MAX + LONG_MIN + M_PI + 0x80000000 + "
      "2147483648 + 1ul + uniform(1, i) + highest<half>();";
  const KernelOptions plain{.tuning = {.tile = {1}}};
  EXPECT_FALSE(read_expression(text)->program.opaque_text);
  const KernelSource source = source_asserting_types(text, plain, dtypes, {8});
  EXPECT_THAT(source.text, HasSubstr("the IR has another type"));
  EXPECT_NO_THROW(compile(nvrtc_recipe(source, {90})));

  EXPECT_NO_THROW(compile(nvrtc_recipe(
      source_asserting_types("*x0 = *x1 * *x2 + abs(*x1) + exp(*x1) + x1->imag() + conj(*x1) + polar(*x2, 1) "
                             "+ pow(*x1, 2) + x3->low() + x4->high() + (*x1 == 1)",
                             plain, {DType::c128, DType::c64, DType::f16, DType::i4x2, DType::f4e2m1x2}, {8}),
      {90})));
  // A later pass asserts nothing of a result itself, but a choice between it and another keeps its type.
  std::string results = "*x0 = 0;";
  for (const char* reduction : {"sum", "prod", "mean", "var", "max", "argmin", "any"}) {
    for (int k = 1; k <= 4; ++k)
      results += fmt::format("{{ auto r = reduce_{}(*x{}); *x0 += i ? r : *x5; }}", reduction, k);
  }
  std::string scans = "*x0 = 0;";
  for (const char* scan : {"sum", "min", "logsumexp"}) {
    for (int k = 1; k <= 4; ++k)
      scans += fmt::format("{{ auto r = scan_{}(*x{}); *x0 += i ? r : *x5; }}", scan, k);
  }
  for (const std::string& each : {results, scans}) {
    EXPECT_NO_THROW(compile(nvrtc_recipe(
        source_asserting_types(
            each, {.tuning = {.tile = {1}}, .reduce_axes = {0}},
            {DType::f64, DType::boolean, DType::u8, DType::i64, DType::bf16, DType::boolean}, {8}),
        {90})));
  }
}

TEST(Ir, OpaqueTextTakesInOnlyTheStatementsThatShareItsNames) {
  const auto expression =
      typed("float a = *x1, b = *x2;\n*x0 = x3(i0);\nfloat t[] = {a};\n*x4 = t[0] + b;\n*x5 = -*x6");
  const std::string code = ir::dump(expression->program);
  EXPECT_THAT(code, HasSubstr(R"(opaque "float a = *x1, b = *x2;")"));
  EXPECT_THAT(code, HasSubstr("place x3 i0"));
  EXPECT_THAT(code, HasSubstr("unary - x6"));
  EXPECT_EQ(expression->kinds[4], OperandKind::out);
}

TEST(Rewrites, WorkOutOnceWhatAGroupShares) {
  const auto expression =
      typed("float top = reduce_max(*x1); *x0 = *x1 * (top > 0 ? 448 / top : 1) / sqrt(top)", {}, DType::f32);
  std::vector<ir::Op> shared;
  for (const ir::Id id : expression->passes[0].invariants) shared.push_back(expression->program[id].op);
  EXPECT_THAT(shared, testing::ElementsAre(ir::Op::join, ir::Op::call, ir::Op::call));
  EXPECT_THAT(ir::dump(expression->program), HasSubstr("sj_quotient"));
  EXPECT_THAT(ir_of("*x0 = *x1 / *x2"), Not(HasSubstr("sj_quotient")));
}

TEST(Rewrites, MergePassesOnlyWhereTheValuesAreTheSame) {
  const auto passes = [](std::string_view text) {
    return specialize(read_expression(text), {.dtypes = {DType::bf16, DType::bf16}, .merges = {true, true}})
        ->passes.size();
  };
  EXPECT_EQ(passes("float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e)"), 2);
  EXPECT_EQ(passes("float v = *x1 * 2, m = reduce_max(v); *x0 = v - m - log(reduce_sum(expf(v - m)))"), 2);
  EXPECT_EQ(passes("float d = *x1 - reduce_mean(*x1); *x0 = d * rsqrt(reduce_mean(d * d))"), 2);
  EXPECT_EQ(passes("half e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e)"), 3);
  EXPECT_EQ(passes("*x0 = reduce_sum(exp(*x1 - reduce_max(-*x1)))"), 3);
  EXPECT_EQ(passes("bfloat16 m = reduce_mean(*x1); *x0 = reduce_mean((*x1 - m) * (*x1 - m))"), 3);
}

TEST(Names, StandForElementsAndAppearInErrors) {
  const KernelOptions named{
      .scalars = {DType::f32}, .operand_names = {"y", "max", "table"}, .scalar_names = {"x0"}};
  EXPECT_THAT(read_expression("y = max(max, x0) + table(i)", named)->kinds,
              testing::ElementsAre(OperandKind::out, OperandKind::in, OperandKind::indexed));
  try {
    read_expression("y = 1;\n  y += table(0) + table", named);
    ADD_FAILURE();
  } catch (const CompileError& error) {
    EXPECT_THAT(error.what(), HasSubstr("table is read by coordinates"));
    const TextPlace place = error.subject().place.value_or(TextPlace{});
    EXPECT_EQ(std::tuple(error.subject().operand, place.line, place.column), std::tuple(2, 2, 19));
  }
  EXPECT_ERROR(invalid_argument, "cannot be a name",
               read_expression("y = 1", {.operand_names = {"y", "a; b"}}));
  EXPECT_ERROR(invalid_argument, "are named y", read_expression("y = 1", {.operand_names = {"y", "y"}}));
}

}  // namespace
}  // namespace scalarjit::test
