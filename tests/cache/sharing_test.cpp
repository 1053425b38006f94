#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <latch>
#include <thread>

#include "cache/compile_lock.hpp"
#include "cache/disk_cache.hpp"
#include "cache/echo_recipe.hpp"
#include "cache/folder.hpp"
#include "cache/once_map.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

constexpr int racing_processes = 16;
constexpr int racing_kernels = 4;

/// Exits with the number of its compiles, or with 99 on a wrong binary.
pid_t start_racer() {
  return test::start_child([] {
    const std::uint64_t before = counters().compiles;
    for (int k = 0; k < racing_kernels; ++k) {
      Recipe recipe = test::echo_recipe(std::to_string(k));
      recipe.build = [](const Recipe& self) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        return test::echo_binary(self);
      };
      if (find_or_compile(recipe) != test::echo_binary(recipe)) return 99;
    }
    return static_cast<int>(counters().compiles - before);
  });
}

std::vector<pid_t> start_racers() {
  std::vector<pid_t> racers(racing_processes);
  std::ranges::generate(racers, start_racer);
  return racers;
}

int total_compiles(const std::vector<pid_t>& racers) {
  int total = 0;
  for (const pid_t racer : racers) {
    const int status = test::finish_child(racer);
    EXPECT_TRUE(status >= 0 && status <= racing_kernels) << status;
    total += status;
  }
  return total;
}

TEST(SharedCache, ProcessesCompileEachKernelOnceBetweenThem) {
  const test::ScopedSettings scope;
  EXPECT_EQ(total_compiles(start_racers()), racing_kernels);
  EXPECT_EQ(test::files_in_cache(), racing_kernels);
}

TEST(SharedCache, AProcessKilledWhileWritingHoldsNobodyUp) {
  const test::ScopedSettings scope;
  const pid_t victim = test::start_child([] {
    // The write that passes this limit raises SIGXFSZ.
    const rlimit limit{64, 64};
    std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
    setrlimit(RLIMIT_FSIZE, &limit);
    return static_cast<int>(find_or_compile(test::echo_recipe("0")).size());
  });
  ASSERT_EQ(test::finish_child(victim), -SIGKILL);
  EXPECT_EQ(test::files_in_cache(), 2);  // Its lock and its part of an entry.
  EXPECT_TRUE(list_cache(settings().cache_dir).empty());
  // Had the lock outlived it, each would have given up waiting and compiled for itself.
  EXPECT_EQ(total_compiles(start_racers()), racing_kernels);
}

TEST(SharedCache, TheFolderMayBeDeletedMidway) {
  const test::ScopedSettings scope;
  const std::vector<pid_t> racers = start_racers();
  for (int round = 0; round < 10; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::error_code ignored;
    std::filesystem::remove_all(settings().cache_dir, ignored);
  }
  EXPECT_GE(total_compiles(racers), racing_kernels);

  Recipe recipe = test::echo_recipe("last");
  recipe.build = [](const Recipe& self) {
    std::filesystem::remove_all(settings().cache_dir);
    return test::echo_binary(self);
  };
  EXPECT_TRUE(warm_cache(recipe));
  EXPECT_FALSE(warm_cache(recipe));
}

TEST(SharedCache, AStalledHolderIsWaitedForOnlySoLong) {
  const ScratchFolder folder;
  const CompileLock stalled(folder.path() + "/entry");
  const std::chrono::milliseconds patience(30);
  const auto start = std::chrono::steady_clock::now();
  const CompileLock impatient(folder.path() + "/entry", patience);
  EXPECT_GE(std::chrono::steady_clock::now() - start, patience);
}

TEST(OnceMap, MakesAKeyOnceWhileOtherKeysGoAhead) {
  OnceMap<int> map;
  map.find_or_make("ready", [] { return 1; });
  std::atomic<int> makes = 0;
  std::latch started(1);
  std::latch release(1);
  const auto slow = [&] {
    if (makes++ == 0) started.count_down();
    release.wait();
    return 2;
  };
  std::vector<std::future<int>> waiters(8);
  for (auto& waiter : waiters)
    waiter = std::async(std::launch::async, [&] { return map.find_or_make("slow", slow); });

  started.wait();
  EXPECT_EQ(map.find_or_make("ready", [] { return -1; }), 1);
  EXPECT_EQ(map.find_or_make("other", [] { return 3; }), 3);
  release.count_down();
  for (auto& waiter : waiters) EXPECT_EQ(waiter.get(), 2);
  EXPECT_EQ(makes, 1);
}

TEST(OnceMap, ForgetsAFailure) {
  OnceMap<int> map;
  EXPECT_THROW(map.find_or_make("key", []() -> int { throw std::runtime_error("failed"); }),
               std::runtime_error);
  EXPECT_EQ(map.find_or_make("key", [] { return 1; }), 1);
}

}  // namespace
}  // namespace scalarjit
