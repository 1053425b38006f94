#include <bit>
#include <cmath>
#include <utility>

#include "conformance/trial.hpp"
#include "scalarjit/copy.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"
#include "text/microscaling.hpp"
#include "text/values.hpp"

namespace scalarjit::test {
namespace {

using SmallTypes = WithValues;
using Codes = std::vector<std::uint8_t>;

TEST_P(SmallTypes, EveryByteUnpacksAndPacksAgain) {
  const Codes all = counting<std::uint8_t>(256);
  const Flat<float> values(device(), std::vector<float>(5 * all.size()), DType::f32);
  const Flat<std::uint8_t> again(device(), Codes(3 * all.size()), DType::u8);
  const Flat<std::uint8_t> bytes(device(), all, DType::u8);
  std::vector<TensorView> views;
  for (int k = 0; k < 5; ++k) views.push_back(values.as({{256}, {1}, k * std::int64_t{256}}));
  std::uint8_t* next = again.data();
  for (const DType dtype : {DType::f4e2m1x2, DType::i4x2, DType::f8e8m0}) {
    views.push_back({std::exchange(next, next + 256), dtype, {256}, device()});
    views.push_back({bytes.data(), dtype, {256}, device()});
  }
  const ScalarKernel kernel(
      R"(*x0 = x6->low(); *x1 = x6->high(); *x2 = x8->low(); *x3 = x8->high(); *x4 = *x10;
                               *x5 = {*x0, *x1}; *x7 = int4x2(*x2, x8->high()); *x9 = *x4;)");
  kernel(views);

  const std::vector<float> found = values.read();
  for (unsigned byte = 0; byte < 256; ++byte) {
    const auto int4 = [](unsigned code) { return static_cast<float>(code) - (code < 8 ? 0.0F : 16.0F); };
    EXPECT_EQ(found[byte], e2m1_value(byte % 16));
    EXPECT_EQ(found[256 + byte], e2m1_value(byte / 16));
    EXPECT_EQ(found[512 + byte], int4(byte % 16));
    EXPECT_EQ(found[768 + byte], int4(byte / 16));
    EXPECT_TRUE(byte == 255 ? std::isnan(found[1024 + byte]) : found[1024 + byte] == e8m0_value(byte))
        << byte;
  }
  EXPECT_EQ(again.read(), counting<std::uint8_t>(3 * all.size()));
}

TEST_P(SmallTypes, PairsCanBeScattered) {
  const Flat<std::uint8_t> table(device(), Codes(3, 0xEE), DType::i4x2);
  const Flat<std::uint8_t> pair(device(), {0x21}, DType::i4x2);
  ScalarKernel("x0(2) = *x1; x0(1) = {x0(2).high(), 3}; x0[0] = {0, 0}")({table, pair});
  EXPECT_EQ(table.read(), (Codes{0x00, 0x32, 0x21}));
}

TEST_P(SmallTypes, PaddingIsZeroEvenWhereTheTypeHasNone) {
  const Flat<std::uint8_t> ones(device(), Codes(8, 127), DType::f8e8m0);
  const Flat<float> out(device(), std::vector<float>(16, 7), DType::f32);
  ScalarKernel("*x0 = x1.contains(i0 - 1, i1) ? x1(i0 - 1, i1) : 0",
               {.tuning = {Schedule::direct, {1, 4}}})({out.as({2, 8}), ones.as({1, 8})});
  std::vector<float> expected(8, 0);
  expected.resize(16, 1);
  EXPECT_EQ(out.read(), expected);
}

TEST_P(SmallTypes, FourBitFloatsRoundToNearestEvenAndSaturate) {
  std::vector<float> values = {INFINITY, -INFINITY, 1e30F, -0.0F, 1e-40F};
  for (int eighths = -64; eighths <= 64; ++eighths) {
    const float value = static_cast<float>(eighths) / 8;
    values.insert(values.end(), {value, std::nextafter(value, 9.0F), std::nextafter(value, -9.0F)});
  }
  const Flat<std::uint8_t> packed(device(), Codes(values.size()), DType::f4e2m1x2);
  ScalarKernel("*x0 = {*x1, NAN}")({packed, Flat<float>(device(), values, DType::f32)});
  const Codes found = packed.read();
  for (std::size_t k = 0; k < values.size(); ++k)
    EXPECT_EQ(found[k], 0x70 + e2m1_code(values[k])) << values[k];
}

TEST_P(SmallTypes, ScalarsAndRounding) {
  expect_values({},
                {{"s0", 4},
                 {"s1.low() + s1.high()", 3},
                 {"s2.bits", 0x88},
                 {"f8e8m0(-2.9f) + float8_e8m0(3)", 6},
                 {"float8_e8m0(0).bits + float8_e8m0(0x1.1p-127f).bits", 1},
                 {"isnan(float8_e8m0(INFINITY)) && isnan(float8_e8m0(0x1.8p127f))", 1},
                 {"f4e2m1x2(2.5 + 0x1p-40, 0).low()", 3},
                 {"i4x2(2.5f, -100).bits", 0x82},
                 {"int4x2(NAN, 1LL << 40).bits", 0x70}},
                {.scalars = {DType::f8e8m0, DType::f4e2m1x2, DType::i4x2}}, {3.5, 1.5, -8});
  expect_values({{1, 0, DType::u8}}, {{"bit_cast<f4e2m1x2>(*x1).low()", 0.5}}, {.fast_math = true});
}

TEST_P(SmallTypes, APairIsCopiedOnlyAsItself) {
  const Flat<std::uint8_t> from(device(), counting<std::uint8_t>(6), DType::i4x2);
  const Flat<std::uint8_t> to(device(), Codes(6), DType::i4x2);
  copy_(to.as({2, 3}), from.as({{2, 3}, {1, 2}}));
  EXPECT_EQ(to.read(), (Codes{0, 2, 4, 1, 3, 5}));
  EXPECT_ERROR(type, "x2->low()", copy_(Flat(device(), Ints(6)), from));
  EXPECT_ERROR(type, "8, which i4x2 cannot hold",
               ScalarKernel("*x0 = s0", {.scalars = {DType::i4x2}})({to}, {8}));
}

TEST_P(SmallTypes, OneExpressionQuantisesToMxfp4AsTheSpecificationDoes) {
  constexpr std::int64_t blocks = 5003;
  // Each block has magnitudes around its own exponent, from subnormal to the largest. The first is all zeros.
  std::vector<std::uint16_t> bits(32 * blocks);
  Dice dice(1);
  for (std::int64_t k = 32; k < std::ssize(bits); ++k) {
    const int exponent = std::max(static_cast<int>(k / 32 % 255) - dice.between(0, 5), 0);
    bits[k] = static_cast<std::uint16_t>(0x8000 * dice.between(0, 1) + 0x80 * exponent);
    bits[k] += dice.between(0, 127);
  }
  const Flat<std::uint16_t> values(device(), bits, DType::bf16);
  const Flat<std::uint8_t> codes(device(), Codes(16 * blocks), DType::f4e2m1x2);
  const Flat<std::uint8_t> scales(device(), Codes(blocks), DType::f8e8m0);
  const ScalarKernel quantize(R"(
      float top = reduce_max(maximum(fabs(*x2), fabs(*x3)));
      f8e8m0 scale = bit_cast<float>(bit_cast<int>(top) & 0x7f800000) / 4;
      float inverse = 1 / scale;
      *x0 = {*x2 * inverse, *x3 * inverse};
      *x1 = scale;)",
                              {.reduce_axes = {1}});
  quantize({codes.as({blocks, 16}), scales.as({blocks, 1}), values.as({{blocks, 16}, {32, 2}, 0}),
            values.as({{blocks, 16}, {32, 2}, 1})});

  Codes expected_codes(16 * blocks);
  Codes expected_scales(blocks);
  const auto value_at = [&](std::int64_t k) {
    return double{std::bit_cast<float>(std::uint32_t{bits[k]} << 16U)};
  };
  for (std::int64_t block = 0; block < blocks; ++block) {
    double top = 0;
    for (int k = 0; k < 32; ++k) top = std::max(top, std::fabs(value_at(32 * block + k)));
    // The largest power of two up to `top`, over the largest one that an element can hold.
    while (e8m0_value(expected_scales[block] + 1U) * 4 <= top) ++expected_scales[block];
    for (std::int64_t k = 32 * block; k < 32 * (block + 1); ++k) {
      expected_codes[k / 2] +=
          e2m1_code(value_at(k) / e8m0_value(expected_scales[block])) * (k % 2 == 0 ? 1 : 16);
    }
  }
  EXPECT_TRUE(scales.read() == expected_scales);
  EXPECT_TRUE(codes.read() == expected_codes);
}

INSTANTIATE_ON_EACH_DEVICE(SmallTypes);

}  // namespace
}  // namespace scalarjit::test
