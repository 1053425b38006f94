#include "backend/simulator/fibers.hpp"

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

#include <atomic>

#include "core/fail.hpp"
#include "core/sanitizer.hpp"

namespace scalarjit {
namespace {

/// Room for the largest parameter block, a thread's registers and printf.
constexpr std::size_t fiber_stack_bytes = std::size_t{128} << 10U;
/// An overflow faults here and spares the next stack. It is a multiple of every page size.
constexpr std::size_t fiber_guard_bytes = std::size_t{64} << 10U;

std::atomic<Fibers*> spare_fibers = nullptr;
thread_local Fibers* resuming_fibers = nullptr;

// AddressSanitizer must be told of each change of stack.
void leave_stack(void** saved, const void* next_stack, std::size_t next_bytes) {
  if constexpr (has_address_sanitizer) __sanitizer_start_switch_fiber(saved, next_stack, next_bytes);
}

void enter_stack(void* saved, const void** previous_stack, std::size_t* previous_bytes) {
  if constexpr (has_address_sanitizer) __sanitizer_finish_switch_fiber(saved, previous_stack, previous_bytes);
}

void* stack_in(void* mapping) { return static_cast<std::byte*>(mapping) + fiber_guard_bytes; }

}  // namespace

Fibers::Loan Fibers::borrow() {
  Fibers* spare = spare_fibers.exchange(nullptr);
  return Loan(spare != nullptr ? spare : new Fibers());
}

void Fibers::GiveBack::operator()(Fibers* fibers) const { delete spare_fibers.exchange(fibers); }

Fibers::~Fibers() {
  for (const Fiber& fiber : fibers_) {
    if (fiber.mapping != nullptr) munmap(fiber.mapping, fiber_guard_bytes + fiber_stack_bytes);
  }
}

void Fibers::restart(unsigned count, void (*task)()) {
  task_ = task;
  if (fibers_.size() < count) fibers_.resize(count);
  for (unsigned index = 0; index < count; ++index) {
    Fiber& fiber = fibers_.at(index);
    fiber.has_task = true;
    if (fiber.mapping == nullptr) start(fiber);
  }
}

void Fibers::start(Fiber& fiber) {
  void* mapping = mmap(nullptr, fiber_guard_bytes + fiber_stack_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED)
    fail(ErrorCode::out_of_memory, "cannot allocate a stack for a host kernel's thread");
  mprotect(mapping, fiber_guard_bytes, PROT_NONE);
  fiber.mapping = mapping;
  getcontext(&fiber.context);
  fiber.context.uc_stack.ss_sp = stack_in(fiber.mapping);
  fiber.context.uc_stack.ss_size = fiber_stack_bytes;
  makecontext(&fiber.context, serve, 0);
}

bool Fibers::resume(unsigned index) {
  current_ = &fibers_[index];
  if (!current_->has_task) return false;
  resuming_fibers = this;
  void* saved = nullptr;
  leave_stack(&saved, stack_in(current_->mapping), fiber_stack_bytes);
  swapcontext(&caller_, &current_->context);
  enter_stack(saved, nullptr, nullptr);
  return current_->has_task;
}

void Fibers::yield() {
  void* saved = nullptr;
  leave_stack(&saved, caller_stack_, caller_stack_bytes_);
  swapcontext(&current_->context, &caller_);
  enter_stack(saved, &caller_stack_, &caller_stack_bytes_);
}

void Fibers::serve() {
  Fibers& self = *resuming_fibers;
  enter_stack(nullptr, &self.caller_stack_, &self.caller_stack_bytes_);
  for (;;) {
    self.task_();
    self.current_->has_task = false;
    self.yield();
  }
}

}  // namespace scalarjit
