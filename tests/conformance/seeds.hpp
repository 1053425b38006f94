#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace scalarjit::test {

inline int number_from_environment(const char* name, int fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? fallback : std::stoi(text);
}

/// Calls check(k, seed) for `count` seeds on all cores, since compiling takes most of the time, until one
/// fails. SCALARJIT_TEST_PROBLEMS overrides the count, and SCALARJIT_TEST_SEED moves the seeds.
inline void for_each_seed(int first_seed, int count, const std::function<void(int, int)>& check) {
  count = number_from_environment("SCALARJIT_TEST_PROBLEMS", count);
  first_seed += number_from_environment("SCALARJIT_TEST_SEED", 0);
  std::atomic<int> next = 0;
  std::vector<std::jthread> workers(std::thread::hardware_concurrency());
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (int k = next++; k < count && !testing::Test::HasFailure(); k = next++) {
        SCOPED_TRACE("seed " + std::to_string(first_seed + k));
        EXPECT_NO_THROW(check(k, first_seed + k));
      }
    });
  }
}

}  // namespace scalarjit::test
