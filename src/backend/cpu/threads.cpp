#include "backend/cpu/threads.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <asio/thread_pool.hpp>
#include <atomic>
#include <cfenv>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/immortal.hpp"
#include "core/log.hpp"
#include "core/settings.hpp"

// The pool's threads sleep when idle, so they take no time from PyTorch's or a BLAS's. A caller works on its
// own job, and waits only for tasks that have been started, so a busy pool slows it but never stops it.

namespace scalarjit {
namespace {

/// Recycles the memory of handing work over, so that a launch leaves the heap alone.
class RecycledMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::lock_guard lock(mutex_);
    return blocks_.allocate(bytes, alignment);
  }
  void do_deallocate(void* pointer, std::size_t bytes, std::size_t alignment) override {
    const std::lock_guard lock(mutex_);
    blocks_.deallocate(pointer, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::mutex mutex_;
  std::pmr::monotonic_buffer_resource chunks_{1 << 16};
  std::pmr::unsynchronized_pool_resource blocks_{&chunks_};
};

class Pool {
 public:
  explicit Pool(const Pool* abandoned = nullptr) : abandoned_(abandoned) {}

  [[nodiscard]] std::pmr::polymorphic_allocator<> allocator() { return &memory_; }

  /// Has up to `wanted` threads call `work`, and starts those that it lacks as far as the system allows.
  template <class Work>
  void lend(std::size_t wanted, const Work& work) {
    const std::lock_guard lock(mutex_);
    try {
      for (; threads_ < wanted; ++threads_) std::thread([this] { queue_.attach(); }).detach();
    } catch (const std::system_error& error) {
      warn_once("host threads", fmt::format("cannot start another thread for the CPU: {}", error.what()));
    }
    for (std::size_t k = 0; k < std::min(wanted, threads_); ++k)
      queue_.get_executor().post(work, allocator());
  }

  std::mutex turns_of_atomics;

 private:
  [[maybe_unused]] const Pool* abandoned_;  ///< Keeps a leak checker quiet.
  std::mutex mutex_;
  RecycledMemory memory_;
  asio::thread_pool queue_{0};
  std::size_t threads_ = 0;
};

/// A child of fork has none of its parent's threads, so it can neither use nor end that pool.
struct CurrentPool {
  Pool* pool = new Pool();
};

[[maybe_unused]] const int threads_fork_handler = [] {
  immortal<CurrentPool>();
  return pthread_atfork(nullptr, nullptr,
                        [] { immortal<CurrentPool>().pool = new Pool(immortal<CurrentPool>().pool); });
}();

/// A thread that comes late finds no task left, and touches nothing of the caller's.
struct SharedTasks {
  const std::function<void(std::size_t)>* task = nullptr;
  std::size_t count = 0;
  std::size_t threads = 0;
  std::fenv_t environment{};  ///< The caller's, so that no result shows which thread made it.
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;

  /// A thread takes neighbouring tasks, which helps the prefetcher, and fewer as they run out.
  void work() {
    for (std::size_t first = next; first < count;) {
      const std::size_t share = std::max<std::size_t>((count - first) / (4 * threads), 1);
      if (!next.compare_exchange_weak(first, first + share)) continue;
      for (std::size_t k = first; k < first + share; ++k) (*task)(k);
      if ((done += share) == count) done.notify_one();
      first = next;
    }
  }
};

}  // namespace

std::size_t host_thread_count() {
  if (const int wanted = wanted_host_threads(); wanted > 0) return wanted;
  cpu_set_t cores;
  return sched_getaffinity(getpid(), sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

std::mutex& turns_of_atomics() { return immortal<CurrentPool>().pool->turns_of_atomics; }

void share_among_threads(std::size_t count, std::size_t most_threads,
                         const std::function<void(std::size_t)>& task) {
  std::size_t threads = std::min(count, most_threads);
  if (threads > 1) threads = std::min(threads, host_thread_count());
  if (threads <= 1) {
    for (std::size_t k = 0; k < count; ++k) task(k);
    return;
  }

  Pool& pool = *immortal<CurrentPool>().pool;
  const auto shared = std::allocate_shared<SharedTasks>(pool.allocator());
  shared->task = &task;
  shared->count = count;
  shared->threads = threads;
  std::fegetenv(&shared->environment);
  pool.lend(threads - 1, [shared] {
    std::fesetenv(&shared->environment);
    shared->work();
  });
  shared->work();
  for (std::size_t done = shared->done; done != count; done = shared->done) shared->done.wait(done);
}

}  // namespace scalarjit
