#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <span>

#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using Floats = std::vector<float>;
using Longs = std::vector<std::int64_t>;

constexpr float infinite = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

class Reductions : public OnEachDevice {
 protected:
  static Flat<float> floats(const Floats& values) { return {device(), values, DType::f32}; }
  static Flat<std::int64_t> longs(std::size_t count) { return {device(), Longs(count, -7), DType::i64}; }
  static ScalarKernel over_rows(std::string_view text) { return ScalarKernel(text, {.reduce_axes = {-1}}); }
  /// The host takes its time over many elements.
  static std::int64_t many(std::int64_t on_gpu, std::int64_t on_host) {
    return device().is_gpu() ? on_gpu : on_host;
  }
};

TEST_P(Reductions, MaskedValuesDropOutOfASoftmax) {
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

TEST_P(Reductions, EachSeesALocalArrayAsItIsThen) {
  const auto out = floats({0});
  over_rows(
      "float a[1] = {*x1}; float s = reduce_sum(a[0]); a[0] *= 2; float t = reduce_sum(a[0] += 1);"
      "*x0 = 1000 * s + 10 * t + a[0]")({out, floats({1, 2, 3})});
  EXPECT_EQ(out.read()[0], 6153);
}

TEST_P(Reductions, APassLeavesOutTheWholeUseOfAMacro) {
  const auto out = floats({0, 0});
  over_rows("#define SAME(v) v\nfloat s = reduce_sum(*x1); *x0 = s > 2 ? SAME(half(s)) : SAME(*x1);")(
      {out, floats({1, 2})});
  EXPECT_THAT(out.read(), ElementsAre(3, 3));
}

TEST_P(Reductions, OnePassLeavesNoMacroToTheNext) {
  const auto out = floats({0, 0});
  over_rows("float N = 7, v = *x1 * N;\n#define N 2\n*x0 = v + reduce_max(*x1 * N);")({out, floats({1, 1})});
  EXPECT_THAT(out.read(), Each(9));
  ScalarKernel("float v = N;\n#undef N\n#define N 2\n*x0 = v + reduce_max(N);",
               {.preamble = "#define N 8", .reduce_axes = {-1}})({out});
  EXPECT_THAT(out.read(), Each(10));
}

TEST_P(Reductions, VarianceAndLogsumexpNeitherCancelNorOverflow) {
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

TEST_P(Reductions, AVarianceLosesNoDigitsToAnOutlierThatComesFirst) {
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

TEST_P(Reductions, AVarianceOverflowsOnlyIfItsResultDoes) {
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

TEST_P(Reductions, NarrowTypesAddUpInWideOnes) {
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

TEST_P(Reductions, ALongSumIsAsAccurateAsAPairwiseOne) {
  // An output that is read keeps the plain kernel from splitting the group, so each thread has many values.
  constexpr std::int64_t count = 3'000'000;
  const auto sum = floats({0});
  const ScalarKernel kernel(
      "*x0 += reduce_sum(0.1f); if (i < 0) x1[0] = 0",
      {.kinds = {OperandKind::inout, OperandKind::raw_out}, .tuning = {.tile = {1}}, .reduce_axes = {0}});
  kernel.with_shape({count})({sum, floats({0})});
  EXPECT_NEAR(sum.read()[0] / (count * double{0.1F}), 1, 1e-6);
}

TEST_P(Reductions, TheFirstOfEqualValuesOrNansWins) {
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

TEST_P(Reductions, AnEmptyGroupGivesTheIdentity) {
  const ScalarKernel kernel = over_rows(
      "*x0 = reduce_sum(*x1) + 10 * reduce_prod(*x1) + 100 * isnan(reduce_mean(*x1)) + *x1 + 1000 * "
      "reduce(*x1, 4, max)");
  const auto out = floats({9, 9, 9});
  const TensorView nothing{nullptr, DType::f32, {3, 0}, device()};
  kernel({out, nothing});
  EXPECT_THAT(out.read(), Each(4110));
  EXPECT_ERROR(shape, "reduce_max has no value for an empty group",
               over_rows("*x0 = reduce_max(*x1)")({out, nothing}));
  over_rows("*x0 = reduce_max(*x1)")({out.as({0}), {nullptr, DType::f32, {0, 3}, device()}});
  EXPECT_THAT(out.read(), Each(4110));
}

TEST_P(Reductions, AnEmptyGroupKeepsItsOtherInputs) {
  const ScalarKernel kernel = over_rows("float b = x3(i0); *x0 = reduce_sum(*x1) + *x2 + b");
  const auto bias = floats({10, 20});
  const auto table = floats({100, 200});
  const auto out = floats({9, 9});
  // NumPy gives an empty array strides of 0, as if it were broadcast.
  const TensorView nothing{nullptr, DType::f32, {{2, 0}, {0, 0}}, device()};
  kernel({out, nothing, bias.as({2, 1}), table});
  EXPECT_THAT(out.read(), ElementsAre(110, 220));
  EXPECT_ERROR(invalid_argument, "x2 is a null",
               kernel({out, nothing, {nullptr, DType::f32, {2, 1}, device()}, table}));
  kernel({out, nothing, out.as({2, 1}), table});
  EXPECT_THAT(out.read(), ElementsAre(210, 420));
  kernel({out, nothing, out.as(StridedShape({2, 1}, {-1, 1}, 1)), table});
  EXPECT_THAT(out.read(), ElementsAre(520, 410));

  const auto other = floats({9, 9});
  const std::vector<BatchItem> items = {{{out, nothing, bias.as({2, 1}), table}},
                                        {{other, nothing, table.as({}), bias}}};
  kernel.batch(items);
  EXPECT_THAT(out.read(), ElementsAre(110, 220));
  EXPECT_THAT(other.read(), ElementsAre(110, 120));
}

TEST_P(Reductions, AGroupThatADynamicAxisEmptiesKeepsThemToo) {
  constexpr std::int64_t columns = 4096;
  const Layout line{DType::f32, {columns}};
  const PreparedOp op =
      ScalarKernel("*x0 = reduce_sum(*x1) + *x2 + x3(i1)",
                   {.reduce_axes = {0}, .out_of_range = OutOfRange::report})
          .prepare(device(), {line, {DType::f32, {8, columns}}, line, line}, {.dynamic = {{0, 8}}});
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size()) + 1}, DType::u8);
  const auto out = floats(Floats(columns, 5));
  const auto table = floats(counting<float>(columns));
  op.run({{out.data(), nullptr, out.data(), table.data()}, {}, {0}, workspace.data()});
  EXPECT_EQ(out.read(), counting<float>(columns, 5));
}

TEST_P(Reductions, AnEmptyGroupDoesNoWorkForMembers) {
  const ScalarKernel kernel = over_rows(
      "*x1 = i % extent(1) + 7 / *x2; atomic_add(x4(i % extent(1)), 1); *x0 = 3 + reduce_sum(x3(i0, i % "
      "extent(1)) / *x2);");
  const Flat out(device(), Ints{9, 9});
  const Flat counts(device(), Ints{0});
  const TensorView nothing{nullptr, DType::i32, {2, 0}, device()};
  kernel({out, nothing, nothing, nothing, counts});
  check_indices(device());
  EXPECT_EQ(out.read(), (Ints{3, 3}));
  EXPECT_EQ(counts.read(), Ints{0});

  const ScalarKernel lookup("*x0 = reduce_sum(*x1) + x2(i0)",
                            {.reduce_axes = {1}, .out_of_range = OutOfRange::report});
  EXPECT_ERROR(index, "coordinate 1 is out of range",
               (lookup({out, nothing, counts}), check_indices(device())));
}

TEST_P(Reductions, AnEmptyGroupMayDivideByItsExtent) {
  // The quotients have no particular value.
  const ScalarKernel kernel = over_rows(
      "*x0 = reduce_sum(*x3) / extent(1); *x1 = i0 % extent(1) + 7u / unsigned(extent(1)); *x2 = 3");
  const Flat out(device(), Ints(6));
  const auto part = [&](std::int64_t k) { return out.as(StridedShape({2}, {1}, 2 * k)); };
  const Layout nothing{DType::i32, {2, 0}};
  kernel({part(0), part(1), part(2), {nullptr, DType::i32, nothing.shape, device()}});
  EXPECT_EQ(out.read()[5], 3);
  out.write(Ints(6));
  kernel.prepare(device(), {part(0).layout(), part(1).layout(), part(2).layout(), nothing})
      .run({{out.data(), out.data(), out.data(), nullptr}});
  EXPECT_EQ(out.read()[5], 3);
}

TEST_P(Reductions, AReducedAxisMayBeDynamic) {
  const auto in = floats(counting<float>(3 * 2000));
  const auto out = floats(Floats(3));
  const PreparedOp op = over_rows("*x0 = reduce_sum(*x1)")
                            .prepare(device(), {{DType::f32, {3}}, {DType::f32, {3, 2000}}},
                                     {.dynamic = {{1, 2000}}, .alignment = 16});
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size()) + 1}, DType::u8);
  for (const std::int64_t width : {2000, 0, 1, 37, 1999}) {
    op.run({{out.data(), in.data()}, {}, {width}, workspace.data()});
    const auto sum = [&](std::int64_t row) {
      return static_cast<float>(width * (4000 * row + width - 1) >> 1);
    };
    EXPECT_THAT(out.read(), ElementsAre(sum(0), sum(1), sum(2))) << width;
  }
}

