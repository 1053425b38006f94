#include "support/helpers.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace scalarjit {

HelperProcesses::HelperProcesses(std::size_t count, const std::function<void(std::size_t)>& task) {
  constexpr int niceness = 10;
  const std::size_t helpers = std::max(std::thread::hardware_concurrency(), 2U) - 1;
  for (std::size_t helper = 0; helper < helpers; ++helper) {
    const pid_t child = fork();
    if (child > 0) children_.push_back(child);
    if (child != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, niceness);
    for (std::size_t index = helper; index < count; index += helpers) {
      try {
        task(index);
      } catch (...) {
        // The parent meets the same failure, and reports it.
      }
    }
    _exit(0);
  }
}

HelperProcesses::~HelperProcesses() {
  for (const pid_t child : children_) kill(child, SIGKILL);
  for (const pid_t child : children_) waitpid(child, nullptr, 0);
}

}  // namespace scalarjit
