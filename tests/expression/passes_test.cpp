#include <gtest/gtest.h>

#include "expression/expression.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/expect_error.hpp"

namespace scalarjit::test {
namespace {

std::size_t passes_of(std::string_view text, const KernelOptions& options = {}) {
  return read_expression(text, options)->passes.size();
}

TEST(Passes, ReductionsShareOneOnlyIfNothingBetweenThemMatters) {
  EXPECT_EQ(passes_of("*x0 = reduce_min(*x2); *x1 = reduce_max(*x2)"), 2);
  EXPECT_EQ(passes_of("float d = *x1 * 2; *x0 = reduce_sum(d) / reduce_sum(d * d)"), 2);
  EXPECT_EQ(passes_of("*x0 = reduce_sum(*x1 - reduce_max(*x1))"), 3);
  EXPECT_EQ(passes_of("float m = reduce_max(*x1), s = reduce_sum(*x1 - m); *x0 = s"), 3);
  EXPECT_EQ(passes_of("float t = *x1; t -= reduce_max(t); *x0 = reduce_sum(t)"), 3);
  EXPECT_EQ(passes_of("float t = *x1; float& r = t; r -= reduce_max(*x1); *x0 = reduce_sum(t)"), 3);
  EXPECT_EQ(passes_of("*x0 -= reduce_max(*x0); *x0 /= reduce_sum(*x0)"), 3);
}

TEST(Passes, AnArrayOrAReferenceMayChangeBetweenReductions) {
  const KernelOptions options{
      .preamble = "void twice(float* p) { *p *= 2; } namespace ns { struct Ref { float& v; }; }"};
  const auto passes = [&](const std::string& between) {
    return passes_of("float v = *x1, a[1] = {v}; float s = reduce_sum(v + a[0]);" + between +
                         "; *x0 = s + reduce_sum(v + a[0])",
                     options);
  };
  for (const char* change :
       {"a[0] *= 2", "twice(a)", "float* p = a; *p = 1", "for (float& e : a) e = 1", "ns::Ref r{v}; r.v = 1"})
    EXPECT_EQ(passes(change), 3) << change;
}

TEST(Passes, ALocalIsSeenHoweverItIsDeclared) {
  for (const char* start : {"struct Q { float v[1]; } q{};", "union { float v[1]; int k; } q;",
                            "struct alignas(8) { float v[1]; } p, q;"}) {
    const std::string text = std::string(start) + "q.v[0] = *x1; float s = reduce_sum(q.v[0]); q.v[0] = 2;";
    EXPECT_EQ(passes_of(text + "*x0 = s + reduce_sum(q.v[0])"), 3) << start;
  }
  EXPECT_EQ(passes_of("float w[1] = {*x1}; float(&z)[1] = w; float s = reduce_sum(z[0]); w[0] = 2;"
                      "*x0 = s + reduce_sum(z[0])"),
            3);
}

TEST(Passes, EachReadsOnlyTheOperandsThatItNeeds) {
  const auto expression = read_expression("*x0 = *x3 * reduce_sum(*x1 * *x2)");
  EXPECT_EQ(expression->passes[0].operands, 0b0110);
  EXPECT_EQ(expression->passes[1].operands, 0b1001);
}

TEST(Passes, AUsersNameHidesAReduction) {
  EXPECT_EQ(passes_of("*x0 = reduce_sum(*x1)", {.preamble = "float reduce_sum(float v) { return v; }"}), 0);
  EXPECT_EQ(passes_of("auto reduce = [](int v) { return v; }; *x0 = reduce(*x1)"), 0);
}

TEST(Passes, AReductionMayStandWhereEveryElementReachesIt) {
  EXPECT_EQ(passes_of("if (reduce_any(*x1 > 0)) *x0 = 1"), 2);
  EXPECT_EQ(passes_of("*x0 = reduce_any(*x1 > 0) && *x1 > 1 ? 1 : 2"), 2);
  EXPECT_EQ(passes_of("auto&& m = reduce_max(*x1 > 0 ? *x1 : 0); *x0 = m"), 2);
  EXPECT_EQ(passes_of("float ends[] = {reduce_min(*x1), reduce_max(*x1)}; *x0 = ends[1] - ends[0]"), 2);
  EXPECT_EQ(passes_of("auto f = [](float v) { return v * v; }; *x0 = reduce_sum<double>(f(*x1))"), 2);
  EXPECT_EQ(passes_of("struct F { float operator()(float a) { return a; } }; *x0 = reduce_sum(F{}(*x1))"), 2);
  EXPECT_EQ(passes_of("#define SQUARE(v) ((v) * (v))\n*x0 = reduce_sum(SQUARE(*x1))"), 2);
  EXPECT_EQ(passes_of("#define TOTAL(v) reduce_sum(v)\n*x0 = TOTAL(*x1)"), 2);
  EXPECT_EQ(passes_of("*x0 = f(*x1)", {.preamble = "float f(float v) { return v / reduce_sum(v); }"}), 2);
  EXPECT_EQ(passes_of("{ float t; *x0 = (t = *x1, reduce_sum(t)); }"), 2);
}

TEST(Passes, AnyOtherPlaceIsRefusedWithTheFix) {
  EXPECT_ERROR(compile, "move any condition into its argument",
               passes_of("if (*x1 > 0) *x0 = reduce_sum(*x1)"));
  EXPECT_ERROR(compile, "under a branch", passes_of("if (i) {} else if (reduce_any(*x1)) *x0 = 1"));
  EXPECT_ERROR(compile, "in a loop", passes_of("while (reduce_any(*x0 > 0)) *x0 -= 1"));
  EXPECT_ERROR(compile, "under '?'", passes_of("*x0 = i ? 0 : abs(reduce_sum(*x1))"));
  EXPECT_ERROR(compile, "under '&&'", passes_of("*x0 = *x1 && reduce_any(*x1)"));
  EXPECT_ERROR(compile, "in a function or a lambda", passes_of("*x0 = [&] { return reduce_sum(*x1); }()"));
  EXPECT_ERROR(compile, "in a function",
               passes_of("*x0 = f(*x1)",
                         {.preamble = "float f(float v) { float a[] = {v}; return reduce_sum(a[0]); }"}));
  EXPECT_ERROR(compile, "after a 'return'", passes_of("if (i > 3) return;\n*x0 = reduce_sum(*x1)"));
  EXPECT_ERROR(compile, "in a block", passes_of("{ float t[] = {*x1}; *x0 = reduce_sum(t[0]); }"));
  EXPECT_ERROR(compile, "another step", passes_of("float t[1]; *x0 = (t[0] = *x1, reduce_sum(t[0]))"));
  EXPECT_ERROR(compile, "another step", passes_of("float t = 0, a[] = {t++, reduce_sum(t)}; *x0 = a[1]"));
  EXPECT_ERROR(compile, "depend on the compiler",
               passes_of("*x0 = 1;\n#ifdef __CUDA_ARCH__\n*x0 = reduce_sum(*x1);\n#endif"));
}

TEST(Passes, AnArgumentCannotDependOnAnEffect) {
  const KernelOptions options{.kinds = {OperandKind::out, OperandKind::raw_out}};
  EXPECT_ERROR(compile, "more than once", passes_of("*x0 = reduce_sum(atomicAdd(x1, 1))", options));
  EXPECT_ERROR(compile, "more than once",
               passes_of("int t = atomicAdd(x1, 1); int u = t + 1; *x0 = reduce_sum(u)", options));
  EXPECT_ERROR(compile, "more than once",
               passes_of("int t = 0; int& r = t; t = atomicAdd(x1, 1); *x0 = reduce_sum(r)", options));
  EXPECT_ERROR(compile, "more than once",
               passes_of("int a[1]; a[0] = atomicAdd(x1, 1); *x0 = reduce_sum(a[0])", options));
  EXPECT_ERROR(compile, "more than once",
               passes_of("int a[1]; auto p = a; a[0] = atomicAdd(x1, 1); *x0 = reduce_sum(*p)", options));
  EXPECT_EQ(
      passes_of("#define BOTH atomicAdd(&x1[0], 1); t = 2;\nint t = 0; if (i) { BOTH } *x0 = reduce_sum(t)",
                options),
      2);
  EXPECT_ERROR(compile, "write [=]",
               passes_of("int m = 7; *x0 = reduce(*x1, 0, [&](int a, int b) { return (a + b) % m; })"));
}

TEST(Passes, AnUnrelatedEffectHindersNothing) {
  const KernelOptions options{.preamble = "float square(float v) { return v * v; }"};
  for (const char* text : {"*x0 = reduce_sum(square(*x1)); if (i1 == 0) { atomic_add(x2(0), *x0); }",
                           "x2(i0, i1) = *x1; auto v = 2 * *x1; *x0 = reduce_sum(v)",
                           "atomic_add(x2(0), 1); float a = *x1, b = a * a; *x0 = reduce_sum(b)"}) {
    EXPECT_EQ(passes_of(text, options), 2) << text;
  }
}

TEST(Passes, AValueThatIsOnlyReadHindersNothingWhereReferencesAbound) {
  const KernelOptions options{
      .preamble =
          "using T = float; typedef double D; const T table[2] = {1, 2}; __device__ T state[2];"
          "struct V { T a; }; V operator+(const V& a, const V& b) { return {a.a + b.a}; }"
          "template <class U> U square(U v) { return v * v; } T cube(const T& v) { return v * v * v; }"
          "T first(const T* p) { return p[0]; } T look(int k) { return state[k]; } void set(T& v) { v = 1; "
          "}"};
  const auto passes = [&](const std::string& text) {
    return passes_of("T v = *x1, w; set(w);" + text, options);
  };
  for (const std::string read :
       {"square(v)", "cube(v)", "T(v) + (D)v", "__expf(v)", "first(table) + look(1)"}) {
    EXPECT_EQ(passes("*x0 = " + read + " / reduce_sum(v + " + read + ")"), 2) << read;
    EXPECT_EQ(passes("x2(i) = " + read + "; *x0 = reduce_sum(v) + reduce_max(v)"), 2) << read;
  }
  EXPECT_EQ(passes("T a[2] = {v, v}; *x0 = first(a) / reduce_sum(first(a) * v)"), 2);
  EXPECT_ERROR(compile, "more than once", passes("v = x2(i) = (set(v), x2(0)); *x0 = reduce_sum(v)"));
}

TEST(Passes, ReductionsAndAxesComeTogether) {
  EXPECT_ERROR(invalid_argument, "reduce_sum needs axes", ScalarKernel("*x0 = reduce_sum(*x1)"));
  EXPECT_ERROR(invalid_argument, "has no reduction", ScalarKernel("*x0 = *x1", {.reduce_axes = {0}}));
}

}  // namespace
}  // namespace scalarjit::test
