#include "core/dtype.hpp"

#include <array>
#include <cstring>

#include "core/architecture.hpp"
#include "core/scalar.hpp"
#include "support/expect_error.hpp"

namespace scalarjit {
namespace {

template <class T>
T stored_as(DType dtype, const Scalar& scalar) {
  std::array<std::byte, 16> bytes{};
  store_scalar(scalar, "s0", dtype, bytes.data());
  return std::bit_cast<std::array<T, 16 / sizeof(T)>>(bytes)[0];
}

TEST(DType, ParsesNamesAndAliasesInAnyCase) {
  for (const DType dtype : all_dtypes) {
    EXPECT_EQ(parse_dtype(name_of(dtype)), dtype);
    EXPECT_EQ(parse_dtype(cpp_name_of(dtype)), dtype);
  }
  EXPECT_EQ(parse_dtype("Float32"), DType::f32);
  EXPECT_EQ(parse_dtype("HALF"), DType::f16);
  EXPECT_EQ(parse_dtype("unsigned char"), DType::u8);
  EXPECT_EQ(parse_dtype("long long"), DType::i64);
  EXPECT_ERROR(type, "unknown type 'f33'", parse_dtype("f33"));
  EXPECT_ERROR(type, "unknown type ''", parse_dtype(""));
}

TEST(Scalar, ConvertsToItsDeclaredTypeOrFails) {
  EXPECT_EQ(stored_as<float>(DType::f32, 3), 3.0F);
  EXPECT_EQ(stored_as<float>(DType::f16, 0.5), 0.5F);
  EXPECT_EQ(stored_as<std::int8_t>(DType::i8, -128.0), -128);
  EXPECT_EQ(stored_as<std::uint64_t>(DType::u64, ~std::uint64_t{0}), ~std::uint64_t{0});
  EXPECT_ERROR(type, "s0 is 256, which u8 cannot hold", stored_as<int>(DType::u8, 256));
  EXPECT_ERROR(type, "2.5", stored_as<int>(DType::i32, 2.5));
  EXPECT_ERROR(type, "i64", stored_as<int>(DType::i64, 0x1p63));
  EXPECT_ERROR(type, "imaginary", stored_as<int>(DType::f32, std::complex<float>(0, 1)));
}

TEST(Architecture, ParsesTheUsualSpellings) {
  for (const char* text : {"sm_90", "SM90", "90", "9.0", "sm_90a", "compute_90"})
    EXPECT_EQ(parse_architecture(text).capability, 90);
  for (const char* text : {"", "sm_", "sm_50", "hopper"}) {
    EXPECT_ERROR(invalid_argument, "unknown architecture", parse_architecture(text));
  }
}

}  // namespace
}  // namespace scalarjit
