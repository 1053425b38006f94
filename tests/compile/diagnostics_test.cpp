#include "compile/diagnostics.hpp"

#include <gtest/gtest.h>

#include "compile/host_compiler.hpp"
#include "compile/nvrtc.hpp"
#include "support/plain_kernel.hpp"

namespace scalarjit {
namespace {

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
  const std::string message =
      message_for(test::plain_kernel("int unused = 1;\n\t/* é中 */ *data = missing;"));
  EXPECT_TRUE(message.starts_with("line 2 of the expression: ")) << message;
  EXPECT_LT(message.find("missing"), message.find('\n')) << message;
  EXPECT_EQ(after_first_line(message),
            "  \t/* é中 */ *data = missing;\n"
            "  \t                 ^");
}

TEST_P(Diagnostics, TakeOutWhatCodegenPutIn) {
  KernelSource source =
      test::plain_kernel(fmt::format("  *data = value ? {0}1 : {0}missing;", widening_marker), "int",
                         "namespace sj { __device__ int wide; }");
  source.expression = "*data = value ? 1 : missing;";
  EXPECT_EQ(after_first_line(message_for(source)),
            "  *data = value ? 1 : missing;\n"
            "                      ^");
}

TEST_P(Diagnostics, BlameTheLineThatInstantiatedATemplate) {
  const std::string message =
      message_for(test::plain_kernel("*data = 0;\nneeds_a_member(value);\n*data = 1;"));
  EXPECT_TRUE(message.starts_with("line 2 of the expression: ")) << message;
  EXPECT_TRUE(after_first_line(message).starts_with("  needs_a_member(value);\n")) << message;
}

TEST_P(Diagnostics, NameThePreamble) {
  const std::string message = message_for(test::plain_kernel("", "int", "\n#include <missing.h>"));
  EXPECT_TRUE(message.starts_with("line 2 of the preamble: ")) << message;
}

TEST_P(Diagnostics, StayInsideTheUsersText) {
  const std::string message = message_for(test::plain_kernel("*data = 1 +\n"));
  EXPECT_TRUE(message.starts_with("line 1 of the expression: ")) << message;
  EXPECT_EQ(after_first_line(message),
            "  *data = 1 +\n"
            "             ^");
}

TEST_P(Diagnostics, ShowTheLogOfAnErrorWithNoPlace) {
  const std::string message =
      message_for(test::plain_kernel("*data = undefined();", "int", "int undefined();"));
  EXPECT_TRUE(message.starts_with("the kernel does not compile")) << message;
  EXPECT_NE(message.find("undefined"), std::string::npos) << message;
}

INSTANTIATE_TEST_SUITE_P(, Diagnostics, testing::Bool(),
                         [](const auto& each) { return each.param ? "host" : "nvrtc"; });

TEST(CompileLog, FollowsClangsNotesBackToTheUser) {
  const CompileError error = explain_compile_log(test::plain_kernel("*data = 0; needs_a_member(value);"),
                                                 "plain.cu:3:59: error: 'int' is not a structure\n"
                                                 "expression:1:12: note: in instantiation requested here\n");
  EXPECT_STREQ(error.what(),
               "line 1 of the expression: 'int' is not a structure\n"
               "  *data = 0; needs_a_member(value);\n"
               "             ^");
}

}  // namespace
}  // namespace scalarjit