TEST_P(Reductions, ADynamicExtentOfOneMayMakeACallInPlace) {
  constexpr std::int64_t length = 100'003;
  const Flat<std::int8_t> bytes(device(), std::vector<std::int8_t>(length), DType::i8);
  const PreparedOp columns =
      ScalarKernel("*x0 = reduce_sum(*x1) + 1", {.reduce_axes = {0}})
          .prepare(device(), {{DType::i8, {1, length}}, {DType::i8, {2, length}}}, {.dynamic = {{0, 256}}});
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(columns.workspace_size()) + 1}, DType::u8);
  columns.run({{bytes.data(), bytes.data()}, {}, {1}, workspace.data()});
  EXPECT_THAT(bytes.read(), Each(1));

  // Blocks that shared a group could not tell when its old value may go.
  const Layout full{DType::i32, {2, 1 << 22}};
  const auto needs_workspace = [&](const PrepareOptions& options) {
    return over_rows("*x0 = *x2 + *x3; *x1 = *x3 + reduce_sum(*x2)")
               .prepare(device(), {full, {DType::i32, {2, 1}}, full, {DType::i32, {{2, 1}, {2, 1}}}}, options)
               .workspace_size() > 0;
  };
  EXPECT_TRUE(needs_workspace({}));
  EXPECT_FALSE(needs_workspace({.dynamic = {{0, 2}}}));
}

