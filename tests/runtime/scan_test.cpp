#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::IsNan;

class Scans : public OnEachDevice {
 protected:
  using Values = std::vector<float>;
  static constexpr float endless = std::numeric_limits<float>::infinity();

  static Flat<float> floats(const Values& values) { return {device(), values, DType::f32}; }
  static ScalarKernel along_rows(std::string_view text) { return ScalarKernel(text, {.reduce_axes = {-1}}); }

  static Values noise(std::int64_t count) {
    std::minstd_rand engine(7);
    Values values(count);
    for (float& value : values) value = static_cast<float>(engine() % 2001) / 999.0F - 0.5F;
    return values;
  }
};

TEST_P(Scans, StartFromTheIdentityAndKeepANaN) {
  const auto highest = floats(Values(5));
  const auto lowest = floats(Values(5));
  const auto logs = floats(Values(5));
  along_rows("*x0 = scan_max(*x3); *x1 = scan_min(*x3, exclusive); *x2 = scan_logsumexp(*x3)")(
      {highest, lowest, logs, floats({-endless, 1000, 1000, NAN, 2})});
  EXPECT_THAT(highest.read(), ElementsAre(-endless, 1000, 1000, IsNan(), IsNan()));
  EXPECT_THAT(lowest.read(), ElementsAre(endless, -endless, -endless, -endless, IsNan()));
  EXPECT_THAT(logs.read(), ElementsAre(-endless, 1000, FloatNear(1000.6931F, 1e-3F), IsNan(), IsNan()));
}

TEST_P(Scans, RunInTheViewsOrder) {
  const ScalarKernel sums = along_rows("*x0 = scan_sum(*x1)");
  const auto in = floats({1, 2, 4, 8, 16, 32});
  const auto out = floats(Values(6));
  const StridedShape flipped({2, 3}, {3, -1}, 2);
  sums({out.as(flipped), in.as(flipped)});
  EXPECT_THAT(out.read(), ElementsAre(7, 6, 4, 56, 48, 32));
  const StridedShape transposed({3, 2}, {1, 3});
  sums.over({all_axes})({out.as(transposed), in.as(transposed)});
  EXPECT_THAT(out.read(), ElementsAre(1, 11, 31, 9, 27, 63));
}

TEST_P(Scans, LongSumsKeepTheirDigits) {
  const std::int64_t count = device() == Device::simulator() ? 100'000 : 20'000'000;
  const auto out = floats(Values(count));
  along_rows("*x0 = scan_sum(*x1)")({out, floats({0.1F}).as({{count}, {0}})});
  const Values found = out.read();
  double worst = 0;
  for (std::int64_t k = 0; k < count; ++k)
    worst = std::max(worst, std::abs(found[k] / (0.1F * double(k + 1)) - 1));
  EXPECT_LT(worst, 1e-5);
}

TEST_P(Scans, FloatsGiveTheSameBitsOnEveryRun) {
  const std::int64_t count = device().is_gpu() ? 1 << 22 : device() == Device::host() ? 1 << 18 : 1 << 12;
  const auto in = floats(noise(count));
  const auto out = floats(Values(count));
  const ScalarKernel sums("*x0 = scan_sum(*x1)", {.reduce_axes = {0}});
  for (const StridedShape& shape : {StridedShape{count}, StridedShape{count / 64, 64}}) {
    sums({out.as(shape), in.as(shape)});
    const Values first = out.read();
    for (int run = 1; run < 100; ++run) {
      out.write(Values(count));
      sums({out.as(shape), in.as(shape)});
      ASSERT_TRUE(out.read() == first) << "run " << run << " of " << to_string(shape);
    }
  }
}

TEST_P(Scans, WithBatchInvarianceARowIsTheSameInAnyBatchAndLayout) {
  const ScalarKernel sums("*x0 = scan_sum(*x1)", {.reduce_axes = {-1}, .batch_invariant = true});
  constexpr std::int64_t length = 5003;
  const Values row = noise(length);
  const auto alone = floats(Values(length));
  sums({alone, floats(row)});
  const auto columns = floats(Values(3 * length));
  sums({columns.as({{3, length}, {1, 3}}), floats(row).as({{3, length}, {0, 1}})});
  EXPECT_TRUE(after_copy(Values(length), {length}, columns.read(), {{length}, {3}, 2}) == alone.read());
}

TEST_P(Scans, ADynamicAxisMayBeEmptyOrShort) {
  const Layout layout{DType::f32, {3}};
  const PreparedOp op =
      along_rows("*x0 = scan_sum(*x1)").prepare(device(), {layout, layout}, {.dynamic = {{0, 1 << 22}}});
  const Flat<char> workspace(device(), std::vector<char>(op.workspace_size() + 1, 'x'), DType::u8);
  const auto out = floats({9, 9, 9});
  const auto in = floats({1, 2, 3});
  op.run({{out.data(), in.data()}, {}, {0}, workspace.data()});
  EXPECT_THAT(out.read(), ElementsAre(9, 9, 9));
  op.run({{out.data(), in.data()}, {}, {2}, workspace.data()});
  EXPECT_THAT(out.read(), ElementsAre(1, 3, 9));
}

TEST_P(Scans, EachScatterHappensOnceAndIsChecked) {
  constexpr std::int64_t count = 10'001;
  const ScalarKernel kernel("auto k = scan_sum(x1(i % 2), exclusive); if (*x2) atomic_add(x0(k), 1);",
                            {.reduce_axes = {0}, .out_of_range = OutOfRange::report});
  const Flat<> counts(device(), Ints(count / 2 + 1));
  const Flat<> steps(device(), {0, 1});
  const Flat<> ones(device(), Ints(count, 1));
  kernel({counts, steps, ones});
  check_indices(device());
  Ints expected(count / 2, 2);
  expected.push_back(1);
  EXPECT_EQ(counts.read(), expected);
  EXPECT_ERROR(index, "x0", (kernel({counts.as({count / 2}), steps, ones}), check_indices(device())));
}

TEST_P(Scans, ARowMayHaveMoreThan2To31Elements) {
  if (!device().is_gpu()) GTEST_SKIP() << "takes too long";
  constexpr std::int64_t count = (std::int64_t{1} << 32) + 12'345;
  const Flat<std::int64_t> marks(device(), std::vector<std::int64_t>(5), DType::i64);
  along_rows("auto k = scan_sum(*x1); if ((i & 0x3fffffff) == 777) x0(i >> 30) = k - 3 * i;")(
      {marks, Flat<>(device(), {3}).as({{count}, {0}})});
  EXPECT_THAT(marks.read(), testing::Each(3));
}

INSTANTIATE_ON_EACH_DEVICE(Scans);

TEST(ScanErrors, ShowTheFix) {
  const auto make = [](std::string_view text) { return ScalarKernel(text, {.reduce_axes = {-1}}); };
  EXPECT_ERROR(compile, "scan_sum(keep ? v : 0)", make("if (*x1 > 0) *x0 = scan_sum(*x1);"));
  EXPECT_ERROR(compile, "scan is under '?'",
               make("*x0 = *x1 ? scan(*x1, 0, [](int a, int b) { return a | b; }) : 0;"));
  EXPECT_ERROR(invalid_argument, "scan_max needs axes to run along", ScalarKernel("*x0 = scan_max(*x1)"));
  const Flat<> values(Device::host(), Ints(6));
  EXPECT_ERROR(shape, "x0", make("*x0 = scan_sum(*x1)")({values.as({2}), values.as({2, 3})}));
}

}  // namespace
}  // namespace scalarjit::test
