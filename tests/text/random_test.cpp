#include <algorithm>
#include <array>
#include <cmath>

#include "support/cuda_graph.hpp"
#include "support/tensors.hpp"
#include "text/values.hpp"

namespace scalarjit::test {
namespace {

using RandomNumbers = WithValues;
using Draws = std::vector<std::uint32_t>;

/// Philox4x32-10 as its paper gives it.
std::uint32_t expected_bits(std::uint64_t seed, std::uint64_t n) {
  std::array<std::uint64_t, 4> x = {n / 4 & 0xffffffff, n / 4 >> 32U, 0, 0};
  for (std::uint64_t round = 0; round < 10; ++round) {
    const std::uint64_t first = 0xD2511F53 * x[0];
    const std::uint64_t second = 0xCD9E8D57 * x[2];
    x = {(second >> 32U) ^ x[1] ^ (seed + round * 0x9E3779B9), second,
         (first >> 32U) ^ x[3] ^ ((seed >> 32U) + round * 0xBB67AE85), first};
    for (std::uint64_t& word : x) word &= 0xffffffff;
  }
  return static_cast<std::uint32_t>(x.at(n % 4));
}

TEST_P(RandomNumbers, MatchThePublishedValues) {
  expect_values({}, {{"random_bits(0, 0)", 0x6627e8d5},
                     {"random_bits(0, 1)", 0xe169c58d},
                     {"random_bits(0, 2)", 0xbc57ac4c},
                     {"random_bits(0, 3)", 0x9b00dbd8},
                     {"random_bits(-1, -1)", static_cast<double>(expected_bits(~0ULL, ~0ULL))},
                     {"uniform(0, 1)", 0xe169c5 * 0x1p-24},
                     {"uniform<half>(0, 1)", 0x70b * 0x1p-11},
                     {"uniform<float8_e5m2>(0, 1)", 0.875},
                     {"floor(uniform<double>(0, 1) * 0x1p32)", 0xe169c58d}});
}

TEST_P(RandomNumbers, DependOnlyOnTheSeedAndThePosition) {
  constexpr std::uint64_t seed = 0x123456789abcdef;
  const ScalarKernel kernel(
      R"(*x0 = random_bits(s0, i + s1) + next(s0, i);
                               for (int k = 0; k < i % 3; ++k) *x0 ^= random_bits(k, i);)",
      {.scalars = {DType::u64, DType::u64},
       .preamble = "uint32_t next(uint64_t seed, int64_t n) { return random_bits(seed + 1, n); }"});
  const StridedShape rows{257, 515};
  const std::vector<std::pair<StridedShape, std::uint64_t>> calls = {
      {rows, 4096}, {rows, (1ULL << 34U) - 1001}, {rows, -1002}, {{{257, 515}, {1, 257}}, 1}};
  for (const auto& [shape, offset] : calls) {
    const Flat<std::uint32_t> out(device(), Draws(shape.count()), DType::u32);
    kernel({out.as(shape)}, {seed, offset});
    Draws expected(shape.count());
    std::uint64_t n = 0;
    for (const std::int64_t position : positions_in(shape)) {
      expected[position] = expected_bits(seed, n + offset) + expected_bits(seed + 1, n);
      for (std::uint64_t k = 0; k < n % 3; ++k) expected[position] ^= expected_bits(k, n);
      ++n;
    }
    EXPECT_TRUE(out.read() == expected);
  }
}

TEST_P(RandomNumbers, AreTheSameInEveryPassOfAReduction) {
  constexpr std::int64_t rows = 3;
  constexpr std::int64_t columns = 50001;
  const Flat<std::uint32_t> out(device(), Draws(rows * columns), DType::u32);
  ScalarKernel("auto r = random_bits(9, i); *x0 = reduce_max(random_bits(9, i)) - r",
               {.reduce_axes = {1}})({out.as({rows, columns})});
  Draws expected(rows * columns);
  for (std::size_t n = 0; n < expected.size(); ++n) expected[n] = expected_bits(9, n);
  for (auto row = expected.begin(); row != expected.end(); row += columns) {
    const std::uint32_t top = *std::max_element(row, row + columns);
    std::for_each(row, row + columns, [&](std::uint32_t& each) { each = top - each; });
  }
  EXPECT_TRUE(out.read() == expected);
}

TEST_P(RandomNumbers, UniformNeverReachesOne) {
  constexpr std::int64_t rows = 4096;
  const Flat<float> tops(device(), std::vector<float>(rows), DType::f32);
  ScalarKernel("*x0 = 0; for (int k = 0; k < 4096; ++k) *x0 = max(*x0, uniform<bfloat16>(5, 4096 * i + k))")(
      {tops});
  EXPECT_EQ(std::ranges::max(tops.read()), 255.0F / 256);
}

TEST_P(RandomNumbers, NormalHasItsMomentsAndNeighboursAreUncorrelated) {
  constexpr int count = 1 << 18;
  const Flat<float> out(device(), std::vector<float>(count), DType::f32);
  ScalarKernel("*x0 = normal(11, i)")({out});
  const std::vector<float> draws = out.read();
  ScalarKernel("*x0 = alone(i)", {.preamble = "float alone(int64_t n) { return normal(11, n); }"})({out});
  EXPECT_TRUE(out.read() == draws);
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += term(double{draws[k]}, double{draws[(k + 1) % count]});
    return sum / count;
  };
  // Each bound is about five standard errors.
  EXPECT_NEAR(mean_of([](double x, double) { return x; }), 0, 0.01);
  EXPECT_NEAR(mean_of([](double x, double) { return x * x; }), 1, 0.015);
  EXPECT_NEAR(mean_of([](double x, double) { return std::pow(x, 4); }), 3, 0.1);
  EXPECT_NEAR(mean_of([](double x, double y) { return x * y; }), 0, 0.01);
  EXPECT_NEAR(mean_of([](double x, double y) { return x * x * y * y; }), 1, 0.04);
}

