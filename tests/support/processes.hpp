#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>

namespace scalarjit::test {

/// Forks. The child exits with what `body` returns, or with 100 if it throws.
inline pid_t start_child(const std::function<int()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    _exit(body());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    _exit(100);
  }
}

/// The child's exit status, or minus the signal that ended it.
inline int finish_child(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/// Whether this is the copy that in_fresh_process() starts, which runs the test from its first line.
inline bool is_fresh_process() {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  return testing::internal::InDeathTestChild();
}

/// Runs a test's body in a new copy of this program, in which nothing is loaded yet, through to a normal
/// exit.
inline void in_fresh_process(const std::function<void()>& body) {
  const auto run_and_report = [&] {
    body();
    const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part) std::cerr << result.GetTestPartResult(part);
    std::exit(result.Failed() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_and_report(), testing::ExitedWithCode(0), "");
}

}  // namespace scalarjit::test
