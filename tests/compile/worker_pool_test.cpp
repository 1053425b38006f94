#include "compile/worker_pool.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "support/expect_error.hpp"
#include "support/plain_kernel.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

std::string cubin_of_constant(int value) {
  return compile(nvrtc_recipe(test::plain_kernel(fmt::format("*data = {};", value)), {90}));
}

/// The workers in this process's group, which a test makes its own. Those that have ended do not count.
std::vector<pid_t> own_workers() {
  std::vector<pid_t> workers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    pid_t process = 0;
    std::string name;
    char state = 0;
    pid_t parent = 0;
    pid_t group = 0;
    std::ifstream(entry.path() / "stat") >> process >> name >> state >> parent >> group;
    if (name == "(scalarjit-nvrtc)" && state != 'Z' && group == getpgrp()) workers.push_back(process);
  }
  return workers;
}

bool comes_true(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 3000 && !condition(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return condition();
}

void in_own_process_group(const std::function<void()>& body) {
  test::in_fresh_process([&] {
    ASSERT_EQ(setpgid(0, 0), 0);
    body();
  });
}

TEST(Workers, AreReusedAndCappedAndGiveWhatThisProcessWould) {
  in_own_process_group([] {
    const test::ScopedSettings scope;
    scope.set(&Settings::compile_processes, 0);
    const std::string expected = cubin_of_constant(1);
    EXPECT_TRUE(own_workers().empty());

    scope.set(&Settings::compile_processes, 2);
    std::vector<std::jthread> compilers(5);
    for (auto& each : compilers) each = std::jthread([&] { EXPECT_EQ(cubin_of_constant(1), expected); });
    compilers.clear();
    EXPECT_GE(own_workers().size(), 1U);
    EXPECT_LE(own_workers().size(), 2U);
  });
}

TEST(Workers, AreNoChildrenAndHoldNoFileOfTheProgram) {
  in_own_process_group([] {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    cubin_of_constant(1);
    ASSERT_EQ(own_workers().size(), 1U);
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
    close(ends[1]);
    pollfd reader{ends[0], POLLIN, 0};
    EXPECT_EQ(poll(&reader, 1, 0), 1);
  });
}

TEST(Workers, LeaveEverySignalToTheProgram) {
  in_own_process_group([] {
    static std::atomic<int> seen = 0;
    struct sigaction count {};
    count.sa_handler = [](int) { ++seen; };
    sigaction(SIGINT, &count, nullptr);
    sigaction(SIGTERM, &count, nullptr);
    auto compiles =
        std::async(std::launch::async, [] { return cubin_of_constant(1) + cubin_of_constant(2); });
    // To the whole group, as a terminal sends Ctrl-C.
    for (int sent = 1; compiles.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready; ++sent) {
      kill(0, sent % 2 == 0 ? SIGINT : SIGTERM);
      ASSERT_TRUE(comes_true([&] { return seen == sent; }));
    }
    EXPECT_GT(seen, 0);
    EXPECT_TRUE(compiles.get().starts_with("\177ELF"));
  });
}

TEST(Workers, ThatDieAreReplacedIfIdleAndReportedIfBusy) {
  in_own_process_group([] {
    const std::string expected = cubin_of_constant(1);
    kill(own_workers().at(0), SIGKILL);
    ASSERT_TRUE(comes_true([] { return own_workers().empty(); }));
    EXPECT_EQ(cubin_of_constant(1), expected);

    // A stack this small overflows inside NVRTC.
    const NvrtcJob job{.folder = "",
                       .file_name = "deep.cu",
                       .text = "int v = " + std::string(20'000, '~') + "1;",
                       .options = {},
                       .stack_bytes = 1 << 20};
    EXPECT_ERROR(driver, "NVRTC crashed", run_in_worker(nvrtc_info(), job));
    EXPECT_EQ(cubin_of_constant(1), expected);
  });
}

TEST(Workers, AreNotSharedWithAChildOfForkAndEndWithIt) {
  in_own_process_group([] {
    const std::string expected = cubin_of_constant(1);
    const std::vector<pid_t> parents = own_workers();
    const pid_t child = test::start_child(
        [&] { return cubin_of_constant(1) == expected && own_workers().size() == 2 ? 0 : 1; });
    EXPECT_EQ(test::finish_child(child), 0);
    EXPECT_TRUE(comes_true([&] { return own_workers() == parents; }));
    EXPECT_EQ(cubin_of_constant(1), expected);
    EXPECT_EQ(own_workers(), parents);
  });
}

}  // namespace
}  // namespace scalarjit
