#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <vector>

namespace scalarjit {

/// Forked processes that share out task(0) to task(count - 1), in about that order and at a low priority.
/// NVRTC gains far more from processes than from threads.
///
/// They are only a head start: a task may fail or never run, and those left end with the object. A task must
/// not call the driver.
class HelperProcesses {
 public:
  HelperProcesses(std::size_t count, const std::function<void(std::size_t)>& task);
  HelperProcesses(const HelperProcesses&) = delete;
  HelperProcesses& operator=(const HelperProcesses&) = delete;
  ~HelperProcesses();

 private:
  std::vector<pid_t> children_;
};

}  // namespace scalarjit
