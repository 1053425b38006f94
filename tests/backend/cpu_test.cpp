// What the CPU promises beyond the results that the conformance tests check.

#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <limits>
#include <random>
#include <thread>

#include "scalarjit/scalarjit.hpp"
#include "support/expect_error.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using Floats = std::vector<float>;

Floats random_floats(std::size_t count) {
  std::mt19937 engine(count);
  std::uniform_real_distribution<float> distribution(-4, 4);
  Floats values(count);
  for (float& value : values) value = distribution(engine);
  return values;
}

TensorView view_of(Floats& values, const StridedShape& shape, Device device = Device::host()) {
  return {values.data(), DType::f32, shape, device};
}

std::ptrdiff_t running_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(CpuThreads, ChangeNoResult) {
  const ScopedSettings scope;
  const ScalarKernel softmax("auto e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);",
                             {.reduce_axes = {1}});
  const ScalarKernel columns("*x0 = reduce_var(*x1)", {.reduce_axes = {0}});
  const ScalarKernel bins("atomic_add(x0(i % 7), *x1)");
  Floats input = random_floats(900'000);
  const auto results_with = [&](int threads) {
    scope.set(&Settings::host_threads, threads);
    std::vector results = {Floats(input.size()), Floats(100), Floats(7)};
    softmax({view_of(results[0], {3, 300'000}), view_of(input, {3, 300'000})});
    columns({view_of(results[1], {100}), view_of(input, {9000, 100})});
    bins({view_of(results[2], {7}), view_of(input, {900'000})});
    return results;
  };
  const std::vector<Floats> alone = results_with(1);
  for (const int threads : {2, 3, 8}) EXPECT_TRUE(results_with(threads) == alone) << threads;
}

TEST(CpuThreads, StartOnlyForLargeCallsAndAgainAfterFork) {
  const ScopedSettings scope;
  scope.set(&Settings::host_threads, 3);
  const ScalarKernel increment("*x0 += 1");
  Floats values(1 << 20);
  const auto run = [&](std::int64_t count) { increment({view_of(values, {count})}); };
  run(std::ssize(values));

  const pid_t child = start_child([&] {
    const std::ptrdiff_t before = running_threads();
    run(60'000);
    if (running_threads() != before) return 1;
    run(std::ssize(values));
    if (running_threads() < before + 2) return 2;
    return values.front() == 3 && values.back() == 2 ? 0 : 3;
  });
  EXPECT_EQ(finish_child(child), 0);
}

TEST(CpuThreads, ServeSeveralCallersAtOnce) {
  const ScopedSettings scope;
  scope.set(&Settings::host_threads, 4);
  const ScalarKernel increment("*x0 += 1");
  std::vector each(3, Floats(300'000));
  std::vector<std::jthread> callers;
  callers.reserve(each.size());
  for (Floats& values : each) {
    callers.emplace_back([&] {
      for (int call = 0; call < 20; ++call) increment({view_of(values, {300'000})});
    });
  }
  callers.clear();
  for (const Floats& values : each) EXPECT_TRUE(values == Floats(300'000, 20));
}

TEST(CpuThreads, LoseNoAtomicOfAnotherCaller) {
  const ScalarKernel by_row("atomic_add(x0(i1), *x1)");
  const ScalarKernel by_element("atomic_add(x0(i1 ^ 1), *x1)");
  Floats sums(64);
  Floats ones(64, 1);
  const auto add_with = [&](const ScalarKernel& kernel) {
    for (int call = 0; call < 200; ++call) kernel({view_of(sums, {64}), view_of(ones, {{500, 64}, {0, 1}})});
  };
  for (const ScalarKernel* kernel : {&by_row, &by_element}) add_with(*kernel);
  {
    const std::jthread other(add_with, by_row);
    add_with(by_element);
  }
  EXPECT_THAT(sums, testing::Each(4 * 200 * 500));
}

TEST(CpuThreads, ReportTheEarliestBadCoordinate) {
  const ScopedSettings scope;
  scope.set(&Settings::host_threads, 4);
  Floats table(10);
  Floats out(1 << 20);
  const ScalarKernel gather("*x0 = x1(i / 10000)");
  EXPECT_ERROR(index, "coordinate 10 is out", gather({view_of(out, {1 << 20}), view_of(table, {10})}));
}

TEST(Cpu, GivesAFunctionTheSameBitsInAnyLayout) {
  const ScalarKernel kernel("*x0 = exp(*x1) + erf(*x1) * sin(*x1)");
  Floats input = random_floats(3 * 1001);
  Floats dense(input.size());
  Floats singly(input.size());
  kernel({view_of(dense, {3 * 1001}), view_of(input, {3 * 1001})});
  for (std::int64_t k = 0; k < std::ssize(input); ++k) {
    const StridedShape one({1}, {1}, k);
    kernel({view_of(singly, one), view_of(input, one)});
    const double x = input[k];
    ASSERT_NEAR(dense[k], std::exp(x) + std::erf(x) * std::sin(x), 1e-6 * (std::exp(x) + 1));
  }
  EXPECT_TRUE(dense == singly);
}

template <class T>
void expect_transposes(DType dtype) {
  const std::vector<T> values = counting<T>(150 * 131);
  const StridedShape rows = StridedShape::row_major({131, 150});
  for (const StridedShape& columns :
       {StridedShape({131, 150}, {1, 131}), StridedShape({131, 150}, {-1, 131}, 130)}) {
    const Flat<T> out(Device::host(), values, dtype);
    copy_(out.as(rows), Flat<T>(Device::host(), values, dtype).as(columns));
    EXPECT_TRUE(out.read() == after_copy(values, rows, values, columns)) << to_string(columns);
  }
}

TEST(Cpu, TransposesRaggedTilesOfEachSizeInBothDirections) {
  expect_transposes<std::uint8_t>(DType::u8);
  expect_transposes<std::uint16_t>(DType::u16);
  expect_transposes<std::uint32_t>(DType::u32);
  expect_transposes<std::uint64_t>(DType::u64);
}

TEST(Cpu, GivesAnExponentialItsWholeRange) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  Floats values = {-infinity, -1e4F, -104.5F, -103, -90, 0, 88.5F, 89, infinity, std::nanf("")};
  Floats out(values.size());
  ScalarKernel("*x0 = exp(*x1)")({view_of(out, {10}), view_of(values, {10})});
  for (std::size_t k = 0; k < out.size(); ++k)
    EXPECT_THAT(out[k], testing::NanSensitiveFloatEq(std::exp(values[k])));
}

TEST(Cpu, WorksOutASoftmaxsExponentialsOnce) {
  const ScalarKernel softmax("float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);",
                             {.reduce_axes = {1}});
  for (const std::int64_t width : {21, 1500}) {
    const StridedShape shape = StridedShape::row_major({150, width});
    Floats input = random_floats(shape.count());
    Floats out(input.size());
    softmax({view_of(out, shape), view_of(input, shape)});
    for (std::int64_t first = 0; first < shape.count(); first += width) {
      double sum = 0;
      for (std::int64_t k = first; k < first + width; ++k) sum += std::exp(input[k]);
      for (std::int64_t k = first; k < first + width; ++k)
        ASSERT_NEAR(out[k] * sum / std::exp(input[k]), 1, 2e-6);
    }
    EXPECT_THAT(softmax.inspect_call({{DType::f32, shape}, {DType::f32, shape}}, "host").source,
                testing::HasSubstr("(sj_saved0[0], "));
  }
}

TEST(Cpu, KeepsALongSumAccurate) {
  constexpr std::int64_t count = 1 << 25;
  Floats tenth = {0.1F};
  Floats sum(1);
  const ScalarKernel kernel("*x0 = reduce_sum(*x1)", {.reduce_axes = {0}, .batch_invariant = true});
  kernel({view_of(sum, {1}), view_of(tenth, {{count}, {0}})});
  EXPECT_NEAR(sum[0], 0.1F * count, 1e-6 * 0.1 * count);
}

TEST(Cpu, DividesAnyIntegersWithoutATrap) {
  constexpr std::int32_t lowest = std::numeric_limits<std::int32_t>::min();
  const Flat values(Device::host(), Ints{lowest, 7, 9});
  ScalarKernel("*x0 = *x0 / *x1 + *x0 % *x1")({values, Flat(Device::host(), Ints{-1, -1, 0})});
  EXPECT_THAT(values.read(), testing::ElementsAre(lowest, -7, testing::_));
}

TEST(Cpu, SaysWhatToInstallWithoutACompiler) {
  const ScopedSettings scope;
  scope.set(&Settings::host_compiler, "no-such-compiler");
  Floats values(1);
  EXPECT_ERROR(unavailable, "install g++", ScalarKernel("*x0 = 271828")({view_of(values, {1})}));
}

}  // namespace
}  // namespace scalarjit::test
