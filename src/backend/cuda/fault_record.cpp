#include "backend/cuda/fault_record.hpp"

#include <new>

#include "core/log.hpp"

namespace scalarjit {

IndexFault* FaultRecord::address() {
  const std::lock_guard lock(mutex_);
  if (record_ == nullptr) {
    // Memory goes with the context that it was made in, and only the primary one is sure to stay.
    const ContextGuard context(gpu_.driver(), gpu_.primary_context());
    const CaptureExemption exemption(gpu_.driver());
    void* memory = nullptr;
    gpu_.driver().allocate_on_host(&memory, sizeof(IndexFault),
                                   CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    record_ = new (memory) IndexFault();
  }
  return record_;
}

void FaultRecord::log_once() {
  IndexFault* const record = record_;
  if (record == nullptr || is_logged_ || std::atomic_ref(record->state) != IndexFault::complete) return;
  std::unique_lock lock(mutex_);
  const std::optional<std::string> message = describe_fault(*record);
  if (!message || is_logged_.exchange(true)) return;
  lock.unlock();  // A log callback may call the library.
  log_message(LogLevel::warning, "in an earlier call, {}", *message);
}

void FaultRecord::throw_and_clear() {
  const std::lock_guard lock(mutex_);
  is_logged_ = false;
  if (record_ != nullptr) throw_fault(*record_);
}

}  // namespace scalarjit
