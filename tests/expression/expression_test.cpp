#include "expression/expression.hpp"

#include <string>
#include <vector>

#include "codegen/vocabulary.hpp"
#include "support/expect_error.hpp"
#include "support/typed.hpp"

namespace scalarjit {
namespace {

/// The inferred kinds, as in "out in".
std::string inferred(std::string_view text, const std::string& preamble = "") {
  const auto expression = read_expression(text, {.scalars = {DType::f32}, .preamble = preamble});
  std::string kinds;
  for (const OperandKind kind : expression->kinds)
    kinds.append(kinds.empty() ? "" : " ").append(name_of(kind));
  return kinds;
}

TEST(Expression, ReadsAreInputs) {
  for (const char* text : {
           "*x0 = *x1",
           "*x0 = s0 * *x1",
           "*x0 = (float)*x1 * (float)*x1",
           "*x0 = (float)(*x1)",
           "*x0 = 3 & *x1",
           "*x0 = (i + 1) & *x1",
           "*x0 = *(x1)",
           "*x0 = max(*x1, 0) + min(0, (*x1))",
           "*x0 = convert<int8_t>(*x1) + static_cast<float>(*x1) + float(*x1)",
           "*x0 = *x1 > 0 ? *x1 : -*x1",
           "*x0 = exp(s0 ? 1 : *x1)",
           "*x0 = x1->real() + (*x1).imag()",
           "const auto& r = *x1; *x0 = r",
           "float a[2] = {*x1, *x1}, b(*x1), c{*x1}; *x0 = a[(int)*x1] + b + c",
           "float v[] = {s0 * exp(s0), *x1, 0}; *x0 = v[1]",
           "float y = 0; if (*x1) y += *x1; *x0 = y",
           "auto twice = [](float v) { return 2 * v; }; *x0 = twice(*x1)",
           "*x0 = *x1 + sizeof(*x0)",
           "const float half = 0.5f; *x0 = half * *x1",
           "int half = 4; *x0 = max(half * *x1, 0)",
           "using T = float; *x0 = T(*x1) + (T)(*x1)",
           "struct P { float a, b; }; P p{*x1, *x1}; *x0 = p.a + P{*x1, 1}.b",
           "*x0 = [](float v) { return v; }(*x1)",
           "#define SQUARE(v) ((v) * (v))\n#define LOW(v) ((v) & 15)\n*x0 = SQUARE(LOW(*x1))",
           R"(float y; asm("abs.f32 %0, %1;" : "=f"(y) : "f"(*x1)); *x0 = y)",
       }) {
    EXPECT_EQ(inferred(text), "out in") << text;
  }
  EXPECT_EQ(inferred("*x0 = f(*x1, *x2)", "template <class T> T f(const T& a, T b) { return a & b; }"),
            "out in in");
  EXPECT_EQ(inferred("F f; *x0 = f(*x1)", "struct F { float operator()(const float& v) { return v; } };"),
            "out in");
  EXPECT_EQ(inferred("*x0 = *x2"), "out in in");
}

TEST(Expression, OnlyArgumentsForMutableReferencesAreInDoubt) {
  const std::string preamble =
      "float clamp(float v, float min, float max) { return v < min ? min : v > max ? max : v; }\n"
      "void split(float v, float& high, const float& scale, float& low) { high = v; low = scale; }\n"
      "template <class... T> void clear(T&... values) { ((values = 0), ...); }\n";
  EXPECT_EQ(inferred("*x0 = clamp(max(*x1, 0), 0, 6)", preamble), "out in");
  EXPECT_EQ(inferred("split(*x0, *x1, *x2, *x3)", preamble), "in inout in inout");
  EXPECT_EQ(inferred("split(f<1, 2>(), *x0, 1, *x1)", preamble), "inout inout");
  EXPECT_EQ(inferred("clear(*x0, *x1)", preamble), "inout inout");
  EXPECT_EQ(inferred("auto alias = split; alias(1, *x0, 1, *x1)", preamble), "inout inout");
}

TEST(Expression, DoubtMakesInout) {
  for (const char* text : {
           "*x0 += 1",
           "*x0 = *x0 + 1",
           "++*x0",
           "(*x0)--",
           "if (s0) *x0 = 1",
           "if (s0) (*x0) = 1",
           "if (s0) { *x0 = 1; }",
           "if (s0) s0; else *x0 = 1",
           "for (int k = 0; k < s0; ++k) *x0 = 1",
           "if (s0) return; *x0 = 1",
           "if (s0) goto end; *x0 = 1; end:",
           "s0 && (*x0 = 1)",
           "decltype(*x0) r = *x0; r = 1",
           "auto& r = s0 ? *x0 : *x0; r = 1",
           "(s0 ? *x0 : *x0) = 1",
           "float y; sincosf(1, &*x0, &y)",
           "*(int*)&*x0 = 1",
           "(int&)*x0 = 1",
           "reinterpret_cast<int&>(*x0) = 1",
           "x0->real(1)",
           "auto set = [](float& v) { v = 1; }; set(*x0)",
           "[](float& v) { v = 1; }(*x0)",
           "#define SAME(v) (v)\n++SAME(SAME(*x0))",
           "#define CLEAR(v) memset((void*)&v, 0, 4)\nCLEAR(*x0)",
           "struct R { float& v; }; R r{*x0}; r.v = 1",
           "struct R { float& v; }; R r = {*x0}; r.v = 1",
           "using R = float&; R r(*x0); r = 1",
           R"(asm("mov.f32 %0, 0f00000000;" : "=f"(*x0)))",
           "#define BEGIN if (s0) {\n#define END }\nBEGIN; *x0 = 1; END",
           "#define LEAVE return\nif (s0) LEAVE; *x0 = 1",
       }) {
    EXPECT_EQ(inferred(text), "inout") << text;
  }
  EXPECT_EQ(inferred("same(*x0) = 1", "template <class T> T& same(T& v) { return v; }"), "inout");
  EXPECT_EQ(inferred("set(*x0)", "template <class T> void set(T&& v) { v = 1; }"), "out");
}

TEST(Expression, AnAssignmentOnEveryPathIsAnOutput) {
  for (const char* text : {
           "{ *x0 = 1; }",
           "auto& r = *x0; r = 1",
           "float& r{*x0}; r = 1",
           "auto p = x0; *p = 1",
           "if (s0) { *x0 = 1; return; } *x0 = 2",
           "do { *x0 = 1; } while (0)",
           "struct P { float a; }; *x0 = P{1}.a",
           "#define SET(v) v = 1\nSET(*x0)",
           "#define SAME(v) (v)\nSAME(*x0) = 1",
           "#define X *x0\nX = 1",
           "if (s0) *x0 = 1; else *x0 = 2",
           "if (s0) { float y = 1; *x0 = y; } else if (i) *x0 = 2; else { *x0 = 3; } *x0 += 1",
           "if (s0) if (i) *x0 = 1; else *x0 = 2; else *x0 = 3",
           "if (s0) *x0 = 1; *x0 = 2",
           "do { break; } while (0); switch (i) { case 1: break; } *x0 = 1",
       }) {
    EXPECT_EQ(inferred(text), "out") << text;
  }
  for (const char* text : {
           "if (s0) *x0 = 1; else if (i) *x0 = 2",
           "if (s0) if (i) *x0 = 1; else *x0 = 2",
           "if (*x0) *x0 = 1; else *x0 = 2",
           "if (s0) *x0 = 1; else *x0 = *x0 + 1",
           "if (s0) *x0 = 1; else { if (i) return; *x0 = 2; }",
           "while (s0) if (i) *x0 = 1; else *x0 = 2",
           "do { if (s0) break; *x0 = 1; } while (0)",
           "switch (i) { case 0: *x0 = 1; }",
           "auto set = [&] { *x0 = 1; }",
           "#define WHEN(c) if (c)\nWHEN(s0) { *x0 = 1; }",
       }) {
    EXPECT_EQ(inferred(text), "inout") << text;
  }
}

TEST(Expression, OutputsStandAnywhere) {
  EXPECT_EQ(inferred("*x0 = *x2 = *x1"), "out in out");
  EXPECT_EQ(inferred("for (;;) { break; } *x1 = *x0; *x1 += 1; *x2 = *x1;"), "in out out");
  EXPECT_EQ(inferred("float y0 = *x0; float y1 = (-(1.0/0.0)); float y2 = max(y0, y1); *x1 = y2;"), "in out");
}

TEST(Expression, CommentsLiteralsLocalsAndMembersAreNotOperands) {
  for (const char* text : {
           "*x0 = 1 // *x5 \\\n *x6 )",
           "/* x7 { */ *x0 = 1'000 + '\\'' + '}' \\",
           "*x0 = \"x1 \\\" (\"[0] + R\"a(x2 )\" ()a\"[0]",
           "float x2 = 1, s1 = 2, *x3 = &x2; *x0 = x2 + s1 + x3[0]",
           "struct P { float x1, x2; } p{}; *x0 = p.x1 + (&p)->x2",
           "auto f = [](float x1, float s3) { return x1 + s3; }; *x0 = f(1, 2)",
           "complex<float> x1 = 1; auto [x2, x3] = pair(); *x0 = x1 + x2 + x3",
           "#define F(x1) (x1 + 1)\n*x0 = F(2)",
       }) {
    EXPECT_EQ(inferred(text), "out") << text;
  }
  EXPECT_EQ(inferred("{ float x1 = 0; } *x0 = *x1"), "out in");
}

TEST(Expression, FindsIndicesOutsideTheUsersOwn) {
  const auto uses_i = [](const char* text) { return read_expression(text)->uses.uses_flat_index; };
  EXPECT_FALSE(uses_i("for (int i = 0; i < 3; ++i) if (i) *x0 += i; else { *x0 -= i; }"));
  EXPECT_FALSE(uses_i("int a = 1, i = 2; *x0 = a * i"));
  EXPECT_TRUE(uses_i("for (int i = 0; i < 3; ++i) *x0 += i; *x0 += i"));
  EXPECT_TRUE(uses_i("if (*x0) for (int i = 0; i < 3; ++i) *x0 += i; else *x0 = i"));
  EXPECT_TRUE(uses_i("int a = 2; *x0 = max(a, i)"));
  EXPECT_TRUE(uses_i("int a = f<1, i>(); *x0 = a"));
  EXPECT_TRUE(uses_i("int a = 2; *x0 = a * i"));
  EXPECT_TRUE(uses_i("#define PLUS +\n*x0 = 1 PLUS i"));
  EXPECT_EQ(read_expression("*x0 = i0 + (float)i31")->uses.coordinates, 0x80000001U);
  EXPECT_EQ(
      read_expression("*x0 = i0(i1)", {.preamble = "float i0(float v) { return v; }"})->uses.coordinates, 2U);
}

TEST(Expression, RecognisesTheCopyAndTypeNames) {
  const auto copy = read_expression("\xEF\xBB\xBF; * x0=*x1 ;; // copy\r\n");
  EXPECT_TRUE(copy->is_copy);
  EXPECT_EQ(copy->text, "; * x0=*x1 ;; // copy\n");
  EXPECT_FALSE(read_expression("*x0 = *x1 + 0")->is_copy);
  EXPECT_FALSE(read_expression("*x0 = *x1", {.kinds = {OperandKind::out, OperandKind::raw}})->is_copy);
  using enum ir::Header;
  const auto headers = [](std::string_view text, const KernelOptions& options = {}) {
    return headers_for(*test::typed(text, options), {});
  };
  EXPECT_EQ(headers("*x0 = *x1"), std::set{prelude});
  EXPECT_EQ(headers("*x0 = half(1)"), (std::set{prelude, narrow}));
  EXPECT_EQ(headers("*x0 = C(i).real()", {.preamble = "using C = complex64;"}), (std::set{prelude, complex}));
}

TEST(Expression, IsHarmlessOnlyIfNoValueCanUpsetIt) {
  for (const char* text : {"*x0 = *x1", "*x0 += *x1 * -1.5f; *x2 = *x1 > 0 ? i : (i0 ^ 'a')"})
    EXPECT_TRUE(test::typed(text)->effects.is_harmless) << text;
  for (const char* text :
       {"*x0 = *x1 / *x2", "*x0 %= *x1", "*x0 = *(\"ab\" + *x1)", "int t[2] = {3, 4}; *x0 = t[*x1]",
        "*x0 = *x1; while (*x0 != 1) *x0 -= 2", "assert(*x1); *x0 = 1", "#define i3 (1 / *x1)\n*x0 = i3"})
    EXPECT_FALSE(test::typed(text)->effects.is_harmless) << text;
  EXPECT_FALSE(
      test::typed("*x0 = i0(*x1)", {.preamble = "int i0(int v) { return 1 / v; }"})->effects.is_harmless);
  EXPECT_FALSE(
      test::typed("*x0 = *(x1 + *x2)", {.kinds = {OperandKind::out, OperandKind::raw}})->effects.is_harmless);
}

TEST(Expression, NeighboursPointToRaw) {
  for (const char* text :
       {"*x0 = x1[1]", "*x0 = *(x1 + 1)", "*x0 = *(1 + x1)", "*x0 = *x1++", "*x0 = *--x1"}) {
    EXPECT_ERROR(compile, "kind as raw", read_expression(text)) << text;
    EXPECT_NO_THROW(read_expression(text, {.kinds = {OperandKind::automatic, OperandKind::raw}})) << text;
  }
}

TEST(Expression, SlipsAreNotTakenForWrites) {
  for (const char* text :
       {"*x0 = x1", "x1 = 1", "*x0 = x1 * 2", "*x0 = 2 / x1", "*x0 = x1 > 0", "*x0 += x1"}) {
    EXPECT_ERROR(compile, "as *x1", read_expression(text)) << text;
  }
  for (const char* text :
       {"*x0 = *x1 \u2212 1", "*x0 = *x1\u00a0+ 1", "*x0 = 2 \u00d7 *x1", "\u2018*x0 = 1\u2019"}) {
    EXPECT_ERROR(compile, "plain ASCII", read_expression(text)) << text;
  }
  EXPECT_EQ(inferred("float \u03b1 = *x1; *x0 = \u03b1; // \u2212"), "out in");
  EXPECT_EQ(inferred("*x0 = *x1 plus 1"), "out in");
  EXPECT_EQ(inferred("*x0 xor_eq 1"), "inout");
  EXPECT_EQ(inferred("#define GETS =\n*x0 GETS 1"), "out");
}

TEST(Expression, FaultsShowTheirLineAndACaret) {
  EXPECT_ERROR(compile,
               "line 2 of the expression: this '(' is never closed\n  /*é*/\t*x0 = f(1;\n       \t       ^",
               read_expression("int a;\n/*é*/\t*x0 = f(1;\nint b;"));
  EXPECT_ERROR(compile, "line 1 of the preamble: this '}' closes nothing",
               read_expression("*x0 = 1", {.preamble = "}"}));
  EXPECT_ERROR(compile, "does not match", read_expression("*x0 = (1]"));
  EXPECT_ERROR(compile, "comment is never closed", read_expression("*x0 = 1 /* a"));
  EXPECT_ERROR(compile, "string is never closed", read_expression("*x0 = \"a\n\""));
  EXPECT_ERROR(compile, "raw string is never closed", read_expression("*x0 = R\"a"));
  EXPECT_ERROR(compile, "zero byte", read_expression(std::string_view("*\0x\0", 4)));
  EXPECT_ERROR(compile, "s1 has no type", read_expression("*x0 = s1", {.scalars = {DType::f32}}));
  EXPECT_ERROR(invalid_argument, "empty", read_expression(" ; // nothing"));
  EXPECT_ERROR(invalid_argument, "writes no operand", read_expression("*x0 + *x1"));
  EXPECT_ERROR(invalid_argument, "never assigns *x1",
               read_expression("*x0 = 1", {.kinds = {OperandKind::out, OperandKind::out}}));
}

TEST(Expression, LimitsAreExact) {
  const auto nested = [](int depth) {
    return "*x0 = " + std::string(depth, '(') + "1" + std::string(depth, ')');
  };
  const auto padded = [](int bytes) { return "*x0 = 1" + std::string(bytes - 7, ' '); };
  EXPECT_NO_THROW(read_expression(nested(128)));
  EXPECT_ERROR(limit, "128 deep", read_expression(nested(129)));
  EXPECT_NO_THROW(read_expression(padded(65536)));
  EXPECT_ERROR(limit, "64 KiB", read_expression(padded(65537)));
  EXPECT_EQ(read_expression("*x31 = 1")->kinds.size(), 32U);
  EXPECT_ERROR(limit, "32 operands", read_expression("*x32 = 1"));
  // In opaque text such a name may be the text's own.
  EXPECT_EQ(read_expression("int x99[1]; x99[0] = 1; *x0 = x99[0]")->kinds.size(), 1U);
  EXPECT_NO_THROW(read_expression("*x0 = s31", {.scalars = std::vector(32, DType::f32)}));
  EXPECT_ERROR(limit, "33 scalars", read_expression("*x0 = 1", {.scalars = std::vector(33, DType::f32)}));
}

}  // namespace
}  // namespace scalarjit
