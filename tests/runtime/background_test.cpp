#include "runtime/background.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>
#include <random>
#include <thread>

#include "cache/folder.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/fake_driver.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::FakeDriver;
using test::Flat;
using test::Ints;

/// While it lives, no job starts.
class HeldBackground {
 public:
  HeldBackground() {
    const std::shared_future<void> released = release_.get_future();
    for (int thread = 0; thread < 4; ++thread) run_in_background([released] { released.wait(); });
  }
  HeldBackground(const HeldBackground&) = delete;
  HeldBackground& operator=(const HeldBackground&) = delete;
  ~HeldBackground() {
    release_.set_value();
    wait_for_compiles();
  }

 private:
  std::promise<void> release_;
};

struct BackgroundSettings : test::ScopedSettings {
  BackgroundSettings() { set(&Settings::background_compile, true); }
};

/// A transpose that is too large for the plain kernel to be its best.
struct LargeTranspose {
  explicit LargeTranspose(Device device, std::int64_t rows = 256, std::int64_t columns = 256)
      : from({rows, columns}, {1, rows}),
        source(device, test::counting(rows * columns)),
        target(device, Ints(rows * columns)) {}

  [[nodiscard]] std::vector<TensorView> operands() const {
    return {target.as(StridedShape::row_major(from.extents())), source.as(from)};
  }
  [[nodiscard]] bool is_done_by(const ScalarKernel& kernel, Stream stream = {}) const {
    const Ints zeros(from.count());
    target.write(zeros);
    kernel(operands(), {}, stream);
    return target.read() == test::after_copy(zeros, operands()[0].shape, source.read(), from);
  }

  StridedShape from;
  Flat<> source;
  Flat<> target;
};

const void* kernel_run_by(FakeDriver& driver, const ScalarKernel& kernel, const LargeTranspose& transpose,
                          Stream stream = {}) {
  kernel(transpose.operands(), {}, stream);
  return driver.work.back().kernel;
}

using BackgroundCompile = test::OnEachDevice;
INSTANTIATE_ON_EACH_GPU(BackgroundCompile);

TEST_P(BackgroundCompile, IsRightBeforeAndAfterWithManyThreads) {
  const BackgroundSettings scope;
  const ScalarKernel kernel("*x0 = *x1 + 0");
  const auto call_shapes = [&](unsigned seed) {
    std::mt19937 random(seed);
    const auto extent = [&] { return 32 * static_cast<std::int64_t>(8 + random() % 4); };
    for (int call = 0; call < 6; ++call) {
      const std::int64_t rows = extent();
      EXPECT_TRUE(LargeTranspose(device(), rows, extent()).is_done_by(kernel)) << seed << ' ' << call;
    }
  };
  for (unsigned round = 0; round < 2; ++round) {
    const std::jthread other(call_shapes, round + 10);
    call_shapes(round);
    wait_for_compiles();
  }
  wait_for_compiles();
  EXPECT_THAT(scope.messages(), testing::IsEmpty());
}

TEST_P(BackgroundCompile, ReportsABadCoordinateFromAnotherShapesKernel) {
  const Flat table(device(), Ints(256));
  const Flat out(device(), Ints(3072L * 256));
  const Flat ids(device(), Ints(3072));
  ScalarKernel("*x0 = x1(i) + 7")({ids.as({4}), ids.as({{4}, {1}, 4})});  // It takes the first number.
  ids.write(Ints(3072));

  const BackgroundSettings scope;
  const ScalarKernel kernel("*x0 = x1(*x2, i1)", {.out_of_range = OutOfRange::report});
  const auto gather = [&](std::int64_t rows) {
    kernel({out.as({rows, 256}), table.as({1, 256}), ids.as({rows, 1})});
    check_indices(device());
  };
  gather(1024);
  wait_for_compiles();
  ids.write(Ints(3072, 1));
  EXPECT_ERROR(index, "in '*x0 = x1(*x2, i1)'", gather(3072));
  wait_for_compiles();
}

