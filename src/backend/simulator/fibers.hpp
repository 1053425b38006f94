#pragma once

#include <ucontext.h>

#include <cstddef>
#include <deque>
#include <memory>

namespace scalarjit {

/// A fiber for each thread of a cluster. Fibers outlive their tasks, because making stacks is slow.
class Fibers {
 public:
  struct GiveBack {
    void operator()(Fibers* fibers) const;
  };
  using Loan = std::unique_ptr<Fibers, GiveBack>;

  /// The set that the process keeps, or a new one while that is in use.
  static Loan borrow();

  Fibers() = default;
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers();

  /// Gives the first `count` fibers a task. Their earlier tasks must have ended.
  void restart(unsigned count, void (*task)());
  /// Runs a fiber until its task yields or ends, and says whether the task has more to do.
  bool resume(unsigned index);
  /// For a task: goes back to the caller of resume().
  void yield();

 private:
  struct Fiber {
    ucontext_t context{};
    void* mapping = nullptr;
    bool has_task = false;
  };

  static void start(Fiber& fiber);
  static void serve();

  std::deque<Fiber> fibers_;
  Fiber* current_ = nullptr;
  void (*task_)() = nullptr;
  ucontext_t caller_{};
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
};

}  // namespace scalarjit
