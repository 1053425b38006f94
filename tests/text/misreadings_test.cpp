#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>

#include "support/expect_error.hpp"
#include "support/tensors.hpp"
#include "support/typed.hpp"
#include "text/values.hpp"

// Texts whose meaning is easy to get wrong without a parser, and what the rewrites must not change.

namespace scalarjit::test {
namespace {

using Meaning = WithValues;
using Floats = std::vector<float>;
using testing::Each;
using testing::ElementsAre;

TEST_P(Meaning, AnyDeclarationHidesAName) {
  const Flat table(device(), counting(64));
  const Flat out(device(), Ints(64));
  const std::string preamble =
      "namespace cfg { constexpr int k = 3; } template <class T> using Same = T; void set(const int& v) { "
      "const_cast<int&>(v) = 3; }";
  const std::pair<const char*, std::int32_t (*)(int)> cases[] = {
      {"int k = i0; { using cfg::k; *x0 = x1(k, i1); }", [](int n) { return 24 + n % 8; }},
      {"int k = i0; { enum : int {k = 3}; *x0 = x1(k, i1); }", [](int n) { return 24 + n % 8; }},
      {"int k = i0; set(k); *x0 = x1(k, i1);", [](int n) { return 24 + n % 8; }},
      {"int (i1) = 3; *x0 = x1(i0, i1);", [](int n) { return n / 8 * 8 + 3; }},
      {"Same<Same<int>> i1 = 3; *x0 = x1(i0, i1);", [](int n) { return n / 8 * 8 + 3; }},
      {"int a = [&]{ return 0; }(), i1 = 3; *x0 = x1(i0, i1);", [](int n) { return n / 8 * 8 + 3; }}};
  for (const auto& [text, expected] : cases) {
    const std::size_t axes = ScalarKernel(text, {.preamble = preamble})
                                 .inspect({{DType::i32, {8, 8}}, {DType::i32, {8, 8}}}, "sm_90")
                                 .extents.size();
    const KernelOptions options{
        .preamble = preamble,
        .tuning = {.schedule = Schedule::direct, .tile = std::vector<std::int64_t>(axes, 4)}};
    ScalarKernel(text, options)({out.as({8, 8}), table.as({8, 8})});
    Ints wanted = counting(64);
    std::ranges::transform(wanted, wanted.begin(), expected);
    EXPECT_EQ(out.read(), wanted) << text;
  }
  ScalarKernel("{ using cfg::k; y = k; }", {.preamble = preamble, .operand_names = {"y", "k"}})({out, table});
  EXPECT_THAT(out.read(), Each(3));
}

TEST_P(Meaning, AReductionSeesEveryChangeBeforeIt) {
  const KernelOptions options{.preamble =
                                  "void bump(const int& v) { ++const_cast<int&>(v); } struct S { int v = 0; "
                                  "S& add(long k) { v += k; return *this; } };",
                              .reduce_axes = {0}};
  const Flat data(device(), Ints{1, 2});
  ScalarKernel("int v = *x0; long a = reduce_sum(v); bump(v); *x0 = 10 * a + reduce_sum(v)", options)({data});
  EXPECT_THAT(data.read(), Each(35));
  ScalarKernel("long a = ++*x0, b = reduce_sum(*x0); *x0 = b", options)({data});
  EXPECT_THAT(data.read(), Each(72));
  for (const char* text :
       {"long r[] = {++*x0, reduce_sum(*x0)};", "S s; s.add(3).add(reduce_sum(s.v)); *x0 = s.v"})
    EXPECT_ERROR(compile, "after another step", ScalarKernel(text, options)) << text;
}

TEST_P(Meaning, AValueForEachGroupMustBeOne) {
  const Flat each(device(), Ints{0, 0});
  const Flat all(device(), counting(6));
  const auto over_rows = [](const char* text) { return ScalarKernel(text, {.reduce_axes = {1}}); };
  EXPECT_ERROR(shape, "x2, which varies along the reduced axis 1",
               over_rows("*x0 = reduce_sum(*x1) + *x2")({each, all.as({2, 3}), all.as({3})}));
  EXPECT_ERROR(shape, "x1, which varies", over_rows("*x0 = *x1 - reduce_max(*x1)")({each, all.as({2, 3})}));
  EXPECT_ERROR(shape, "i1, which varies",
               over_rows("long s = reduce_sum(*x1); if (i1) *x0 = s")({each, all.as({2, 3})}));
  EXPECT_ERROR(shape, "x1, which varies",
               over_rows("*x0 = [](int v) { return v; }(*x1) + reduce_sum(*x1)")({each, all.as({2, 3})}));
  EXPECT_THAT(each.read(), Each(0));
  over_rows("*x0 = reduce_sum(*x1) + *x2 + i0")({each, all.as({2, 3}), all.as({2, 1})});
  EXPECT_THAT(each.read(), ElementsAre(3, 14));
  EXPECT_ERROR(compile, "is reduced already",
               over_rows("float d = *x1; *x0 = reduce_argmin(reduce_sum(d * d))"));
}

TEST_P(Meaning, ACoordinateDoesNotWrapBeforeItsCheck) {
  const Flat out(device(), Ints(64));
  const Flat table(device(), counting(128));
  const Flat row(device(), Ints{(1 << 26) + 1});
  const KernelOptions options{.kinds = {OperandKind::out, OperandKind::indexed},
                              .out_of_range = OutOfRange::report};
  for (const char* text :
       {"*x0 = x1[*x2 * 64 + i1]", "int start = *x2 << 6; *x0 = x1[start + int(i1)]",
        "*x0 = x1[(*x2 > 0 ? *x2 * 64 : 0) + i1]", "*x0 = x1[maximum(*x2 * 64, 0) + i1]"}) {
    const auto run = [&] {
      ScalarKernel(text, options)({out.as({1, 64}), table, row.as({1, 1})});
      check_indices(device());
    };
    EXPECT_ERROR(index, "42949673", run()) << text;
  }
}

TEST_P(Meaning, AFloatOutOfRangeConvertsAsInACopy) {
  const Flat<float> in(device(), {3e9F, -3e9F, std::nanf(""), -2.5F}, DType::f32);
  const Flat out(device(), Ints(4));
  for (const char* text : {"*x0 = *x1 * 1.f", "int k = *x1; *x0 = k", "*x0 = 0; *x0 += *x1", "*x0 = (int)*x1",
                           "float a[] = {*x1}; *x0 = a[0]"}) {
    ScalarKernel{text}({out, in});
    EXPECT_THAT(out.read(), ElementsAre(INT32_MAX, INT32_MIN, 0, -2)) << text;
  }
}

TEST_P(Meaning, UpdatesThatCollideAllCount) {
  const Flat places(device(), Ints(100000, 1));
  for (const char* text :
       {"x0(*x1) += 1", "x0(*x1)++", "x0(*x1) = 1 + x0(*x1)", "x0(*x1) -= -1.0",
        "x0(*x1) = max(x0(*x1), 0) + 2 - 1", "int a[] = {*x1}; ++x0(a[0])", "int a[] = {*x1}; x0(a[0]) += 1",
        "int a[] = {*x1}; x0(a[0]) = 1 + max(x0(a[0]), 0)",
        "int v = x0(*x1); for (int k = 0; k < 4; ++k) v += k == *x1; x0(*x1) = v",
        "int v = x0(*x1); x0(*x1) = v + x0(0) + 1",
        "int v = x0(*x1); int a[] = {1}; if (*x1 > 0) x0(*x1) = v + 1", "if (x0(*x1) <= i) x0(*x1) = i + 1",
        "int v = x0(*x1); if (v < 0) return; else if (v < 1 << 20) x0(*x1) = v + 1"}) {
    const Flat counts(device(), Ints(2));
    ScalarKernel{text}({counts, places});
    EXPECT_THAT(counts.read(), ElementsAre(0, 100000)) << text;
  }
  const Flat next(device(), Ints(2));
  const Flat tickets(device(), Ints(100000));
  ScalarKernel("*x0 = x1(*x2)++")({tickets, next, places});
  Ints taken = tickets.read();
  std::ranges::sort(taken);
  EXPECT_TRUE(taken == counting(100000));
  EXPECT_ERROR(compile, "cannot be done at once",
               ScalarKernel("x0(*x2) = atomic_add(x1(0), x0(*x2))")({tickets, next, places}));
}

TEST_P(Meaning, AReadBeforeAnUpdatesStoreSeesTheOldValue) {
  const Flat table(device(), Ints{5, 7});
  const Flat places(device(), Ints{0, 1});
  const Flat seen(device(), Ints(2));
  ScalarKernel("int old = x0(*x1); *x2 = x0(i); x0(*x1) = old + 1")({table, places, seen});
  EXPECT_THAT(seen.read(), ElementsAre(5, 7));
  EXPECT_THAT(table.read(), ElementsAre(6, 8));
}

TEST_P(Meaning, ABranchMayHoldALambda) {
  const Flat<std::uint16_t> halves(device(), {0x3c00, 0x4000}, DType::f16);  // 1 and 2.
  const Flat out(device(), Ints(2));
  const KernelOptions options{.preamble = "void set(int& to, int v) { to = v; }"};
  for (const char* text :
       {"i ? set(*x0, [&] { return *x1; }()) : set(*x0, 1)", "*x0 = i ? [&] { return *x1; }() : *x1"}) {
    out.write(Ints(2));
    ScalarKernel(text, options)({out, halves});
    EXPECT_THAT(out.read(), ElementsAre(1, 2)) << text;
  }
}

TEST(Updates, InOpaqueTextAreAtomicIfTheyCanBeRepeated) {
  const auto is_atomic = [](const std::string& text) {
    const Layout layout{DType::i32, {64}};
    const ScalarKernel kernel("int a[] = {*x1}, n = 0; " + text,
                              {.preamble = "int take(int& v) { return v++; }"});
    return kernel.inspect({layout, layout}, "sm_90").source.find("auto sj_old") != std::string::npos;
  };
  EXPECT_TRUE(is_atomic("x0(a[0]) = n + x0(a[0])"));
  EXPECT_TRUE(is_atomic("if (n) x0(a[0]) = max(x0(a[0]), *x1); else n = 1"));
  EXPECT_FALSE(is_atomic("x0(a[0]) = x0(n)"));
  EXPECT_FALSE(is_atomic("x0(a[0]) = x0(a[0]) + n++"));
  EXPECT_FALSE(is_atomic("x0(a[0]) = x0(a[0]) + take(n)"));
}

TEST(Updates, AreAtomicUnlessThePlacesSurelyDiffer) {
  const auto is_atomic = [](const char* text, std::int64_t rows) {
    const Layout layout{DType::i32, {rows, 64}};
    return ScalarKernel(text).inspect({layout, layout}, "sm_90").ir.find("= atomic") != std::string::npos;
  };
  EXPECT_FALSE(is_atomic("x0(i0, i1 + 1) += *x1", 8));
  EXPECT_FALSE(is_atomic("x0(0, i1) += *x1", 1));
  EXPECT_TRUE(is_atomic("x0(0, i1) += *x1", 8));
  EXPECT_TRUE(is_atomic("x0(i0, i1) += *x1; x0(i0, i1 + 1) += *x1", 8));
  EXPECT_TRUE(is_atomic("for (int k = 0; k < 2; ++k) x0(i0, i1 + k) += *x1", 8));
}

TEST_P(Meaning, AnIndexedOperandNeedsNoLookupInSight) {
  const KernelOptions options{
      .preamble = "template <class T> int last(T t) { int a[] = {t[t.size() - 1]}; return a[0]; }",
      .kinds = {OperandKind::out, OperandKind::in, OperandKind::indexed}};
  const Flat in(device(), Ints(6, 12));
  const Flat table(device(), Ints{1, 2, 4});
  for (const auto& [text, expected] :
       {std::pair("*x0 = *x1 / x2.size()", 4), std::pair("*x0 = *x1 / last(x2)", 3)}) {
    const Flat first(device(), Ints(6));
    const Flat second(device(), Ints(6));
    const ScalarKernel kernel(text, options);
    kernel.batch(std::vector<BatchItem>{{{first, in, table}}, {{second.as({5}), in.as({5}), table}}});
    EXPECT_THAT(first.read(), Each(expected)) << text;
    const Layout matrix{DType::i32, {2, 3}};
    kernel.prepare(device(), {matrix, matrix, {DType::i32, {3}}}, {.dynamic = {{0, 2}, {1, 3}}})
        .run({{second.data(), in.data(), table.data()}, {}, {2, 3}});
    EXPECT_THAT(second.read(), Each(expected)) << text;
  }
}

TEST_P(Meaning, ASharedReciprocalGivesTheBitsOfTheDivision) {
  constexpr std::int64_t rows = 512;
  constexpr std::int64_t columns = 1024;
  std::mt19937 bits(1);
  // Half are any bits at all, and the rest are near enough to 1 for the quick way.
  const auto draw = [&](std::int64_t k) {
    return std::bit_cast<float>(
        static_cast<std::uint32_t>(k % 2 == 0 ? bits() : (bits() & 0x8fffffffU) | 0x30000000U));
  };
  Floats dividends(rows * columns);
  Floats divisors(rows);
  for (std::int64_t k = 0; k < rows * columns; ++k)
    dividends[k] = k % 97 == 0 ? std::copysign(0.0F, draw(k)) : k % 101 == 0 ? INFINITY : draw(k);
  for (std::int64_t k = 0; k < rows; ++k)
    divisors[k] = k == 0 ? 0 : k == 1 ? INFINITY : k == 2 ? 0x1.fffffep0F : draw(k) * 0x1p20F;
  const Flat<float> out(device(), Floats(rows * columns), DType::f32);
  const Flat<float> a(device(), dividends, DType::f32);
  const Flat<float> b(device(), divisors, DType::f32);
  ScalarKernel("*x0 = *x1 / reduce_max(*x2)",
               {.reduce_axes = {1}})({out.as({rows, columns}), a.as({rows, columns}), b.as({rows, 1})});
  const Floats found = out.read();
  for (std::int64_t k = 0; k < rows * columns; ++k) {
    const float wanted = dividends[k] / divisors[k / columns];
    ASSERT_TRUE(std::isnan(wanted)
                    ? std::isnan(found[k])
                    : std::bit_cast<std::uint32_t>(wanted) == std::bit_cast<std::uint32_t>(found[k]))
        << dividends[k] << " / " << divisors[k / columns] << " is " << wanted << ", not " << found[k];
  }
}

TEST_P(Meaning, ASoftmaxInOnePassKeepsItsEdges) {
  constexpr std::int64_t columns = 4096;
  Floats values(5 * columns, -INFINITY);
  values[7] = values[9] = 1e30F;       // Two equal winners.
  values[2 * columns + 5] = INFINITY;  // The second row has no finite value.
  values[3 * columns + 4000] = std::nanf("");
  for (std::int64_t k = 0; k < columns; ++k) values[4 * columns + k] = static_cast<float>(k) / 64;
  const Flat<float> data(device(), values, DType::f32);
  const ScalarKernel softmax("float e = exp(*x0 - reduce_max(*x0)); *x0 = e / reduce_sum(e)",
                             {.reduce_axes = {1}});
  EXPECT_THAT(softmax.inspect({{DType::f32, {5, columns}}}, "sm_90").ir, testing::HasSubstr("sj_sum_of_exp"));
  softmax({data.as({5, columns})});
  const Floats found = data.read();
  EXPECT_THAT(Floats(found.begin() + 6, found.begin() + 10), ElementsAre(0, 0.5F, 0, 0.5F));
  EXPECT_THAT(Floats(found.begin() + columns, found.begin() + 4 * columns), Each(testing::IsNan()));
  for (std::int64_t k = 0; k < columns; ++k) {
    const double wanted = std::exp(static_cast<double>(k + 1 - columns) / 64) * -std::expm1(-1.0 / 64);
    ASSERT_NEAR(found[4 * columns + k], wanted, 1e-6 * wanted);
  }
}

TEST_P(Meaning, MessagesNameTheCause) {
  EXPECT_ERROR(compile, "cumsum is no function", ScalarKernel("*x0 = cumsum(*x1)", {.reduce_axes = {0}}));
  EXPECT_ERROR(compile, "atomic_mul is no function", ScalarKernel("atomic_mul(x0(*x1), 2)"));
  const Flat a(device(), Ints{1, 2});
  const Flat b(device(), Ints{3, 4});
  EXPECT_ERROR(compile, "state its kind as",
               ScalarKernel("*x0 = at(x1)", {.preamble = "template <class T> int at(T t) { return t[1]; }"}));
  EXPECT_ERROR(
      compile, "state its kind as indexed",
      ScalarKernel(
          "*x0 = at(x1)",
          {.preamble = "template <class T> int at(T t) { int k[] = {1}; return t[k[0]]; }"})({a, b}));
  for (const char* start : {"", "int k[] = {0}; x1(k[0]);"}) {
    ScalarKernel(std::string(start) + "auto old = x1(i); x1(i) = *x0; *x0 = old")({a, b});
    EXPECT_EQ(a.read()[0] + 10 * b.read()[0], *start == 0 ? 13 : 31);
  }
}

TEST_P(Meaning, EachCompilerGetsItsOwnReading) {
  const Flat data(device(), Ints{1, 2});
  ScalarKernel(
      "int v = *x0;\n#ifdef __CUDA_ARCH__\nv *= ON_GPU;\n#else\nv += f();\n#endif\n*x0 = reduce_sum(v)",
      {.preamble = "#ifndef __GUARD_H__\n#define __GUARD_H__\n#ifdef SCALARJIT_HOST\nint f() { return 10; "
                   "}\n#else\n#define ON_GPU 100\n#endif\n#endif",
       .reduce_axes = {0}})({data});
  EXPECT_THAT(data.read(), Each(device().is_gpu() ? 300 : 23));
  expect_values({}, {{"sizeof(TEXT(a + \"b\"))", 8}, {"JOIN(1, __COUNTER__) + __LINE__", 12}},
                {.preamble = "#define TEXT(v) #v\n#define PASTE(a, b) a##b\n#define JOIN(a, b) PASTE(a, b)"});
}

INSTANTIATE_ON_CPU_AND_GPU(Meaning);

TEST(Passes, FollowFromWhatDependsOnWhat) {
  std::string text;
  for (int k = 0; k < 12; ++k) text += fmt::format("float t{0} = *x12 * {0}; *x{0} = reduce_sum(t{0});", k);
  EXPECT_EQ(typed(text)->passes.size(), 2);
}

TEST(Passes, TakeTenThousandTerms) {
  std::string sum = "x";
  for (int k = 1; k < 10000; ++k) sum += "+x";
  const auto expression =
      typed(fmt::format("y = reduce_sum({0}) + reduce_max(-{0})", sum), {.operand_names = {"y", "x"}});
  EXPECT_FALSE(expression->program.opaque_text);
  EXPECT_EQ(expression->passes.size(), 2);
}

}  // namespace
}  // namespace scalarjit::test