TEST_P(BackgroundCompile, GivesAnInvariantSumTheSameBitsBeforeAndAfter) {
  const BackgroundSettings scope;
  const ScalarKernel sum("*x0 = reduce_sum(*x1)", {.reduce_axes = {-1}, .batch_invariant = true});
  constexpr std::int64_t rows = 40;
  constexpr std::int64_t width = 3000;
  std::vector<float> values = test::counting(rows * width, 1.0F);
  for (float& value : values) value = 1 / value;
  const Flat source(device(), values, DType::f32);
  const Flat sums(device(), std::vector<float>(rows), DType::f32);
  const std::vector<TensorView> operands = {sums, source.as({rows, width})};
  std::vector<float> before;
  {
    const HeldBackground held;
    sum(operands);
    before = sums.read();
    EXPECT_FALSE(sum.compile_ahead(operands));
  }
  ASSERT_TRUE(sum.compile_ahead(operands));
  sums.write(std::vector<float>(rows));
  sum(operands);
  EXPECT_EQ(sums.read(), before);
}

TEST(BackgroundCompiles, RunTheGeneralKernelAndThenTheBestAlsoForLikeShapes) {
  test::with_fake_driver([](FakeDriver& driver) {
    const BackgroundSettings scope;
    const ScalarKernel kernel("*x0 = *x1");
    const LargeTranspose transpose(Device::cuda());
    const void* const general = kernel_run_by(driver, kernel, LargeTranspose(Device::cuda(), 5, 7));
    {
      const HeldBackground held;
      EXPECT_EQ(kernel_run_by(driver, kernel, transpose), general);
      EXPECT_EQ(kernel_run_by(driver, kernel, transpose), general);
      EXPECT_FALSE(kernel.compile_ahead(transpose.operands()));
      EXPECT_EQ(counters().compiles, 1U);
    }
    EXPECT_TRUE(kernel.compile_ahead(transpose.operands()));
    const void* const best = kernel_run_by(driver, kernel, transpose);
    EXPECT_NE(best, general);

    const HeldBackground held;
    EXPECT_EQ(kernel_run_by(driver, ScalarKernel("*x0 = *x1"), LargeTranspose(Device::cuda(), 512, 768)),
              best);
    EXPECT_EQ(counters().compiles, 2U);
  });
}

TEST(BackgroundCompiles, LeaveACaptureAndInvariantFastMathToWaitForTheBest) {
  test::with_fake_driver([](FakeDriver& driver) {
    const BackgroundSettings scope;
    const ScalarKernel kernel("*x0 = *x1");
    const ScalarKernel fast("*x0 = *x1", {.fast_math = true, .batch_invariant = true});
    const LargeTranspose transpose(Device::cuda());
    const HeldBackground held;
    const void* const general = kernel_run_by(driver, kernel, transpose);
    CUstream_st captured{&driver.primary_contexts.front(), true};
    EXPECT_NE(kernel_run_by(driver, kernel, transpose, &captured), general);
    EXPECT_TRUE(kernel.compile_ahead(transpose.operands()));
    fast(transpose.operands());
    EXPECT_TRUE(fast.compile_ahead(transpose.operands()));
  });
}

TEST(StandIns, ServeNewShapesAfterManyCompilesUntilOneKeepsComingBack) {
  test::with_fake_driver([](FakeDriver& driver) {
    const test::ScopedSettings scope;
    const ScalarKernel kernel("*x0 = *x1");
    std::int64_t columns = 1;
    while (counters().compiles < 12 && ++columns < 64)
      kernel_run_by(driver, kernel, LargeTranspose(Device::cuda(), 1 << 18, columns));
    const LargeTranspose transpose(Device::cuda(), 1 << 18, 25);
    ASSERT_LT(columns, 25);
    const void* const shared = kernel_run_by(driver, kernel, transpose);
    for (int run = 1; run < 64; ++run) ASSERT_EQ(kernel_run_by(driver, kernel, transpose), shared);
    EXPECT_NE(kernel_run_by(driver, kernel, transpose), shared);
    EXPECT_TRUE(kernel.compile_ahead(transpose.operands()));
  });
}

