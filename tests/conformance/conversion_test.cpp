
#include <cmath>
#include <cstring>
#include <deque>
#include <random>

#include "conformance/buffer.hpp"
#include "conformance/reference.hpp"
#include "core/dtype.hpp"
#include "runtime/copy_kernel.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using Bytes = std::vector<std::byte>;

void append_value(Bytes& bytes, DType dtype, const Value& value) {
  bytes.resize(bytes.size() + size_of(dtype));
  write_element(dtype, &bytes[bytes.size() - size_of(dtype)], value);
}

/// Every value of an 8- or 16-bit type. For a wider one: special values, the neighbours of every power of
/// two, the ties of every narrow float with their neighbours, and random bits.
Bytes source_values(DType dtype) {
  const int size = size_of(dtype);
  Bytes bytes;
  if (size <= 2) {
    for (int bits = 0; bits < 1 << (8 * size); ++bits) {
      for (int k = 0; k < size; ++k) bytes.push_back(static_cast<std::byte>(bits >> (8 * k)));
    }
    return bytes;
  }
  for (const long double sign : {1, -1}) {
    const auto add = [&](long double real) { append_value(bytes, dtype, {sign * real, 0, DType::f64}); };
    for (const long double real :
         {0.0F, 448.0F, 464.0F, 465.0F, 61439.0F, 61440.0F, 65519.0F, 65520.0F, INFINITY, NAN})
      add(real);
    for (int exponent = -152; exponent <= 130; ++exponent) {
      const long double power = std::ldexp(1.0L, exponent);
      for (const long double near : {power - 1, power, power + 1}) add(near);
      for (const int kept_bits : {0, 1, 2, 3, 7, 10, 23}) {
        for (const int odd : {1, 3}) {
          const long double tie = power + std::ldexp(odd * power, -kept_bits - 1);
          for (const long double nudge : {0.0L, 0x1p-23L, -0x1p-23L, 0x1p-40L}) add(tie + nudge * power);
        }
      }
    }
    append_value(bytes, dtype, {0, sign});
  }
  std::minstd_rand random(size);
  for (int k = 0; k < 4096 * size; ++k) bytes.push_back(static_cast<std::byte>(random() >> 8));
  return bytes;
}

class Conversion : public OnEachDevice {
 protected:
  /// Runs a kernel whose last operand holds `source`, and returns the other operands.
  static std::vector<Bytes> convert_all(const std::string& text, Span<DType> targets, DType from,
                                        const Bytes& source) {
    const std::int64_t count = std::ssize(source) / size_of(from);
    std::deque<Buffer> buffers;
    std::vector<TensorView> views;
    for (const DType to : targets) {
      views.push_back(
          {buffers.emplace_back(device(), Bytes(count * size_of(to))).data(), to, {count}, device()});
    }
    const Buffer input(device(), source);
    views.push_back({input.data(), from, {count}, device()});
    const ScalarKernel kernel(text);
    kernel(views);
    std::vector<Bytes> results;
    for (const Buffer& buffer : buffers) results.push_back(buffer.bytes());
    return results;
  }

  template <class To, class From>
  static std::vector<To> copied(DType to, DType from, const std::vector<From>& values) {
    Bytes source(values.size() * sizeof(From));
    std::memcpy(source.data(), values.data(), source.size());
    const Bytes result = convert_all("*x0 = *x1", {to}, from, source)[0];
    std::vector<To> converted(values.size());
    std::memcpy(converted.data(), result.data(), result.size());
    return converted;
  }
};

TEST_P(Conversion, EveryPairOfTypesMatchesTheReference) {
  std::string text;
  for (std::size_t k = 0; k < number_dtypes.size(); ++k) {
    text +=
        "*x" + std::to_string(k) + " = convert<" + std::string(cpp_name_of(number_dtypes[k])) + ">(*x17);\n";
  }
  for (const DType from : number_dtypes) {
    const Bytes source = source_values(from);
    const std::vector<Bytes> results = convert_all(text, number_dtypes, from, source);
    for (std::size_t k = 0; k < number_dtypes.size(); ++k) {
      const DType to = number_dtypes[k];
      for (std::size_t n = 0; n < source.size() / size_of(from); ++n) {
        const Value value = read_element(from, &source[n * size_of(from)]);
        std::array<std::byte, 16> expected{};
        write_element(to, expected.data(), value);
        const std::byte* actual = &results[k][n * size_of(to)];
        if (same_value(to, actual, expected.data())) continue;
        ADD_FAILURE() << name_of(from) << " " << value.real << " to " << name_of(to) << " gave "
                      << read_element(to, actual).real << ", not " << read_element(to, expected.data()).real;
        break;
      }
    }
  }
}

