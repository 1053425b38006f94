#include "cases/syntax.hpp"

#include <cmath>

#include "support/expect_error.hpp"

namespace scalarjit {
namespace {

TEST(Syntax, ReadsShapesAsPeopleWriteThem) {
  for (const char* text :
       {"4,8", "4x8", "4X8", "4 x 8", "4\u00d78", "4 8", "(4, 8)", "[4, 8]", " (4,8,) \r\n"}) {
    EXPECT_EQ(parse_integers(text), (std::vector<std::int64_t>{4, 8})) << text;
  }
  EXPECT_EQ(parse_integers("(4,)"), std::vector<std::int64_t>{4});
  EXPECT_EQ(parse_integers("-1,+2"), (std::vector<std::int64_t>{-1, 2}));
  EXPECT_TRUE(parse_integers("()").empty());
}

TEST(Syntax, RefusesOtherShapes) {
  for (const char* text : {"4,,8", ",", "4x", "4.5", "4-8", "(4, 8]", "a", "1e3", "99999999999999999999"}) {
    EXPECT_ERROR(invalid_argument, text, parse_integers(text));
  }
}

TEST(Syntax, ReadsOperands) {
  EXPECT_EQ(parse_operand("Float16", {4, 8}), (Layout{DType::f16, {4, 8}}));
  EXPECT_EQ(parse_operand("f32:1,4@3", {4, 8}), (Layout{DType::f32, StridedShape({4, 8}, {1, 4}, 3)}));
  EXPECT_EQ(parse_operand("u8[10]@2", {4, 8}), (Layout{DType::u8, StridedShape({10}, {1}, 2)}));
  EXPECT_EQ(parse_operand("u8:8,-1", {4, 8}), (Layout{DType::u8, StridedShape({4, 8}).flip(1)}));
  EXPECT_ERROR(type, "'f33'", parse_operand("f33", {4}));
  EXPECT_ERROR(shape, "needs 2 strides", parse_operand("f32:1", {4, 8}));
  EXPECT_ERROR(shape, "at least 3", parse_operand("f32:-1@0", {4}));
  EXPECT_ERROR(invalid_argument, "offset 'x'", parse_operand("f32@x", {4}));
}

TEST(Syntax, ScalarsKeepTheirValues) {
  const std::vector<std::pair<const char*, Scalar>> table = {{"-9223372036854775807", -9223372036854775807},
                                                             {"18446744073709551615", ~std::uint64_t{0}},
                                                             {"-2.5E-3", -2.5e-3},
                                                             {"-Inf", -HUGE_VAL},
                                                             {"True", 1},
                                                             {"2j", std::complex(0.0, 2.0)},
                                                             {"1-0.5i", std::complex(1.0, -0.5)}};
  for (const auto& [text, scalar] : table) {
    EXPECT_TRUE(parse_scalar(text).value() == scalar.value()) << text;
    EXPECT_TRUE(parse_scalar(to_string(scalar)).value() == scalar.value()) << text;
  }
  EXPECT_TRUE(std::signbit(std::get<double>(parse_scalar(to_string(Scalar(-0.0))).value())));
  for (const char* text : {"1,5", "1+2", "two", "1e999"})
    EXPECT_ERROR(invalid_argument, text, parse_scalar(text));
}

TEST(Syntax, ReadsSizes) {
  EXPECT_EQ(parse_bytes("4096"), 4096);
  EXPECT_EQ(parse_bytes("64KB"), 65536);
  EXPECT_EQ(parse_bytes("1.5 MiB"), 1572864);
  EXPECT_EQ(parse_bytes("2g"), 2147483648);
  for (const char* text : {"0", "-1MB", "MB", "3 cows", "nan"})
    EXPECT_ERROR(invalid_argument, text, parse_bytes(text));
}

}  // namespace
}  // namespace scalarjit
