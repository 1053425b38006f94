// What a text that reduces means.

#include <gmock/gmock.h>

#include <bit>

#include "runtime/reductions.hpp"

namespace scalarjit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using Reductions = ReductionTest;

TEST_P(Reductions, EachSeesALocalArrayAsItIsThen) {
  const auto out = floats({0});
  over_rows(
      "float a[1] = {*x1}; float s = reduce_sum(a[0]); a[0] *= 2; float t = reduce_sum(a[0] += 1);"
      "*x0 = 1000 * s + 10 * t + a[0]")({out, floats({1, 2, 3})});
  EXPECT_EQ(out.read()[0], 6153);
}

TEST_P(Reductions, APassLeavesOutTheWholeUseOfAMacro) {
  const auto out = floats({0, 0});
  over_rows("#define SAME(v) v\nfloat s = reduce_sum(*x1); *x0 = s > 2 ? SAME(half(s)) : SAME(*x1);")(
      {out, floats({1, 2})});
  EXPECT_THAT(out.read(), ElementsAre(3, 3));
}

TEST_P(Reductions, OnePassLeavesNoMacroToTheNext) {
  const auto out = floats({0, 0});
  over_rows("float N = 7, v = *x1 * N;\n#define N 2\n*x0 = v + reduce_max(*x1 * N);")({out, floats({1, 1})});
  EXPECT_THAT(out.read(), Each(9));
  ScalarKernel("float v = N;\n#undef N\n#define N 2\n*x0 = v + reduce_max(N);",
               {.preamble = "#define N 8", .reduce_axes = {-1}})({out});
  EXPECT_THAT(out.read(), Each(10));
}

TEST_P(Reductions, LanesWithoutAnElementLeaveNoTrace) {
  const auto in = floats(Floats(40 * 197, -2));
  const auto out = floats(Floats(40));
  over_rows(
      "*x0 = reduce_max(*x1) + 10 * reduce_sum(1) + reduce_sum(*x1 + 1) + reduce_prod(i1 < 3 ? *x1 : 1)")(
      {out, in.as({40, 197})});
  EXPECT_THAT(out.read(), Each(-2 + 1970 - 197 - 8));
}

TEST_P(Reductions, ABroadcastInputCountsOnceForEachElement) {
  const auto out = floats({0});
  over_rows("*x0 = reduce_sum(*x1)").with_shape({1000})({out, floats({3})});
  EXPECT_EQ(out.read()[0], 3000);
}

TEST_P(Reductions, AnEffectHappensOnce) {
  const Flat<> counts(device(), {0, 0});
  const Flat<> values(device(), counting(6));
  const ScalarKernel kernel(
      "int ticket = atomicAdd(x0, 1); *x1 += 1; int top = reduce_max(*x1);\n"
      "atomicAdd(x0 + 1, ticket); *x1 = reduce_sum(top - *x1) + *x1",
      {.kinds = {OperandKind::raw_out}, .reduce_axes = {1}});
  kernel({counts, values.as({2, 3})});
  EXPECT_THAT(counts.read(), ElementsAre(6, 15));
  EXPECT_THAT(values.read(), ElementsAre(4, 5, 6, 7, 8, 9));
}

TEST_P(Reductions, AnOutputMayOverlapAnInput) {
  const Flat<> values(device(), counting(6));
  over_rows("*x0 = reduce_sum(*x1)")({values.as({{2}, {1}, 3}), values.as({2, 3})});
  EXPECT_THAT(values.read(), ElementsAre(0, 1, 2, 3, 12, 5));
}

TEST_P(Reductions, EveryElementSeesTheOldValueOfAGroupThatIsUpdated) {
  constexpr std::int64_t count = 300'000;
  const auto ones = floats(Floats(count, 1));
  for (const Tuning& tuning : {Tuning(), Tuning{.tile = {1}}}) {
    const auto out = floats(Floats(count));
    const auto total = floats({5});
    const KernelOptions options{.tuning = tuning, .reduce_axes = {0}};
    ScalarKernel("*x0 = *x3; *x1 = *x3 + reduce_sum(*x2)", options)({out, total, ones, total});
    EXPECT_TRUE(out.read() == Floats(count, 5));
    ScalarKernel("*x0 = *x1; *x1 += reduce_sum(*x2)", options)({out, total, ones});
    EXPECT_TRUE(out.read() == Floats(count, 5 + count));
    EXPECT_THAT(total.read(), ElementsAre(5 + 2 * count));
  }
}

TEST_P(Reductions, AUsersReductionTakesAnyTypeAndMayCapture) {
  const Flat<> values(device(), counting(600, 1));
  const auto out = longs(2);
  const ScalarKernel kernel(
      "struct Span { int low, high; };\n"
      "Span span = reduce(Span{*x1, *x1}, Span{}, [&](Span a, Span b) { return Span{min(a.low, b.low), "
      "max(a.high, b.high)}; });\n"
      "const int64_t modulus = s0;\n"
      "*x0 = 1000000 * span.low + 1000 * span.high + reduce(*x1, 0LL, [=](int64_t a, int64_t b) { return (a "
      "+ b) % modulus; })",
      {.scalars = {DType::i32}, .reduce_axes = {1}});
  kernel({out, values.as({2, 300})}, {997});
  EXPECT_THAT(out.read(), ElementsAre(1'300'000 + 45'150 % 997, 301'600'000 + 135'150 % 997));
}

TEST_P(Reductions, ComplexNumbersAddAndMultiply) {
  const Flat<double> in(
      device(), {std::bit_cast<double>(std::array{1.F, 2.F}), std::bit_cast<double>(std::array{3.F, -1.F})},
      DType::c64);
  const Flat<double> out(device(), {0}, DType::c64);
  over_rows("*x0 = reduce_prod(*x1) + reduce_mean(*x1)")({out, in});
  EXPECT_THAT((std::bit_cast<std::array<float, 2>>(out.read()[0])), ElementsAre(7, 5.5));
}

INSTANTIATE_ON_EACH_DEVICE(Reductions);

}  // namespace
}  // namespace scalarjit::test
