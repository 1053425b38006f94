#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "support/progress.hpp"

namespace scalarjit {

void run_in_parallel(std::string_view label, std::size_t count,
                     const std::function<void(std::size_t)>& task) {
  Progress progress(label, count);
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        failures[index] = std::current_exception();
      }
      progress.advance();
    }
  };
  {
    std::vector<std::jthread> workers(
        std::min<std::size_t>(count, std::max(std::thread::hardware_concurrency(), 1U)));
    for (std::jthread& worker : workers) worker = std::jthread(work);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace scalarjit
