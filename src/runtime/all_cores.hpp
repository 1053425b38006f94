#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace scalarjit {

/// Calls `make` for each number below `count`, on all cores. Each future has its result, or what it threw.
template <class Make>
auto make_on_all_cores(std::size_t count, const Make& make) {
  using Result = decltype(make(count));
  std::vector<std::packaged_task<Result(std::size_t)>> tasks;
  std::vector<std::future<Result>> results;
  while (tasks.size() < count) results.push_back(tasks.emplace_back(std::cref(make)).get_future());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t task = next++; task < count; task = next++) tasks[task](task);
  };
  std::vector<std::jthread> workers;
  while (workers.size() + 1 < std::min<std::size_t>(count, std::thread::hardware_concurrency()))
    workers.emplace_back(work);
  work();
  return results;
}

}  // namespace scalarjit
