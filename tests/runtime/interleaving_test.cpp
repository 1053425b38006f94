#include <gmock/gmock.h>

#include <array>

#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using Interleaving = OnEachDevice;
using Shorts = std::vector<std::int16_t>;

StridedShape moved(const StridedShape& shape, std::int64_t by) {
  return {shape.extents(), shape.strides(), shape.offset() + by};
}

TEST_P(Interleaving, PairsMoveTogetherOrApartInAnyLayout) {
  const std::vector<StridedShape> evens = {{{300, 256}, {512, 2}},
                                           {{300, 257}, {520, 2}, 3},
                                           {{300, 257}, {514, 2}},
                                           {{300, 256}, {512, -2}, 510},
                                           {{300, 257}, {2, 600}}};
  const Shorts old = counting<std::int16_t>(160000);
  const ScalarKernel kernel("*x1 = *x2 + *x4; *x0 = *x3 - *x4");
  const Flat<std::int16_t> input(device(), old, DType::i16);
  for (const StridedShape& even : evens) {
    const StridedShape odd = moved(even, 1);
    const StridedShape from({300, even.extent(1)}, {530, 2}, 4);
    const StridedShape added = StridedShape::row_major(even.extents());
    for (const bool is_shared : {true, false}) {
      const Flat<std::int16_t> first(device(), old, DType::i16);
      const Flat<std::int16_t> second(device(), old, DType::i16);
      const Flat<std::int16_t> other_input(device(), old, DType::i16);
      kernel({(is_shared ? first : second).as(odd), first.as(even), input.as(from),
              (is_shared ? input : other_input).as(moved(from, 1)), input.as(added)});

      std::array expected = {old, old};
      const std::array places = {positions_in(even), positions_in(from)};
      for (std::size_t k = 0; k < places[0].size(); ++k) {
        expected[0][places[0][k]] = static_cast<std::int16_t>(old[places[1][k]] + old[k]);
        expected[is_shared ? 0 : 1][places[0][k] + 1] =
            static_cast<std::int16_t>(old[places[1][k] + 1] - old[k]);
      }
      EXPECT_TRUE(first.read() == expected[0] && second.read() == expected[1])
          << even.stride(0) << " " << is_shared;
    }
  }
}

TEST_P(Interleaving, ThreeChannelsChangePlacesInPlace) {
  constexpr std::int64_t pixels = 70001;
  const std::vector<std::uint8_t> old = counting<std::uint8_t>(3 * pixels + 1);
  const Flat<std::uint8_t> image(device(), old, DType::u8);
  const StridedShape red({pixels}, {3});
  ScalarKernel("const auto t = *x0; *x0 = *x1; *x1 = *x2; *x2 = t")(
      {image.as(red), image.as(moved(red, 1)), image.as(moved(red, 2))});
  std::vector<std::uint8_t> expected = old;
  for (std::int64_t k = 0; k < 3 * pixels; ++k) expected[k] = old[k - k % 3 + (k + 1) % 3];
  EXPECT_TRUE(image.read() == expected);
}

TEST_P(Interleaving, PairsAreHeldBetweenTheirGroupsPasses) {
  const ScalarKernel kernel("*x0 = *x1 - reduce_min(*x2)", {.reduce_axes = {1}});
  const Shorts values = counting<std::int16_t>(32000);
  const Flat<std::int16_t> input(device(), values, DType::i16);
  const Flat<std::int16_t> other_input(device(), values, DType::i16);
  const std::vector<StridedShape> evens = {
      {{900, 16}, {32, 2}}, {{60, 257}, {521, 2}, 3}, {{64, 200}, {2, 128}}};
  for (const StridedShape& even : evens) {
    const StridedShape dense = StridedShape::row_major(even.extents());
    Shorts expected;
    for (std::int64_t k = 0; k < even.count(); ++k)
      expected.push_back(static_cast<std::int16_t>(k % even.extent(1) * even.stride(1) - 1));
    for (const Flat<std::int16_t>* odd : {&input, &other_input}) {
      const Flat<std::int16_t> output(device(), Shorts(expected.size()), DType::i16);
      kernel({output.as(dense), input.as(even), odd->as(moved(even, 1))});
      EXPECT_TRUE(output.read() == expected) << even.stride(0);
    }
  }
  const Inspection seen = kernel.inspect(
      {{DType::i16, {900, 16}}, {DType::i16, evens[0]}, {DType::i16, moved(evens[0], 1)}}, "sm_90");
  EXPECT_THAT(seen.operands[1].access, testing::HasSubstr("x1 and x2 together"));
}

INSTANTIATE_ON_EACH_GPU(Interleaving);

TEST(InterleavedOutputs, ArePlannedAsWholeVectors) {
  const StridedShape even({1 << 24}, {2});
  const Inspection seen =
      ScalarKernel("*x0 = x2->low(); *x1 = x2->high()")
          .inspect({{DType::bf16, even}, {DType::bf16, moved(even, 1)}, {DType::i4x2, {1 << 24}}}, "sm_90");
  EXPECT_EQ(seen.operands[1].access, "aligned 16-byte vectors, x0 and x1 together");
  EXPECT_THAT(seen.operands[1].strides, testing::ElementsAre(2));
}

}  // namespace
}  // namespace scalarjit::test
