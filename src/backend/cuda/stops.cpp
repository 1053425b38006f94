#include "backend/cuda/stops.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "core/fail.hpp"
#include "core/immortal.hpp"

namespace scalarjit {
namespace {

/// Trades a fault at the end of a long queue against an exit that a kernel which never ends would hold up.
constexpr std::chrono::seconds patience_at_exit(10);

struct WatchedGpu {
  const Gpu* gpu;
  IndexFault* record;
};

struct StopWatcher {
  std::vector<WatchedGpu> watched() {
    const std::lock_guard lock(mutex);
    return gpus;
  }

  std::mutex mutex;
  std::vector<WatchedGpu> gpus;
  std::atomic<bool> has_thrown = false;
  pid_t process = getpid();
};

void throw_stopping_fault() {
  auto& watcher = immortal<StopWatcher>();
  for (const WatchedGpu& each : watcher.watched()) {
    if (const std::optional<Error> fault = describe_fault(*each.record)) {
      watcher.has_thrown = true;
      throw Error(*fault);
    }
  }
}

/// Waits for the GPU's work. The record is read only after a failed assertion, since a reset frees it.
std::optional<Error> fault_at_exit(const WatchedGpu& watched) {
  std::packaged_task<CUresult()> wait([gpu = watched.gpu] {
    const ContextGuard context(*gpu);
    return gpu->driver().context_synchronize.unchecked();
  });
  std::future<CUresult> result = wait.get_future();
  std::thread(std::move(wait)).detach();
  if (result.wait_for(patience_at_exit) != std::future_status::ready) return std::nullopt;
  return result.get() == CUDA_ERROR_ASSERT ? describe_fault(*watched.record) : std::nullopt;
}

void fail_exit_if_stopped() {
  auto& watcher = immortal<StopWatcher>();
  if (watcher.process != getpid() || watcher.has_thrown) return;
  for (const WatchedGpu& each : watcher.watched()) {
    std::optional<Error> fault;
    try {
      fault = fault_at_exit(each);
    } catch (const std::exception&) {
      continue;  // The program has shut this GPU down, or there is no thread to wait on.
    }
    if (!fault) continue;
    // The log's callback may belong to an interpreter that has ended by now.
    std::fprintf(stderr, "scalarjit: %s\n", fault->what());
    std::exit(EXIT_FAILURE);  // glibc goes on with the remaining exit handlers.
  }
}

}  // namespace

void watch_for_stop(const Gpu& gpu, IndexFault& record) {
  auto& watcher = immortal<StopWatcher>();
  const std::lock_guard lock(watcher.mutex);
  watcher.gpus.push_back({&gpu, &record});
  if (watcher.gpus.size() > 1) return;
  on_failed_assertion(throw_stopping_fault);
  std::atexit(fail_exit_if_stopped);  // It comes after the driver's own handlers, so it runs before them.
}

}  // namespace scalarjit
