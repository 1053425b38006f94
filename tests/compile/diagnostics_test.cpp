#include "compile/diagnostics.hpp"

#include <gtest/gtest.h>

#include "codegen/render.hpp"
#include "compile/host_compiler.hpp"
#include "compile/nvrtc.hpp"
#include "plan/broadcast.hpp"
#include "plan/plan.hpp"

namespace scalarjit {
namespace {

KernelSource source_of(std::string_view text, const std::string& preamble = "", DType dtype = DType::i32) {
  const auto expression = read_expression(text, {.preamble = preamble});
  return render(
      *make_plan(make_call(expression, std::vector<Layout>(expression->kinds.size(), {dtype, {100}})), {})
           .spec);
}

/// The parameter says whether the compiler is the host's.
class Diagnostics : public testing::TestWithParam<bool> {
 protected:
  static std::string message_for(const KernelSource& source) {
    try {
      compile(GetParam() ? host_recipe(source) : nvrtc_recipe(source, {90}));
    } catch (const CompileError& error) {
      EXPECT_EQ(error.source(), source.text);
      EXPECT_FALSE(error.log().empty());
      return error.what();
    }
    return "compiled";
  }
};

std::string after_first_line(const std::string& message) { return message.substr(message.find('\n') + 1); }

TEST_P(Diagnostics, ShowTheUsersLineWithACaret) {
  const std::string message = message_for(source_of("int unused = 1;\n\t/* é中 */ *x0 = missing;"));
  EXPECT_TRUE(message.starts_with("line 2 of the expression: ")) << message;
  EXPECT_LT(message.find("missing"), message.find('\n')) << message;
  EXPECT_EQ(after_first_line(message),
            "  \t/* é中 */ *x0 = missing;\n"
            "  \t               ^");
}

TEST_P(Diagnostics, TakeOutWhatCodegenPutIn) {
  EXPECT_EQ(after_first_line(message_for(source_of("*x0 = *x1 ? *x1 : missing;", "", DType::f16))),
            "  *x0 = *x1 ? *x1 : missing;\n"
            "                    ^");
}

TEST_P(Diagnostics, LeadFromPrintedCodeBackIntoAHelper) {
  const std::string message = message_for(source_of(
      "*x0 = f(*x1) + 1", "\nfloat f(float v) {\n  float cube = ipow(v, 3);\n  return cube * cube;\n}"));
  EXPECT_TRUE(message.starts_with("line 3 of the preamble: ")) << message;
  EXPECT_NE(message.find("ipow takes integers"), std::string::npos) << message;
}

TEST_P(Diagnostics, BlameTheLineThatInstantiatedATemplate) {
  const std::string message = message_for(source_of("int a[1] = {};\n*x0 = bit_cast<double>(a);\n*x0 += 1;"));
  EXPECT_TRUE(message.starts_with("line 2 of the expression: ")) << message;
  EXPECT_TRUE(after_first_line(message).starts_with("  *x0 = bit_cast<double>(a);\n")) << message;
}

TEST_P(Diagnostics, NameThePreamble) {
  const std::string message = message_for(source_of("*x0 = 1", "\n#include <missing.h>"));
  EXPECT_TRUE(message.starts_with("line 2 of the preamble: ")) << message;
}

TEST_P(Diagnostics, StayInsideTheUsersText) {
  const std::string message = message_for(source_of("*x0 = 1 +\n"));
  EXPECT_TRUE(message.starts_with("line 1 of the expression: ")) << message;
  EXPECT_EQ(after_first_line(message),
            "  *x0 = 1 +\n"
            "           ^");
}

TEST_P(Diagnostics, ShowTheLogOfAnErrorWithNoPlace) {
  const std::string message = message_for(source_of("*x0 = undefined();", "int undefined();"));
  EXPECT_TRUE(message.starts_with("the kernel does not compile")) << message;
  EXPECT_NE(message.find("undefined"), std::string::npos) << message;
}

INSTANTIATE_TEST_SUITE_P(, Diagnostics, testing::Bool(),
                         [](const auto& each) { return each.param ? "host" : "nvrtc"; });

TEST(CompileLog, FollowsClangsNotesBackToTheUser) {
  // The third line of the printed statement is "  *x0 = 1 + missing;".
  const CompileError error = explain_compile_log(source_of("*x0  =  1  +  missing", "", DType::f32),
                                                 "plain.cu:3:59: error: 'int' is not a structure\n"
                                                 "statement:3:13: note: in instantiation requested here\n");
  EXPECT_STREQ(error.what(),
               "line 1 of the expression: 'int' is not a structure\n"
               "  *x0  =  1  +  missing\n"
               "                ^");
  const TextPlace place = error.subject().place.value_or(TextPlace{});
  EXPECT_EQ(std::tie(place.file, place.line, place.column), std::tuple("expression", 1, 15));
}

}  // namespace
}  // namespace scalarjit
