#include "backend/cuda/fault_record.hpp"

#include <new>

#include "backend/cuda/stops.hpp"
#include "core/log.hpp"

namespace scalarjit {
namespace {

IndexFault* new_fault_record(const Gpu& gpu, bool stops) {
  // Memory goes with the context that it was made in, and only the primary one is sure to stay.
  const ContextGuard context(gpu.driver(), gpu.primary_context());
  const CaptureExemption exemption(gpu.driver());
  void* memory = nullptr;
  gpu.driver().allocate_on_host(&memory, sizeof(IndexFault),
                                CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  return new (memory) IndexFault{.stops = stops};
}

}  // namespace

IndexFault* FaultRecord::address(OutOfRange response) {
  const std::lock_guard lock(mutex_);
  if (response == OutOfRange::report) {
    if (reported_ == nullptr) reported_ = new_fault_record(gpu_, /*stops=*/false);
    return reported_;
  }
  if (stopping_ == nullptr) {
    stopping_ = new_fault_record(gpu_, /*stops=*/true);
    watch_for_stop(gpu_, *stopping_);
  }
  return stopping_;
}

void FaultRecord::log_once() {
  IndexFault* const record = reported_;
  if (record == nullptr || is_logged_ || std::atomic_ref(record->state) != IndexFault::complete) return;
  std::unique_lock lock(mutex_);
  const std::optional<Error> fault = describe_fault(*record);
  if (!fault || is_logged_.exchange(true)) return;
  lock.unlock();  // A log callback may call the library.
  log_message(LogLevel::warning, "in an earlier call, {}", fault->what());
}

void FaultRecord::throw_and_clear() {
  const std::lock_guard lock(mutex_);
  is_logged_ = false;
  if (reported_ != nullptr) throw_fault(*reported_);
}

}  // namespace scalarjit