TEST(BackgroundCompiles, StandInForAReductionWithFastMathButNotForATuning) {
  test::with_fake_driver([](FakeDriver& /*driver*/) {
    const BackgroundSettings scope;
    const std::string text = "float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e)";
    const ScalarKernel softmax(text, {.fast_math = true, .reduce_axes = {-1}});
    const ScalarKernel tuned(text, {.tuning = {.threads = 64}, .reduce_axes = {-1}});
    const HeldBackground held;
    const LargeTranspose first(Device::cuda());
    const LargeTranspose second(Device::cuda(), 512, 768);
    softmax(first.operands());
    const std::uint64_t compiles = counters().compiles;
    softmax(second.operands());
    EXPECT_EQ(counters().compiles, compiles);
    EXPECT_FALSE(softmax.compile_ahead(second.operands()));
    tuned(second.operands());
    EXPECT_TRUE(tuned.compile_ahead(second.operands()));
  });
}

TEST(BackgroundCompiles, CanBeAskedForAheadAndNeedNoGeneralKernelInAWarmedCache) {
  test::with_fake_driver([](FakeDriver& driver) {
    const test::ScopedSettings scope;
    const LargeTranspose transpose(Device::cuda());
    const ScalarKernel kernel("*x0 = *x1");
    driver.work.clear();
    EXPECT_FALSE(kernel.compile_ahead(transpose.operands()));
    wait_for_compiles();
    EXPECT_TRUE(kernel.compile_ahead(transpose.operands()));
    EXPECT_TRUE(driver.work.empty());

    scope.set(&Settings::background_compile, true);
    scope.set(&Settings::no_compile, true);
    EXPECT_EQ(kernel_run_by(driver, ScalarKernel("*x0 = *x1"), transpose),
              kernel_run_by(driver, kernel, transpose));
    EXPECT_EQ(counters().compiles, 1U);
  });
}

TEST(BackgroundCompiles, ThatFailLeaveTheGeneralKernelAndOneWarning) {
  test::with_fake_driver([](FakeDriver& driver) {
    const BackgroundSettings scope;
    const ScalarKernel kernel("*x0 = *x1");
    const LargeTranspose transpose(Device::cuda());
    const void* general = nullptr;
    {
      const HeldBackground held;
      general = kernel_run_by(driver, kernel, transpose);
      scope.set(&Settings::no_compile, true);
    }
    EXPECT_EQ(kernel_run_by(driver, kernel, transpose), general);
    wait_for_compiles();
    EXPECT_THAT(scope.messages(), testing::ElementsAre(testing::HasSubstr("in the background")));
  });
}

