#include <gmock/gmock.h>

#include "expression/expression.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/expect_error.hpp"
#include "support/typed.hpp"

namespace scalarjit::test {
namespace {

using enum OperandKind;
using testing::ElementsAre;

Lookup first_lookup(std::string_view text, const KernelOptions& options = {}) {
  return typed(text, options)->lookups.all.at(0);
}

TEST(Lookups, KindsAreInferred) {
  EXPECT_THAT(read_expression("*x0 = x1(*x2, i1)")->kinds, ElementsAre(out, indexed, in));
  EXPECT_THAT(read_expression("*x0 = x1[i] * x1.size()")->kinds, ElementsAre(out, indexed));
  for (const char* text : {"x0(*x1) = 1", "++x0(*x1)", "(x0(*x1)) |= 1", "atomic_min(x0(*x1), 1)",
                           "atomicCAS(&x0(*x1), 0, 1)"}) {
    EXPECT_THAT(read_expression(text)->kinds, ElementsAre(indexed_out, in)) << text;
  }
  EXPECT_THAT(read_expression("atomic_add(x0(x1(i)), x2(i))")->kinds,
              ElementsAre(indexed_out, indexed, indexed));
}

TEST(Lookups, MentionsMustSuitTheKind) {
  EXPECT_ERROR(compile, "has no current element", read_expression("*x0 = *x1 + x1(0)"));
  EXPECT_ERROR(compile, "stated as raw, which takes no coordinates",
               read_expression("*x0 = x1(0)", {.kinds = {out, raw}}));
  EXPECT_ERROR(compile, "or state it as indexed_out", read_expression("x0(i) = *x1", {.kinds = {indexed}}));
  EXPECT_ERROR(compile, "write x1(...) with coordinates", read_expression("*x0 = x1[i]"));
  EXPECT_ERROR(compile, "have no address", read_expression("*x0 = __ldg(&x1(i))", {.kinds = {out, indexed}}));
}

TEST(Lookups, AWriteThroughAReferenceIsRefused) {
  const KernelOptions options{
      .preamble =
          "template <class T> void bump(T&& e) { ++e; }"
          "template <class T> void add(T&& e) { atomic_add(e, 1); }"
          "void set(int k, float v, auto&& to) { to = k + v; } void set(int, int& v) { v = 1; }"
          "float atomic_mass(float v) { return v; }"
          "template <class T> auto twice(T&& e) { return 2 * e; }"};
  for (const char* text :
       {"auto&& r = x1(i); r += 1", "bump(x1(i))", "add(x1(i))", "auto&& r = x1(i); bump(r)"}) {
    const ScalarKernel kernel(std::string("*x0 = 0; x1(0) = 0;") + text, options);
    EXPECT_ERROR(compile, "", kernel.prepare(Device::host(), std::vector<Layout>(2, {DType::i32, {4}})))
        << text;
  }
  for (const char* text : {"auto&& r = x1(i); *x0 = twice(r)", "set(int(0), x1(i), *x0)",
                           "set(static_cast<int>(i), x1(i), *x0)", "auto&& r = x1(i); *x0 = atomic_mass(r)"})
    EXPECT_EQ(read_expression(text, options)->kinds[1], indexed) << text;
}

TEST(Lookups, ALocalThatMayChangeOrIsHiddenIsNoConstant) {
  const KernelOptions options{
      .preamble =
          "struct Ref { int& k; }; void step(Ref r) { ++r.k; } namespace ns { struct Cursor { int& k; }; }"
          "struct Bits { void operator>>(int& k) { k = 1; } }; template <class T> struct Box { T k; };"
          "struct Made { Made(int& k) { ++k; } }; template <int> void inc(int& k) { ++k; }"
          "struct Sink { void operator=(int& k) { ++k; } };"
          "struct Two { int a, b; }; int same(int v) { return v; }"};
  const auto may_hold = [&](const std::string& between) {
    return first_lookup("int k = 0; " + between + "; *x0 = x1(k, i1)", options).may_hold;
  };
  for (const char* change :
       {"step({k})", "ns::Cursor c{k}; ++c.k", "Bits() >> k", "Box<int&> b = {k}; ++b.k", "Made m = k",
        "void (*f)(int&) = inc<0>; f(k)", "int& __restrict__ r = k; ++r", "inc<true ? 1 : 2>(k)",
        "auto f = [](int(&a)) { ++a; }; f(k)", "auto c = Sink(); c = k"}) {
    EXPECT_FALSE(may_hold(change)) << change;
  }
  EXPECT_TRUE(may_hold("int j = 1; inc<0>(j); k = same(k) + min(k, 2)"));
  EXPECT_TRUE(first_lookup("int k = 0, j; int& r = j; r = 2 * k; *x0 = x1(k, i1)").may_hold);
  EXPECT_FALSE(
      first_lookup("int k = 0; { auto const [j, k] = Two{2, 3}; *x0 = x1(k, i1); }", options).may_hold);
  EXPECT_FALSE(first_lookup("*x0 = [&, i1 = 9 - i1] { return x1(i0, i1); }()").may_hold);
  EXPECT_EQ(read_expression("*x0 = [i1 = 9 - i1] { return i1; }() + i0")->uses.coordinates, 0b11U);
}

TEST(Lookups, NestedWritesAreHeldInTheOrderInWhichTheyRun) {
  const auto expression = typed("x0(*x1, i1) = x0(*x2, i1) = 2");
  ASSERT_EQ(expression->lookups.all.size(), 2U);
  EXPECT_EQ(expression->lookups.all[0].inputs.operands, 0b100U);
  EXPECT_EQ(expression->lookups.all[1].inputs.operands, 0b010U);
}

TEST(Lookups, UsersNamesHideOurs) {
  EXPECT_FALSE(
      read_expression("*x0 = extent(1)", {.preamble = "int extent(int k) { return k; }"})->uses.uses_extents);
  EXPECT_THAT(read_expression("auto x1 = [](int k) { return k; }; *x0 = x1(2)")->kinds, ElementsAre(out));
}

TEST(Lookups, CoordinatesAreSumsOfIndicesAndARest) {
  const Lookup lookup = first_lookup(
      "const int64_t row = *x2 * 64; auto column = i1 - 8; *x0 = x1(row + 2 * (i0 + 4), column, i2 / 2)");
  ASSERT_TRUE(lookup.may_hold);
  EXPECT_THAT(lookup.coordinates[0].terms, ElementsAre(std::pair(0, 2)));
  EXPECT_EQ(lookup.coordinates[0].rest_multiple, 8);
  EXPECT_EQ(lookup.coordinates[0].rest.operands, 4U);
  EXPECT_THAT(lookup.coordinates[1].terms, ElementsAre(std::pair(1, 1)));
  EXPECT_TRUE(lookup.coordinates[2].terms.empty());
  EXPECT_EQ(lookup.coordinates[2].rest.coordinates, 4U);
}

TEST(Lookups, WhatMayWrapOrBindsLooselyIsNoSum) {
  for (const char* coordinate :
       {"i0 + 1 & 7", "uint8_t(i0)", "int(i0 + *x2)", "i0 > 2 ? i0 : 0", "(short)i0", "i0 * i0"}) {
    EXPECT_TRUE(first_lookup(std::string("*x0 = *x2 + x1(") + coordinate + ")").coordinates[0].terms.empty())
        << coordinate;
  }
}

TEST(Lookups, RampsAreTakenApartIntoStages) {
  const Lookup lookup = first_lookup(
      "int k = i1 - 1; *x0 = x1(9 - clamp(k / 2, 0, s0), wrap(2 * i1 + i0, 7))", {.scalars = {DType::i32}});
  const Ramp& halved = lookup.coordinates[0].ramps.at(1);
  EXPECT_THAT(halved.steps, ElementsAre(-1, 1, 1, 1, 1, 1));
  EXPECT_THAT(halved.bending, ElementsAre(1));
  EXPECT_EQ(halved.divisor, 2);
  EXPECT_EQ(halved.quotients, 3);
  EXPECT_EQ(halved.others.scalars, 1U);

  const Ramp& doubled = lookup.coordinates[1].ramps.at(1);
  EXPECT_THAT(doubled.stages, testing::SizeIs(4));
  EXPECT_THAT(doubled.steps, ElementsAre(2, 2, 2, 1));
  EXPECT_EQ(doubled.period, 7);
  EXPECT_EQ(lookup.coordinates[1].ramps.at(0).others.coordinates, 2U);
}

TEST(Lookups, WhatMayGetAheadOfItsPaceIsNoRamp) {
  for (const char* coordinate : {"i0 * i0", "i0 + i0 / 2", "i0 ^ 1", "i0 > 2 ? i0 : 0", "100 / i0",
                                 "100 % i0", "wrap(5, i0)", "i0 * *x2", "i0 / *x2", "i0 / 2 / 3", "x3(i0)",
                                 "1 << i0", "~i0 & 7", "i0 + 1 < 5", "clamp(3, i0, 9)"}) {
    EXPECT_TRUE(first_lookup(std::string("*x0 = *x2 + x1(") + coordinate + ")").coordinates[0].ramps.empty())
        << coordinate;
  }
}

TEST(Lookups, CoordinatesThatCannotBeWorkedOutAheadAreNotHeld) {
  for (const char* text : {"for (int k = 0; k < 3; ++k) *x0 += x1(k, i0)", "*x0 = x1(*x0, i0)",
                           "int k = i0; [&] { k = 2; }(); *x0 = x1(k)", "static int k = 1; *x0 = x1(k, i0)",
                           "*x0 = x1(rand(), i0)"}) {
    EXPECT_FALSE(first_lookup(text).may_hold) << text;
  }
  for (const char* text :
       {"int k = i0; ++k; *x0 = x1(k)", "int k = 0; int& r = k; r = 2; *x0 = x1(k, i0)",
        "float k = i0; *x0 = x1(int(k))", "int k = 0; if (*x2) k = 7 / *x2; *x0 = x1(k, i0)"}) {
    EXPECT_TRUE(first_lookup(text).may_hold) << text;
  }
}

TEST(Lookups, WritesAreHeldBackOnlyWhereTheTextCannotTell) {
  for (const char* text : {"x0(i0) = *x1", "if (*x1 > 0) x0(i0) = *x1", "x0(0, i0) = *x1; x0(1, i0) = 2",
                           "if (*x1) atomic_add(x0(i0), 1)", "atomicAdd(&x0(i0), *x1);"}) {
    EXPECT_TRUE(first_lookup(text).may_hold) << text;
  }
  for (const char* text :
       {"x0(i0) = *x1; x0(i0 + 1) += x0(i0)", "*x1 = atomic_add(x0(i0), 1)",
        "for (int k = 0; k < *x1; ++k) atomic_add(x0(i0), 1)",
        "atomic_add(x0(i0), *x1); atomic_add(x0(i0), 1)", "atomic_max(x0(i0), *x1)",
        "if (x0(i0) < *x1) x0(i0) = *x1", "x0(0, i0) = 1; x0(*x1, i0) = 2; x0(0, i0) = 3"}) {
    EXPECT_FALSE(first_lookup(text).may_hold) << text;
  }
}

}  // namespace
}  // namespace scalarjit::test
