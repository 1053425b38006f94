#include "runtime/background.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "core/immortal.hpp"
#include "core/log.hpp"

namespace scalarjit {
namespace {

/// Trades how soon the best kernels arrive against the cores left to the program.
constexpr unsigned most_background_threads = 4;
constexpr std::size_t most_waiting_jobs = 1024;

class BackgroundJobs {
 public:
  bool has_room() {
    const std::lock_guard lock(mutex_);
    return !is_closed_ && waiting_.size() < most_waiting_jobs;
  }

  void add(std::function<void()> job) {
    // Handlers run in reverse, and a job's device has been started by now, so these run before the driver's.
    std::call_once(has_handlers_, [] {
      std::atexit([] { immortal<BackgroundJobs>().close(); });
      pthread_atfork([] { immortal<BackgroundJobs>().pause(); }, [] { immortal<BackgroundJobs>().resume(); },
                     [] { immortal<BackgroundJobs>().resume_in_child(); });
    });
    const std::lock_guard lock(mutex_);
    if (is_closed_) return;
    waiting_.push_back(std::move(job));
    start_thread();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    start_thread();  // A child of fork has the jobs, but none of the threads.
    changed_.wait(lock, [&] { return threads_ == 0 && pauses_ == 0; });
  }

  void close() {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    waiting_.clear();
    changed_.wait(lock, [&] { return threads_ == 0; });
  }

 private:
  /// The mutex must be held.
  void start_thread() {
    if (waiting_.empty() || pauses_ > 0 || threads_ >= most_threads_) return;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    try {
      std::thread(&BackgroundJobs::work, this).detach();
      ++threads_;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next job tries again.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty() && pauses_ == 0) {
      std::function<void()> job = std::move(waiting_.front());
      waiting_.pop_front();
      start_thread();
      lock.unlock();
      try {
        std::exchange(job, nullptr)();
      } catch (const std::exception& error) {
        warn_once(error.what(),
                  fmt::format("a kernel could not be made in the background: {}", error.what()));
      }
      lock.lock();
    }
    --threads_;
    changed_.notify_all();
  }

  /// A running job holds locks that nobody would release in a child. This returns with the mutex held.
  void pause() {
    std::unique_lock lock(mutex_);
    ++pauses_;
    changed_.wait(lock, [&] { return threads_ == 0; });
    lock.release();
  }

  void resume() {
    const std::lock_guard lock(mutex_, std::adopt_lock);
    --pauses_;
    start_thread();
    changed_.notify_all();
  }

  void resume_in_child() {
    const std::lock_guard lock(mutex_, std::adopt_lock);
    pauses_ = 0;
    std::construct_at(&changed_);
  }

  unsigned most_threads_ = std::clamp(std::thread::hardware_concurrency() / 2, 1U, most_background_threads);
  std::once_flag has_handlers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  unsigned threads_ = 0;
  int pauses_ = 0;
  bool is_closed_ = false;
};

/// A job may load NVRTC, whose static objects would then be destroyed before our exit handler runs. The
/// objects of the thread that calls exit go before all of those, and that is nearly always the main thread.
struct MainThreadExit {
  ~MainThreadExit() { immortal<BackgroundJobs>().close(); }
};

bool watch_main_thread() {
  if (gettid() != getpid()) return false;
  static thread_local const MainThreadExit watcher;
  return true;
}

[[maybe_unused]] const bool is_main_thread_watched = watch_main_thread();

}  // namespace

bool has_background_room() { return immortal<BackgroundJobs>().has_room(); }

void run_in_background(std::function<void()> job) {
  watch_main_thread();
  immortal<BackgroundJobs>().add(std::move(job));
}

void wait_for_compiles() { immortal<BackgroundJobs>().wait(); }

}  // namespace scalarjit