TEST_P(RandomNumbers, NormalIsIndependentOfUniformAtOneSeedAndPosition) {
  constexpr int count = 1 << 16;
  constexpr int bins = 8;
  const Flat<float> normals(device(), std::vector<float>(count), DType::f32);
  const Flat<float> uniforms(device(), std::vector<float>(count), DType::f32);
  ScalarKernel("*x0 = normcdf(normal(11, i)); *x1 = uniform(11, i)")({normals, uniforms});
  const std::vector<float> rows = normals.read();
  const std::vector<float> columns = uniforms.read();
  const auto bin = [](float value) { return std::min(static_cast<int>(value * bins), bins - 1); };
  // Two positions share the words of a pair of normals, so the neighbour counts too.
  for (const int neighbour : {0, 1}) {
    std::array<int, std::size_t{bins} * bins> counts{};
    for (int k = 0; k < count; ++k) ++counts.at(bin(rows[k]) * bins + bin(columns[k ^ neighbour]));
    for (const int found : counts) EXPECT_NEAR(found, 1024, 160);  // Five standard errors.
  }
}

INSTANTIATE_ON_EACH_DEVICE(RandomNumbers);

using RandomNumbersInAGraph = OnGpu;

TEST_F(RandomNumbersInAGraph, FollowASeedInDeviceMemory) {
  const Flat<std::uint32_t> out(Device::cuda(), Draws(1000), DType::u32);
  const Flat<std::uint64_t> seed(Device::cuda(), {0}, DType::u64);
  CudaGraph graph;
  graph.capture([&](Stream stream) { ScalarKernel("*x0 = random_bits(*x1, i)")({out, seed}, {}, stream); });
  for (const std::uint64_t value : {3, 4}) {
    seed.write({value});
    graph.replay();
    const Draws found = out.read();
    for (std::size_t n = 0; n < found.size(); ++n) ASSERT_EQ(found[n], expected_bits(value, n)) << n;
  }
}

}  // namespace
}  // namespace scalarjit::test
