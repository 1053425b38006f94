#include <gmock/gmock.h>

#include <cfloat>
#include <climits>
#include <cmath>

#include "support/tensors.hpp"
#include "text/values.hpp"

// vocabulary_test.py compares the words with NumPy. These are the rules that it has no counterpart for.

namespace scalarjit::test {
namespace {

using Words = WithValues;

TEST_P(Words, ConstantsAreThoseOfTheStandardHeaders) {
// NOLINTBEGIN(bugprone-sizeof-expression)
#define SAME(name) Check{#name, static_cast<double>(name)}, Check{"sizeof(" #name ")", sizeof(name)}
  expect_values({}, {SAME(FLT_MAX),      SAME(FLT_MIN),
                     SAME(FLT_TRUE_MIN), SAME(FLT_EPSILON),
                     SAME(FLT_MIN_EXP),  SAME(DBL_MAX),
                     SAME(DBL_MIN),      SAME(DBL_TRUE_MIN),
                     SAME(DBL_EPSILON),  SAME(DBL_MANT_DIG),
                     SAME(CHAR_BIT),     SAME(SCHAR_MIN),
                     SAME(USHRT_MAX),    SAME(INT_MIN),
                     SAME(UINT_MAX),     SAME(LONG_MIN),
                     SAME(LLONG_MAX),    SAME(ULLONG_MAX),
                     SAME(INT8_MIN),     SAME(UINT16_MAX),
                     SAME(INT64_MIN),    SAME(SIZE_MAX),
                     SAME(UINT64_C(3)),  SAME(M_E),
                     SAME(M_LOG2E),      SAME(M_LOG10E),
                     SAME(M_LN2),        SAME(M_LN10),
                     SAME(M_PI_2),       SAME(M_PI_4),
                     SAME(M_1_PI),       SAME(M_2_PI),
                     SAME(M_2_SQRTPI),   SAME(M_SQRT2),
                     SAME(M_SQRT1_2),    {"[](const float& bound) { return bound; }(FLT_MAX)", FLT_MAX}});
// NOLINTEND(bugprone-sizeof-expression)
#undef SAME
}

TEST_P(Words, CompareMixedSignsByValue) {
  const auto after = [](const char* element, const char* update) {
    return fmt::format("[] {{ {}; {}; return e; }}()", element, update);
  };
  expect_values({{5, 0, DType::u32}}, {{"clamp(*x1, -10, 10)", 5},
                                       {"maximum(*x1 - 2, -1)", 3},
                                       {"min(*x1, -1)", -1},
                                       {"floor_div(*x1, -2) + floor_mod(-1, *x1)", 1},
                                       {after("unsigned e = 3", "atomic_max(e, -1)"), 3},
                                       {after("int e = 3", "atomicMin(&e, 4000000000u)"), 3},
                                       {after("uint8_t e = 50", "atomic_max(e, 300)"), 255}});
}

TEST_P(Words, AnAtomicSumKeepsSubnormals) {
  // Each is a total, what is added to it, and their sum.
  for (const auto [total, term, sum] : {std::array{0x1p-140F, 0x1p-140F, 0x1p-139F},
                                        {0x1p-140F, 0.0F, 0x1p-140F},
                                        {0x1.8p-126F, -0x1p-126F, 0x1p-127F}}) {
    const Flat<float> table(device(), {total}, DType::f32);
    const Flat<float> terms(device(), {term}, DType::f32);
    ScalarKernel("atomic_add(x0(0), *x1)")({table, terms});
    EXPECT_EQ(table.read()[0], sum);
  }
}

TEST_P(Words, TakeNarrowAndMixedTypes) {
  expect_values({{-2.5, 0, DType::f16}, {200, 0, DType::u8}, {-7, 0, DType::i64}},
                {{"highest<decltype(*x1)>()", 65504},
                 {"lowest<bfloat16>()", -0x1.fep127},
                 {"highest<float8_e4m3>() + lowest<float8_e5m2>()", 448 - 57344},
                 {"lowest<float8_e8m0>()", 0x1p-127},
                 {"highest<bool>() + lowest<bool>()", 1},
                 {"clamp(*x1, -1, *x2)", -1},
                 {"clamp(*x2, 0, 6.5)", 6.5},
                 {"sign(*x1) + floor_div(*x1, 2) + floor_mod(*x1, 2)", -1.5},
                 {"saturate<int8_t>(*x1) + saturate<decltype(*x2)>(*x3)", -2},
                 {"saturate<float8_e5m2>(INFINITY)", 57344},
                 {"isnan(saturate<float8_e4m3>(NAN))", 1},
                 {"signbit(minimum(0.0f, -0.0f)) && !signbit(maximum(-0.0, 0.0))", 1},
                 {"ipow(2, *x3) + ipow(-1, *x3)", -1},
                 {"wrap(*x3, sizeof(char[3]))", 2},
                 {"reflect(*x1, 3)", 1.5},
                 {"sigmoid(*x1 - *x1) + sigmoid(0)", 1}});
}

TEST_P(Words, AreHiddenByTheUsersOwnNames) {
  expect_values({{3, 0, DType::f16}, {1, 2, DType::c64}},
                {{"clamp(*x1, 0, 1)", 42},
                 {"sj::clamp(*x1, 0, 1)", 1},
                 {"sign(*x2) + sin(*x2) + uniform(1, 2) + __float2half(*x1)", 4},
                 {"truncate(*x1) + round_to_odd(*x1)", 2},
                 {"FLT_MAX + M_E + INT_MAX", 6},
                 {"[] { float normal = 2, wrap = 3; return normal * wrap; }()", 6},
                 {"real(cos(*x2 - *x2))", 1}},
                {.preamble = R"(
template <class T> int clamp(T, int, int) { return 42; }
template <class T> int sign(T) { return 1; }
int sin(complex64) { return 1; }
int uniform(long, long) { return 1; }
int __float2half(float) { return 1; }
template <class T> int truncate(T) { return 1; }
int round_to_odd(float) { return 1; }
constexpr float FLT_MAX = 1;
#define M_E 2
#ifndef INT_MAX
#define INT_MAX 3
#endif)"});
}

TEST_P(Words, HalfIntrinsicsWorkInTheNarrowType) {
  expect_values({{2048, 0, DType::f16}, {3, 0, DType::f16}, {17, 0, DType::bf16}},
                {{"__hadd(*x1, *x2)", 2052},
                 {"__hadd(*x3, __float2bfloat16(0.5f))", 17.5},
                 {"__hadd(*x2, 1.5f)", 4.5},
                 {"__hadd(3, 6)", 4},
                 {"__hsub(*x2, __hmul(*x2, *x2)) + __hdiv(*x1, *x1)", -5},
                 {"__hfma(*x3, *x3, bfloat16(0x1p-60f))", 290},
                 {"__hfma(*x3, *x3, bfloat16(0))", 288},
                 {"__half2float(__hneg(__hmax(*x2, __half(NAN))))", -3},
                 {"__hgt(*x1, *x2) + __hne(*x1, half(NAN)) + __hneu(*x1, half(NAN))", 2},
                 {"hsqrt(__float2half(2))", 1.4140625},
                 {"__half_as_ushort(*x1) + __half2int_rn(__ushort_as_half(0x4100))", 0x6802}});
}

INSTANTIATE_ON_CPU_AND_GPU(Words);

TEST(Vocabulary, ReachesTheSourceOnlyWhereItIsNamed) {
  const auto source_of = [](const char* text) {
    const Layout layout{DType::f32, {1 << 20}};
    return ScalarKernel(text).inspect({layout, layout}, "sm_90").source;
  };
  const std::string plain = source_of("*x0 = *x1 + 1");
  for (const char* word : {"FLT_MAX", "floor_mod", "philox", "__hadd", "polar", "E2M1", "erfinv"}) {
    EXPECT_THAT(plain, testing::Not(testing::HasSubstr(word)));
  }
  EXPECT_THAT(source_of("*x0 = sin(*x1)"), testing::Not(testing::HasSubstr("polar")));
}

}  // namespace
}  // namespace scalarjit::test