/// Returns once a compile is under way in the background, which its lock in the cache shows.
void start_compiling(const ScalarKernel& kernel, const LargeTranspose& transpose) {
  const std::filesystem::path folder = settings().cache_dir;
  kernel.compile_ahead(transpose.operands());
  while (!std::filesystem::exists(folder) || std::filesystem::is_empty(folder))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST(BackgroundCompiles, FinishBeforeAForkAndGoOnInBothProcesses) {
  test::in_fresh_process([] {
    const BackgroundSettings scope;
    const LargeTranspose transpose(Device::host());
    const ScalarKernel first("*x0 = *x1");
    const ScalarKernel second("*x0 = *x1 + 0");
    start_compiling(first, transpose);
    second.compile_ahead(transpose.operands());
    const auto are_both_made = [&] {
      wait_for_compiles();
      return second.compile_ahead(transpose.operands()) && transpose.is_done_by(first) &&
             transpose.is_done_by(second);
    };
    const pid_t child = test::start_child(
        [&] { return first.compile_ahead(transpose.operands()) && are_both_made() ? 0 : 1; });
    EXPECT_TRUE(are_both_made());
    EXPECT_EQ(test::finish_child(child), 0);
  });
}

TEST(BackgroundCompiles, FinishBeforeAnExitWhichDropsThoseNotBegun) {
  test::with_fake_driver([](FakeDriver&) {
    const test::ScopedSettings scope;
    const pid_t child = test::start_child([&] {
      // Exit handlers run in reverse, so this one sees what the library's has left.
      std::atexit([] { _exit(counters().compiles >= 1 && counters().compiles <= 8 ? 0 : 1); });
      const LargeTranspose transpose(Device::cuda());
      start_compiling(ScalarKernel("*x0 = *x1"), transpose);
      for (int k = 0; k < 50; ++k)
        ScalarKernel(fmt::format("*x0 = *x1 + {}", k)).compile_ahead(transpose.operands());
      std::exit(2);
      return 3;
    });
    EXPECT_EQ(test::finish_child(child), 0);
    const std::filesystem::directory_iterator files(settings().cache_dir);
    EXPECT_EQ(std::ranges::distance(files), std::ssize(list_cache(settings().cache_dir)));
  });
}

TEST(BackgroundCompiles, LeaveCtrlCToTheProgramsOwnThread) {
  test::with_fake_driver([](FakeDriver&) {
    ASSERT_EQ(setpgid(0, 0), 0);
    const test::ScopedSettings scope;
    static thread_local volatile std::sig_atomic_t seen = 0;
    std::signal(SIGINT, [](int) { seen = 1; });
    const LargeTranspose transpose(Device::cuda());
    const ScalarKernel kernel("*x0 = *x1");
    start_compiling(kernel, transpose);
    do {
      seen = 0;
      kill(0, SIGINT);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      ASSERT_EQ(seen, 1);
    } while (!kernel.compile_ahead(transpose.operands()));
    EXPECT_THAT(scope.messages(), testing::IsEmpty());
  });
}

using BackgroundOnGpu = test::OnGpu;

TEST_F(BackgroundOnGpu, BorrowedPlansAreRightForOddShapes) {
  const BackgroundSettings scope;
  const ScalarKernel kernel("*x0 = *x1");
  constexpr std::int64_t most = 1 << 19;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): a failure must repeat.
  std::vector<std::uint16_t> values(most);
  for (std::uint16_t& value : values) value = static_cast<std::uint16_t>(random());
  const std::vector<std::uint16_t> blank(most, 7);
  const Flat source(Device::cuda(), values, DType::u16);
  const Flat target(Device::cuda(), blank, DType::u16);
  for (int call = 0; call < 120; ++call) {
    // Odd extents are all alike, whether they are shorter than a tile or much longer.
    const auto rows = static_cast<std::int64_t>(17 + random() % (call % 2 == 0 ? 2000 : 100)) | 1;
    const auto columns = static_cast<std::int64_t>((most / 4 + random() % (most / 2)) / rows) | 1;
    const StridedShape to{rows, columns};
    const StridedShape from = call % 3 == 0 ? StridedShape({rows, columns}, {columns + 2, 1}, 1)
                                            : StridedShape({rows, columns}, {1, rows});
    target.write(blank);
    kernel({target.as(to), source.as(from)});
    ASSERT_TRUE(target.read() == test::after_copy(blank, to, values, from)) << to_string(from);
    if (call < 6) wait_for_compiles();
  }
  wait_for_compiles();
}

TEST_F(BackgroundOnGpu, LoadsDuringAnotherThreadsCapture) {
  const BackgroundSettings scope;
  const LargeTranspose transpose(Device::cuda());
  const ScalarKernel ahead("*x0 = *x1 - 0");
  const ScalarKernel captured("*x0 = *x1 * 1");
  test::CudaGraph graph;
  graph.capture([&](Stream stream) {
    captured(transpose.operands(), {}, stream);
    ahead.compile_ahead(transpose.operands());
    wait_for_compiles();
  });
  graph.replay();
  EXPECT_EQ(transpose.target.read()[1], 256);
  EXPECT_TRUE(ahead.compile_ahead(transpose.operands()));
  EXPECT_TRUE(transpose.is_done_by(ahead));
}

}  // namespace
}  // namespace scalarjit
