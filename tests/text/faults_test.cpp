#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "compile/files.hpp"
#include "expression/expression.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"
#include "support/typed.hpp"
#include "text/values.hpp"

// Ordinary C++ that a kernel could get silently wrong.

namespace scalarjit::test {
namespace {

using Text = WithValues;
using Kinds = std::vector<OperandKind>;
using testing::ElementsAre;
using testing::HasSubstr;

Kinds kinds_of(std::string_view text, const KernelOptions& options = {}) {
  return read_expression(text, options)->kinds;
}

std::vector<std::string> notes_of(std::string_view text, DType dtype = DType::f32) {
  const Layout layout{dtype, {100}};
  return ScalarKernel(text).inspect({layout, layout}, "sm_90").notes;
}

TEST_P(Text, IntegerPowersAreExact) {
  expect_values({{123456789, 0, DType::i64}, {3, 0, DType::i64}},
                {{"ipow(*x1, 2) == 15241578750190521", 1},
                 {"ipow(*x2, 39) == 4052555153018976267", 1},
                 {"sizeof(pow(*x2, 2))", 8},
                 {"pow(*x2, 33)", 5559060566555523},
                 {"pow(-*x2, *x2 + 2.0)", -243},
                 {"pow(*x2 * 1.0, *x2 * 11.0)", 5559060566555523},
                 {"pow(*x2 + 1, -1)", 0.25}});
}

TEST_P(Text, AHelperOverloadsCudasFunction) {
  expect_values({{9, 0, DType::f16}},
                {{"pow(9.f, 0.5f)", 3},
                 {"pow(*x1, 0.5f)", 3},
                 {"pow(2, 5)", 1},
                 {"pow(int8_t(2), 5LL)", 1},
                 {"max(1.5f, 2.5f) + max(1, 2, 3)", 8.5},
                 {"sqrt(4.f) + sqrt(4.0)", 1}},
                {.preamble = "int pow(int, int) { return 1; }\n"
                             "int max(int a, int b, int c) { return a + b + c; }\n"
                             "float sqrt(float) { return -1; }"});
}

TEST_P(Text, TemplatesTakeTheDecltypeOfAnElement) {
  expect_values({{1, 0, DType::i32}, {1.5, 0, DType::f32}},
                {{"convert<decltype(*x1)>(*x1 * 2)", 2},
                 {"bit_cast<decltype(*x1)>(*x2)", 0x3fc00000},
                 {"saturate<decltype(*x1)>(*x2)", 2},
                 {"(complex<decltype(*x2)>(*x2, 2) * 2).real()", 3},
                 {"sizeof(uniform<decltype(*x2)>(0, 0))", 4}});
}

TEST_P(Text, ANarrowConditionalKeepsItsLvalueAndItsVoid) {
  using Halves = std::vector<std::uint16_t>;
  const Flat<std::uint16_t> a(device(), Halves(2), DType::f16);
  const Flat<std::uint16_t> b(device(), Halves(2), DType::f16);
  const Flat<std::uint16_t> c(device(), {0x4400, 0xc400}, DType::f16);
  ScalarKernel("auto&& r = i % 2 ? *x0 : *x1; r = 1; *x2 > 0 ? pos(*x2) : neg(*x2)",
               {.preamble = "void pos(half& v) { v = 2; } void neg(half& v) { v = -2; }"})({a, b, c});
  EXPECT_EQ(a.read(), (Halves{0, 0x3c00}));
  EXPECT_EQ(b.read(), (Halves{0x3c00, 0}));
  EXPECT_EQ(c.read(), (Halves{0x4000, 0xc000}));
}

TEST_P(Text, AnAssignmentRoundsOnce) {
  expect_values({{1 + 0x1p-11 + 0x1p-40, 0, DType::f64},
                 {0x1p-40, 0, DType::f64},
                 {(1LL << 40) + (1LL << 32) + 1, 0, DType::i64}},
                {{"[&] { half h; h = *x1 * 1.0; return h; }()", 1.0009765625},
                 {"convert<half>(*x1)", 1.0009765625},
                 {"bfloat16(1 + 0x1p-8 + *x2)", 1 + 0x1p-7},
                 {"float8_e4m3(-1.0625 - *x2)", -1.125},
                 {"float8_e5m2(1.375 - *x2)", 1.25},
                 {"bfloat16(*x3)", 0x1p40 + 0x1p33},
                 {"bfloat16(int((1 << 30) + (1 << 22) + *x3 % 2))", 0x1p30 + 0x1p23},
                 {"convert<bfloat16>(*x3)", 0x1p40 + 0x1p33}});
}

TEST_P(Text, ASideEffectHappensOnceForEachElement) {
  const StridedShape rows{1001, 1003};
  const Flat output(device(), Ints(rows.count()));
  const Flat input(device(), Ints(rows.count()));
  ScalarKernel("*x0 = *x1 + atomicAdd(&n, 1)",
               {.preamble = "__device__ int n;"})({output.as(rows), input.as({{1001, 1003}, {1, 1001}})});
  Ints numbers = output.read();
  std::ranges::sort(numbers);
  EXPECT_TRUE(numbers == counting(rows.count()));
}

TEST_P(Text, AnElementsAddressMayGoToAFunction) {
  const Flat<float> sine(device(), {5}, DType::f32);
  const Flat<float> cosine(device(), {5}, DType::f32);
  ScalarKernel("sincosf(0, &*x0, &*x1)")({sine, cosine});
  EXPECT_EQ(sine.read()[0], 0);
  EXPECT_EQ(cosine.read()[0], 1);
  for (const char* text : {"*x0 = ((float*)&*x1)[1]", "*x0 = (double&)*x1",
                           "*x0 = reinterpret_cast<const complex64&>(*x1).im"}) {
    EXPECT_ERROR(compile, "only its current element", ScalarKernel(text)({sine, cosine})) << text;
  }
}

TEST_P(Text, AnAddressIsTakenAfterAnyCast) {
  const KernelOptions options{.preamble =
                                  "using P = int*; template <class T> using Ptr = T*;"
                                  "struct S { using p = int*; }; void set(P p, int v) { *p = v; }"};
  const Flat table(device(), Ints(6));
  std::vector<TensorView> items;
  for (std::int64_t k = 0; k < 6; ++k) items.push_back(TensorView(table).slice(0, k, k + 1));
  ScalarKernel(
      "set((P)&*x0, 1); set((Ptr<int>)&*x1, 2); set((S::p)&*x2, 3); set((decltype(&*x0))&*x3, 4);"
      "set((int* __restrict__)&*x4, 5); (*(int(*)[1])&*x5)[0] = 6",
      options)(items);
  EXPECT_EQ(table.read(), (Ints{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(kinds_of("constexpr int P = 3; *x0 = ((P) & *x1) + (sizeof(S) & *x1)", options),
            (Kinds{OperandKind::out, OperandKind::in}));
}

TEST_P(Text, TheLibraryAndTheCompilerReadTheSameText) {
  const Flat output(device(), Ints{1});
  ScalarKernel("#if 0\n*x0 = *x1\n#else\n*x0 = 3; // \\ \n*x0 += 4;\n#endif")({output});
  EXPECT_EQ(output.read(), Ints{7});
}

TEST_P(Text, AnEditedIncludedFileMakesANewKernel) {
  const ScratchFolder folder;
  const Flat output(device(), Ints{0});
  replace_file(folder.path() + "/outer.h",
               "#pragma once\n#include \"inner.h\"\nint twice() { return 2 * K; }");
  const std::string preamble = fmt::format("#include \"{0}/outer.h\"\n#include \"{1}/outer.h\"",
                                           folder.path(), std::filesystem::relative(folder.path()).native());
  for (const int value : {3, 4}) {
    replace_file(folder.path() + "/inner.h", fmt::format("#define K {}", value));
    ScalarKernel("*x0 = twice()", {.preamble = preamble})({output});
    EXPECT_EQ(output.read(), Ints{2 * value});
  }
}

INSTANTIATE_ON_CPU_AND_GPU(Text);

TEST(Reading, LetsNothingWithAnEffectRunTwice) {
  const std::string preamble =
      "__device__ int n; const int table[2] = {1, 2}; int bump() { return ++n; } int pure(int v) { return v; "
      "}";
  for (const char* text : {"*x0 = n++", "*x0 = bump()", "static int k; *x0 = ++k", R"(printf("a"); *x0 = 1)",
                           "*(int*)*x1 = 1; *x0 = 1",
                           R"(asm volatile("red.add.u32 [%0], 1;" :: "l"(*x1)); *x0 = 1)", "*x0 = clock()"}) {
    EXPECT_FALSE(typed(text, {.preamble = preamble})->effects.is_repeatable) << text;
  }
  EXPECT_TRUE(typed("*x0 = pure(table[*x1 & 1]) + exp(*x1) + uniform(1, i)", {.preamble = preamble})
                  ->effects.is_repeatable);
}

TEST(Reading, RefusesAnAddressThatLeavesItsElement) {
  for (const char* text :
       {"atomicAdd(&*x0, 1)", "*x0 = __ldg(&*x1)", "*x0 = (&*x1)[1]", "*x0 = *(&*x1 + *x2)",
        "auto* p = &*x1; *x0 = p[i]", "*x0 = next(&*x1)", "*x0 = (uint64_t)&*x1"}) {
    EXPECT_ERROR(compile, "kind as raw",
                 read_expression(text, {.preamble = "int next(const int* p) { return p[1]; }"}))
        << text;
  }
}

/// Compiles a text whose two operands are of one type.
void compile_with_pointers(std::string_view text, DType dtype = DType::f32) {
  const KernelOptions options{
      .preamble =
          "struct Two { float a, b; }; struct Bits { unsigned low : 23, high : 9; static const int n = 2; };"
          "using Pair = float[2]; typedef double D; struct Span { float* p; int n; };"
          "long bits(const double& v) { long r; memcpy(&r, &v, sizeof(r)); return r; }"
          "int bits(const float& v) { int r; memcpy(&r, &v, sizeof(r)); return r; }"
          "bool is_set(const float* p) { return p; } float second(const float* p, const float (&w)[2]) { "
          "return *p * w[1]; }"
          "void fill(float* p, int n) { for (int k = 0; k < n; ++k) p[k] = 1; }"
          "void fill_each(float** p, int n) { while (n--) **p++ = 1; }"};
  const std::vector<Layout> layouts(2, {dtype, {100}});
  (void)ScalarKernel(fmt::format("float t[2] = {{1, 2}}; {}; *x0 += *x1", text), options)
      .prepare(Device::host(), layouts);
}

TEST(Reading, HasTheCompilerCountTheBytesThatATextReaches) {
  std::string all;
  for (const char* eight :
       {"*x0 = ((const Pair&)*x1)[1]", "*x0 = (const D&)*x1", "*x0 = ((const Two*)&*x1)->b",
        "*x0 = ((const float(&)[2])*x1)[1]", "double d; memcpy(&d, &*x1, sizeof d)",
        "memcpy(t, &*x1, 2 * sizeof(float))", "memset(&*x0, 0, sizeof(Two))"}) {
    EXPECT_ERROR(compile, "only its current element", compile_with_pointers(eight)) << eight;
    all += fmt::format("{{ {}; }}", eight);
  }
  EXPECT_NO_THROW(compile_with_pointers(all, DType::f64));
  EXPECT_ERROR(compile, "only its current element",
               compile_with_pointers("memcpy(t, &*x1, 2 * sizeof(*x1))", DType::u8));
}

TEST(Reading, AllowsWhatOnlySeemsToLeaveTheElement) {
  EXPECT_NO_THROW(
      compile_with_pointers("*x0 = ((const Bits&)*x1).high; memcpy(t, &*x1, sizeof(*x1)); memcpy(t, &*x1, "
                            "sizeof(t) / 2); memcpy(t, &*x1, sizeof t[0]);"
                            "*x0 = bits(*x1); fill(&*x0, 1); *x0 = second(&*x1, t) + is_set(&*x1) + ((const "
                            "short unsigned*)&*x1)[1];"
                            "Span s{&*x0, 1}; for (int k = 0; k < s.n; ++k) s.p[k] = 1; float* p[2] = {&*x0, "
                            "&*x1}; fill_each(p, 2);"
                            "const float* a[] = {t, &*x1}; *x0 = a[0][1] + a[1][0]"));
}

TEST(Reading, RefusesBlockLevelCode) {
  const std::string preamble = "int lane() { return threadIdx.x % 32; }";
  for (const char* text :
       {"__syncthreads(); *x0 = 1", "*x0 = __shfl_xor_sync(~0u, *x1, 1)", "*x0 = blockIdx.x",
        "__shared__ int t[4]; *x0 = t[0]", "*x0 = lane()", R"(asm("mov.u32 %0, %laneid;" : "=r"(*x0)))"}) {
    EXPECT_ERROR(compile, "reductions", read_expression(text, {.preamble = preamble})) << text;
  }
  EXPECT_NO_THROW(read_expression("int blockDim = 2; *x0 = blockDim", {.preamble = preamble}));
}

TEST(Reading, RefusesToReadAStatedOutputBeforeItIsWritten) {
  const KernelOptions stated{.preamble = "void add(float& to) { to += 1; } void set(float& to) { to = 1; }",
                             .kinds = {OperandKind::out}};
  for (const char* text :
       {"*x0 += *x1", "*x0 = *x0 + 1", "float t = *x0; *x0 = t", "auto& r = *x0; ++r", "add(*x0)"}) {
    EXPECT_ERROR(compile, "state it as inout", read_expression(text, stated)) << text;
  }
  EXPECT_EQ(kinds_of("set(*x0)", stated), Kinds{OperandKind::out});
  EXPECT_EQ(kinds_of("if (i) *x0 = 1; *x0 += 1", stated), Kinds{OperandKind::inout});
}

TEST(Reading, RefusesANumberThatNoTypeHolds) {
  for (const char* text : {"*x0 = 100000002004087730000", "*x0 = 0x1'0000'0000'0000'0000"}) {
    EXPECT_ERROR(compile, "more than 64 bits", read_expression(text)) << text;
  }
  EXPECT_ERROR(compile, "too large", read_expression("*x0 = 1e39f"));
  EXPECT_NO_THROW(read_expression("*x0 = 18446744073709551615u + 1e39 + 1e-60f"));
}

TEST(Reading, IgnoresUnusedText) {
  const KernelOptions options{
      .preamble =
          "#define UNUSED (*x2 + i1)\nusing T = int; int mask(T a, T m) { return a & m; }\n"
          "void unused(int& v) { v = 1; }"};
  const auto expression = read_expression("*x0 = abs(*x1)", options);
  EXPECT_EQ(expression->kinds, (Kinds{OperandKind::out, OperandKind::in}));
  EXPECT_EQ(expression->uses.coordinates, 0U);
  EXPECT_ERROR(invalid_argument, "empty", read_expression("#if 0\n*x0 = *x1\n#endif"));
}

TEST(Reading, TakesTheLongestChainOfConditionals) {
  std::string text = "*x0 = ";
  while (text.size() < 65500) text += "i?*x1:";
  EXPECT_EQ(kinds_of(text + "0"), (Kinds{OperandKind::out, OperandKind::in}));
}

TEST(Notes, SayWhyAnOperandIsInout) {
  EXPECT_THAT(notes_of("*x0 = 1;\nauto& r = i ? *x1 : *x1;"),
              ElementsAre("x1 is inout because line 2 of the expression may bind a mutable reference to it",
                          HasSubstr("line 2 of the expression is outside the subset")));
  EXPECT_THAT(notes_of("if (*x1) *x0 = 1"), ElementsAre(HasSubstr("not on every path")));
}

TEST(Notes, PointOutADoubleThatSlowsFloats) {
  EXPECT_THAT(notes_of("*x0 = 0.5 * *x1 * (1 + erf(*x1))"), ElementsAre(HasSubstr("write 0.5f")));
  EXPECT_THAT(notes_of("*x0 = erf(*x1 * M_SQRT1_2)", DType::bf16),
              ElementsAre(HasSubstr("write float(M_SQRT1_2)")));
  EXPECT_THAT(notes_of("*x0 = *x1 * 0.5", DType::f64), ElementsAre());
  EXPECT_THAT(notes_of("const float c = 2 / 3.0; *x0 = *x1 * c + float(0.1)"), ElementsAre());
}

}  // namespace
}  // namespace scalarjit::test
