#include "cache/compile_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "cache/entry.hpp"

namespace scalarjit {

CompileLock::CompileLock(const std::string& entry_path, std::chrono::milliseconds patience)
    : path_(entry_path + std::string(lock_suffix)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) {
  // A blocking flock has no time limit, so this polls, at a small fraction of a compile's time.
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(4));
  }
}

CompileLock::~CompileLock() {
  if (file_.get() < 0) return;
  // Those still waiting on the removed file find the entry next, and so do those who come later.
  unlink(path_.c_str());
  // Closing alone would leave the lock with any child that was forked meanwhile.
  flock(file_.get(), LOCK_UN);
}

}  // namespace scalarjit
