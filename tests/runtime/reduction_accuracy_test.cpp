// How reductions round, and what they make of extreme values.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>
#include <span>

#include "runtime/reductions.hpp"

namespace scalarjit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using ReductionAccuracy = ReductionTest;

TEST_P(ReductionAccuracy, MaskedValuesDropOutOfASoftmax) {
  Floats values(10000, -infinite);
  values[4998] = values[4999] = 3;
  const auto in = floats(values);
  const auto out = floats(Floats(10000, 9));
  const auto logs = floats({9, 9});
  over_rows("float e = exp(*x2 - reduce_max(*x2)); *x0 = e / reduce_sum(e); *x1 = reduce_logsumexp(*x2)")(
      {out.as({2, 5000}), logs, in.as({2, 5000})});
  const Floats result = out.read();
  EXPECT_THAT(Floats(result.begin(), result.begin() + 4998), Each(0));
  EXPECT_THAT(Floats(result.begin() + 4998, result.begin() + 5000), ElementsAre(0.5, 0.5));
  EXPECT_THAT(logs.read(), ElementsAre(FloatNear(3.6931472F, 1e-6F), -infinite));
}

TEST_P(ReductionAccuracy, VarianceAndLogsumexpNeitherCancelNorOverflow) {
  const ScalarKernel kernel = over_rows("*x0 = reduce_var(*x2); *x1 = reduce_logsumexp(*x2)");
  const auto variances = floats(Floats(5));
  const auto logs = floats(Floats(5));
  const std::int64_t repeats = many(1'000'000, 25'000);
  kernel.over({0, 1})(
      {variances.as({}), logs.as({}), floats({30001, 30002, 30003, 30004}).as({{repeats, 4}, {0, 1}})});
  EXPECT_NEAR(variances.read()[0], 1.25, 2e-6);
  EXPECT_NEAR(logs.read()[0], 30004.4402 + std::log(static_cast<double>(repeats)), 4e-3);

  kernel({variances, logs,
          floats({3e38F, 3e38F, -1e19F, 1e19F, -1000, -1000, infinite, 1, not_a_number, 1}).as({5, 2})});
  EXPECT_THAT(variances.read(),
              ElementsAre(0, testing::FloatEq(1e38F), 0, testing::IsNan(), testing::IsNan()));
  EXPECT_THAT(logs.read(),
              ElementsAre(3e38F, 1e19F, FloatNear(-999.30685F, 1e-4F), infinite, testing::IsNan()));
}

TEST_P(ReductionAccuracy, AVarianceLosesNoDigitsToAnOutlierThatComesFirst) {
  constexpr std::int64_t groups = 4096;
  constexpr std::int64_t size = 16;
  Floats values(groups * size);
  for (std::int64_t k = 0; k < groups * size; ++k)
    values[k] = static_cast<float>(std::sin(k)) + (k % size == 0 ? 100 : 0);
  const auto out = floats(Floats(groups));
  over_rows("*x0 = reduce_var(*x1)")({out, floats(values).as({groups, size})});
  const Floats found = out.read();
  double worst = 0;
  for (std::int64_t group = 0; group < groups; ++group) {
    const std::span own(&values[group * size], size);
    const double mean = std::accumulate(own.begin(), own.end(), 0.0) / size;
    double variance = 0;
    for (const float value : own) variance += (value - mean) * (value - mean) / size;
    worst = std::max(worst, std::abs(found[group] / variance - 1));
  }
  EXPECT_LT(worst, 10 * 0x1p-24);
}

TEST_P(ReductionAccuracy, AVarianceOverflowsOnlyIfItsResultDoes) {
  constexpr std::int64_t width = 1000;
  Floats rows(5 * width);
  rows[0] = 5e19F;
  rows[2 * width - 1] = -5e19F;
  for (std::int64_t k = 0; k < width; ++k) rows[2 * width + k] = k % 2 == 0 ? 1.5e19F : -1.5e19F;
  rows[3 * width + 7] = 3e38F;
  rows[3 * width + 8] = -3e38F;
  rows[4 * width + 7] = 1e-15F;
  const ScalarKernel kernel = over_rows("*x0 = reduce_var(*x1)");
  const auto out = floats(Floats(5));
  kernel({out, floats(rows).as({5, width})});
  EXPECT_THAT(out.read(), ElementsAre(FloatNear(2.4975e36F, 1e31F), FloatNear(2.4975e36F, 1e31F),
                                      FloatNear(2.25e38F, 1e33F), infinite, FloatNear(0.999e-33F, 1e-38F)));

  std::vector<double> doubles(width);
  doubles[1] = 1e155;
  const Flat<double> wide(device(), {0}, DType::f64);
  kernel({wide.as({}), Flat(device(), doubles, DType::f64)});
  EXPECT_NEAR(wide.read()[0], 0.999e307, 1e294);
}

TEST_P(ReductionAccuracy, NarrowTypesAddUpInWideOnes) {
  const Flat<std::uint16_t> half(device(), std::vector<std::uint16_t>(600, 0x5bd0), DType::f16);  // 250
  const auto mean = floats({0});
  over_rows("*x0 = reduce_mean(*x1)")({mean, half});
  EXPECT_EQ(mean.read()[0], 250);

  const std::int64_t count = many(100'000'000, 20'000'000);
  const Flat<std::uint8_t> bytes(device(), std::vector<std::uint8_t>(count, 255), DType::u8);
  const auto total = longs(1);
  const auto ones = floats({0});
  over_rows("*x0 = reduce_sum(*x2); *x1 = reduce_sum(1.0f)")({total, ones, bytes});
  EXPECT_EQ(total.read()[0], 255 * count);
  EXPECT_EQ(ones.read()[0], static_cast<float>(count));
}

TEST_P(ReductionAccuracy, ALongSumIsAsAccurateAsAPairwiseOne) {
  // An output that is read keeps the plain kernel from splitting the group, so each thread has many values.
  constexpr std::int64_t count = 3'000'000;
  const auto sum = floats({0});
  const ScalarKernel kernel(
      "*x0 += reduce_sum(0.1f); if (i < 0) x1[0] = 0",
      {.kinds = {OperandKind::inout, OperandKind::raw_out}, .tuning = {.tile = {1}}, .reduce_axes = {0}});
  kernel.with_shape({count})({sum, floats({0})});
  EXPECT_NEAR(sum.read()[0] / (count * double{0.1F}), 1, 1e-6);
}

TEST_P(ReductionAccuracy, TheFirstOfEqualValuesOrNansWins) {
  const ScalarKernel kernel =
      over_rows("*x0 = reduce_argmax(*x3); *x1 = reduce_argmin(-*x3); *x2 = reduce_max(*x3)");
  constexpr std::int64_t width = 100'003;
  Floats values(2 * width, 1);
  values[37] = values[65'541] = values[width + 37] = 5;
  values[width + 90'000] = values[width + 95'000] = not_a_number;
  const auto in = floats(values);
  const auto highest = longs(2);
  const auto lowest = longs(2);
  const auto top = floats({0, 0});
  kernel({highest, lowest, top, in.as({2, width})});
  EXPECT_THAT(highest.read(), ElementsAre(37, 90'000));
  EXPECT_THAT(lowest.read(), ElementsAre(37, 90'000));
  EXPECT_THAT(top.read(), ElementsAre(5, testing::IsNan()));
  kernel({highest, lowest, top, in.as(StridedShape::row_major({2, width}).flip(1))});
  EXPECT_THAT(highest.read(), ElementsAre(width - 1 - 65'541, width - 1 - 95'000));
}

TEST_P(ReductionAccuracy, BatchInvariantBitsDoNotDependOnABroadcast) {
  constexpr std::int64_t length = 100'000;
  const ScalarKernel kernel("float s = reduce_sum(*x2 * *x3); *x0 = *x2 / s; *x1 = s",
                            {.reduce_axes = {0}, .batch_invariant = true});
  Floats values(length);
  for (std::int64_t k = 0; k < length; ++k) values[k] = std::sin(static_cast<float>(k));
  const auto in = floats(values);
  const auto out = floats(values);
  const auto ones = floats(Floats(length, 1));
  const auto sums = floats({0, 0});
  kernel({out, sums.as({{}, {}, 0}), in, ones});
  kernel({out, sums.as({{}, {}, 1}), in, ones.as({1})});
  EXPECT_EQ(sums.read()[0], sums.read()[1]);
}

TEST_P(ReductionAccuracy, BatchInvariantBitsDependOnTheGroupAlone) {
  const ScalarKernel kernel("*x0 = reduce_sum(*x1) / 3 + reduce_var(*x1)",
                            {.fast_math = true, .reduce_axes = {1}, .batch_invariant = true});
  for (const std::int64_t width : {many(4096, 4099), many(300'001, 0), many(21, 0)}) {
    if (width == 0) continue;
    Floats row(width + 1);
    std::mt19937 engine(1);
    for (float& value : row) value = static_cast<float>(engine() % 100'000) / 7;
    const auto in = floats(row);
    const auto out = floats(Floats(100'000));
    kernel({out.as({1}), in.as({{1, width}, {0, 1}, 1})});
    const float alone = out.read()[0];
    const auto expect_same = [&](std::int64_t rows) {
      const Floats all = out.read();
      EXPECT_THAT(Floats(all.begin(), all.begin() + rows), Each(alone)) << rows << " rows of " << width;
      out.write(Floats(100'000));
    };
    for (const std::int64_t rows :
         {std::int64_t{7}, many(132, 0), many(std::min<std::int64_t>(100'000, 400'000'000 / width), 0)}) {
      if (rows == 0) continue;
      const auto batch = DeviceTensor::empty(device(), {rows, width}, DType::f32);
      const TensorView columns{batch.data(), DType::f32, {{rows, width}, {1, rows}}, device()};
      for (const TensorView& view : {TensorView(batch), columns}) {
        ScalarKernel("*x0 = *x1")({view, in.as({{width}, {1}, 1})});
        kernel({out.as({rows}), view});
        expect_same(rows);
      }
      const PreparedOp op = kernel.prepare(device(), {{DType::f32, {rows}}, {DType::f32, columns.shape}},
                                           {.dynamic = {{1, 4 * width}}});
      const auto workspace =
          DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size()) + 1}, DType::u8);
      op.run({{out.data(), batch.data()}, {}, {width}, workspace.data()});
      expect_same(rows);
    }
  }
}

INSTANTIATE_ON_EACH_DEVICE(ReductionAccuracy);

}  // namespace
}  // namespace scalarjit::test