// These figures come from PyTorch on CUDA, so they check the reference's rules too.

TEST_P(Conversion, BoolsAreZeroOrOne) {
  using Flags = std::vector<std::uint8_t>;
  EXPECT_EQ(copied<int>(DType::i32, DType::boolean, Flags{0, 1, 2, 255}), (std::vector{0, 1, 1, 1}));
  EXPECT_EQ(copied<std::uint8_t>(DType::boolean, DType::i64, std::vector<std::int64_t>{256, 1LL << 32}),
            (Flags{1, 1}));
  EXPECT_EQ(copied<std::uint8_t>(DType::boolean, DType::f32, std::vector{0.5F, NAN, -0.0F}),
            (Flags{1, 1, 0}));
}

TEST_P(Conversion, FloatsOutsideAnIntegersRange) {
  const std::vector values = {3e9F, INFINITY, -INFINITY, NAN, -1.5F, 300.0F};
  EXPECT_EQ(copied<std::uint8_t>(DType::u8, DType::f32, values),
            (std::vector<std::uint8_t>{0, 255, 0, 0, 255, 44}));
  EXPECT_EQ(copied<std::int8_t>(DType::i8, DType::f32, values),
            (std::vector<std::int8_t>{-1, -1, 0, 0, -1, 44}));
  EXPECT_EQ(copied<int>(DType::i32, DType::f32, values),
            (std::vector{INT32_MAX, INT32_MAX, INT32_MIN, 0, -1, 300}));
}

TEST_P(Conversion, NarrowingFloats) {
  EXPECT_EQ(copied<std::uint16_t>(DType::bf16, DType::f32, std::vector{0x7F800001, 0x3F808000, 0x3F818000}),
            (std::vector<std::uint16_t>{0x7FFF, 0x3F80, 0x3F82}));
  EXPECT_EQ(copied<std::uint8_t>(DType::f8e4m3, DType::f32, std::vector{1000.0F})[0], 0x7E);
  EXPECT_EQ(copied<std::uint8_t>(DType::f8e5m2, DType::f32, std::vector{1e6F})[0], 0x7C);
}

TEST_P(Conversion, ComplexToReal) {
  using Complex = std::complex<float>;
  EXPECT_EQ(copied<std::uint8_t>(DType::boolean, DType::c64, std::vector{Complex(0, 1)})[0], 1);
  EXPECT_EQ(copied<float>(DType::f32, DType::c64, std::vector{Complex(2, 3)})[0], 2.0F);
}

TEST_P(Conversion, OnlyTheStandInForPyTorchRoundsTwice) {
  const auto expect = [](DType to, DType from, auto value, std::uint16_t once, std::uint16_t twice) {
    const Flat<decltype(value)> source(device(), {value}, from);
    const Flat<std::uint16_t> result(device(), {0}, to);
    copy_(result, source);
    EXPECT_EQ(result.read()[0], once) << name_of(from);
    torch_copy_kernel(to, from)({result, source});
    EXPECT_EQ(result.read()[0], twice) << name_of(from);
    fill(result, value);
    EXPECT_EQ(result.read()[0], once) << name_of(from);
  };
  expect(DType::f16, DType::f64, 1 + 0x1p-11 + 0x1p-30, 0x3C01, 0x3C00);
  expect(DType::bf16, DType::i32, (1 << 30) + (1 << 22) + 1, 0x4E81, 0x4E80);
}

INSTANTIATE_ON_EACH_DEVICE(Conversion);

}  // namespace
}  // namespace scalarjit::test