TEST_P(Reductions, BatchInvariantBitsDoNotDependOnABroadcast) {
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

TEST_P(Reductions, ASplitGroupMayBeFarSmallerThanItsLargest) {
  const Flat in(device(), Ints(100'000, 1));
  const auto out = longs(1);
  const PreparedOp op =
      over_rows("*x0 = reduce_sum(*x1)")
          .prepare(device(), {{DType::i64, {}}, {DType::i32, {8}}}, {.dynamic = {{0, 1 << 26}}});
  ASSERT_GT(op.workspace_size(), 0U);
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size())}, DType::u8);
  for (const std::int64_t count : {100'000, 0, 1, 9, 4099}) {
    op.run({{out.data(), in.data()}, {}, {count}, workspace.data()});
    EXPECT_EQ(out.read()[0], count);
  }
}

TEST_P(Reductions, PositionsPassTwoToThe31) {
  if (!device().is_gpu()) GTEST_SKIP() << "needs a GPU";
  constexpr std::int64_t count = (std::int64_t{1} << 31) + 9;
  const auto bytes = DeviceTensor::empty(device(), {count}, DType::u8);
  ScalarKernel("*x0 = i == s0", {.scalars = {DType::i64}})({bytes}, {count - 1});
  const auto position = longs(1);
  over_rows("*x0 = reduce_argmax(*x1)")({position, bytes});
  EXPECT_EQ(position.read()[0], 2147483656);
}

TEST_P(Reductions, BatchInvariantBitsDependOnTheGroupAlone) {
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

TEST_P(Reductions, LanesWithoutAnElementLeaveNoTrace) {
  const auto in = floats(Floats(40 * 197, -2));
  const auto out = floats(Floats(40));
  over_rows(
      "*x0 = reduce_max(*x1) + 10 * reduce_sum(1) + reduce_sum(*x1 + 1) + reduce_prod(i1 < 3 ? *x1 : 1)")(
      {out, in.as({40, 197})});
  EXPECT_THAT(out.read(), Each(-2 + 1970 - 197 - 8));
}

TEST_P(Reductions, ABroadcastInputCountsOnceForEachElement) {
  const auto out = floats({0});
  over_rows("*x0 = reduce_sum(*x1)").with_shape({1000})({out, floats({3})});
  EXPECT_EQ(out.read()[0], 3000);
}

TEST_P(Reductions, AnEffectHappensOnce) {
  const Flat<> counts(device(), {0, 0});
  const Flat<> values(device(), counting(6));
  const ScalarKernel kernel(
      "int ticket = atomicAdd(x0, 1); *x1 += 1; int top = reduce_max(*x1);\n"
      "atomicAdd(x0 + 1, ticket); *x1 = reduce_sum(top - *x1) + *x1",
      {.kinds = {OperandKind::raw_out}, .reduce_axes = {1}});
  kernel({counts, values.as({2, 3})});
  EXPECT_THAT(counts.read(), ElementsAre(6, 15));
  EXPECT_THAT(values.read(), ElementsAre(4, 5, 6, 7, 8, 9));
}

TEST_P(Reductions, AnOutputMayOverlapAnInput) {
  const Flat<> values(device(), counting(6));
  over_rows("*x0 = reduce_sum(*x1)")({values.as({{2}, {1}, 3}), values.as({2, 3})});
  EXPECT_THAT(values.read(), ElementsAre(0, 1, 2, 3, 12, 5));
}

TEST_P(Reductions, EveryElementSeesTheOldValueOfAGroupThatIsUpdated) {
  constexpr std::int64_t count = 300'000;
  const auto ones = floats(Floats(count, 1));
  for (const Tuning& tuning : {Tuning(), Tuning{.tile = {1}}}) {
    const auto out = floats(Floats(count));
    const auto total = floats({5});
    const KernelOptions options{.tuning = tuning, .reduce_axes = {0}};
    ScalarKernel("*x0 = *x3; *x1 = *x3 + reduce_sum(*x2)", options)({out, total, ones, total});
    EXPECT_TRUE(out.read() == Floats(count, 5));
    ScalarKernel("*x0 = *x1; *x1 += reduce_sum(*x2)", options)({out, total, ones});
    EXPECT_TRUE(out.read() == Floats(count, 5 + count));
    EXPECT_THAT(total.read(), ElementsAre(5 + 2 * count));
  }
}

TEST_P(Reductions, AUsersReductionTakesAnyTypeAndMayCapture) {
  const Flat<> values(device(), counting(600, 1));
  const auto out = longs(2);
  const ScalarKernel kernel(
      "struct Span { int low, high; };\n"
      "Span span = reduce(Span{*x1, *x1}, Span{}, [&](Span a, Span b) { return Span{min(a.low, b.low), "
      "max(a.high, b.high)}; });\n"
      "const int64_t modulus = s0;\n"
      "*x0 = 1000000 * span.low + 1000 * span.high + reduce(*x1, 0LL, [=](int64_t a, int64_t b) { return (a "
      "+ b) % modulus; })",
      {.scalars = {DType::i32}, .reduce_axes = {1}});
  kernel({out, values.as({2, 300})}, {997});
  EXPECT_THAT(out.read(), ElementsAre(1'300'000 + 45'150 % 997, 301'600'000 + 135'150 % 997));
}

TEST_P(Reductions, ComplexNumbersAddAndMultiply) {
  const Flat<double> in(
      device(), {std::bit_cast<double>(std::array{1.F, 2.F}), std::bit_cast<double>(std::array{3.F, -1.F})},
      DType::c64);
  const Flat<double> out(device(), {0}, DType::c64);
  over_rows("*x0 = reduce_prod(*x1) + reduce_mean(*x1)")({out, in});
  EXPECT_THAT((std::bit_cast<std::array<float, 2>>(out.read()[0])), ElementsAre(7, 5.5));
}

TEST_P(Reductions, BadAxesAndShapesWriteNothing) {
  const Flat<> out(device(), {1, 2, 3});
  const Flat<> in(device(), counting(6));
  const ScalarKernel sum = over_rows("*x0 = reduce_sum(*x1)");
  EXPECT_ERROR(shape, "the axes -2 to 1", sum.over({2})({out, in.as({3, 2})}));
  EXPECT_ERROR(shape, "twice", sum.over({1, -1})({out, in.as({3, 2})}));
  EXPECT_ERROR(shape, "one value a group, as (2, 1) or (2)", sum({out, in.as({2, 3})}));
  EXPECT_THAT(out.read(), ElementsAre(1, 2, 3));
}

INSTANTIATE_ON_EACH_DEVICE(Reductions);

}  // namespace
}  // namespace scalarjit::test
