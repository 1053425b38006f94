#include "compile/worker_pool.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstdlib>
#include <embedded/worker.hpp>
#include <memory>
#include <mutex>

#include "compile/files.hpp"
#include "compile/spawn.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit {
namespace {

/// Our end of a worker's socket. Closing it ends the worker.
using WorkerSocket = std::unique_ptr<FileDescriptor>;

/// The program is run from memory, so an installation has no file to find. Null if that is not allowed.
WorkerSocket start_worker(const NvrtcInfo& nvrtc) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return nullptr;
  const FileDescriptor theirs(ends[0]);
  auto ours = std::make_unique<FileDescriptor>(ends[1]);
  const FileDescriptor program(memfd_create("scalarjit-nvrtc", MFD_CLOEXEC));
  if (program.get() < 0 || !write_all(program.get(), embedded::worker)) return nullptr;

  // Nothing else of the environment concerns NVRTC, and LD_PRELOAD would only slow it.
  std::vector<std::string> environment;
  if (const char* folders = std::getenv("LD_LIBRARY_PATH"))
    environment.push_back(fmt::format("LD_LIBRARY_PATH={}", folders));

  Spawn spawn;
  spawn.redirect(theirs.get(), STDIN_FILENO);
  spawn.block_signals();
  const SpawnResult result = spawn.run({fmt::format("/proc/self/fd/{}", program.get()), nvrtc.file,
                                        nvrtc.builtins, fmt::format("{}.{}", nvrtc.major, nvrtc.minor)},
                                       std::move(environment));
  return result.error == 0 ? std::move(ours) : nullptr;
}

bool hand_over(const WorkerSocket& worker, const NvrtcJob& job) {
  return worker && send_job(worker->get(), job) && receive_reply(worker->get());
}

class WorkerPool {
 public:
  /// A place among the busy workers, with the idle worker that was used last if there is one.
  struct Loan {
    Loan(WorkerPool& owner, int most_busy) : pool(owner) {
      std::unique_lock lock(pool.mutex_);
      pool.has_room_.wait(lock, [&] { return pool.busy_ < most_busy; });
      ++pool.busy_;
      if (pool.idle_.empty()) return;
      worker = std::move(pool.idle_.back());
      pool.idle_.pop_back();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::lock_guard lock(pool.mutex_);
      --pool.busy_;
      if (is_reusable) pool.idle_.push_back(std::move(worker));
      pool.has_room_.notify_one();
    }

    WorkerPool& pool;
    WorkerSocket worker;
    bool is_reusable = false;
  };

  /// A child of fork must not talk to its parent's workers, and has none of the threads that were waiting.
  void start_anew() {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) idle_.clear();
    std::construct_at(this);
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::vector<WorkerSocket> idle_;
  int busy_ = 0;
};

// Registered before any thread can compile, since a fork may be waiting for that thread.
[[maybe_unused]] const int pool_fork_handler = [] {
  immortal<WorkerPool>();
  return pthread_atfork(nullptr, nullptr, [] { immortal<WorkerPool>().start_anew(); });
}();

}  // namespace

std::optional<NvrtcReply> run_in_worker(const NvrtcInfo& nvrtc, const NvrtcJob& job) {
  const int most_busy = settings().compile_processes;
  if (most_busy == 0) return std::nullopt;
  WorkerPool::Loan loan(immortal<WorkerPool>(), most_busy);
  // An idle worker may have left meanwhile.
  if (!hand_over(loan.worker, job)) {
    loan.worker = start_worker(nvrtc);
    if (!hand_over(loan.worker, job)) return std::nullopt;
  }
  std::optional<NvrtcReply> reply = receive_reply(loan.worker->get());
  if (!reply) fail(ErrorCode::driver, "NVRTC crashed or was killed while it compiled {}", job.file_name);
  loan.is_reusable = true;
  return reply;
}

}  // namespace scalarjit
