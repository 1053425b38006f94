#include "runtime/allocator.hpp"

#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/log.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/allocator.hpp"

namespace scalarjit {
namespace {

constexpr std::size_t memory_alignment = 256;

thread_local const Lender* current_lender = nullptr;

class Allocators {
 public:
  std::shared_ptr<const Allocator> find(Device device) {
    const std::lock_guard lock(mutex_);
    return by_device_[{device.kind, device.index}];
  }

  /// Returns the old one, whose destructor is the caller's code and so must run outside the lock.
  std::shared_ptr<const Allocator> replace(Device device, std::shared_ptr<const Allocator> allocator) {
    const std::lock_guard lock(mutex_);
    return std::exchange(by_device_[{device.kind, device.index}], std::move(allocator));
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<Device::Kind, int>, std::shared_ptr<const Allocator>> by_device_;
};

void check_room(const void* memory, Device device, std::size_t bytes) {
  if (memory != nullptr) return;
  fail(ErrorCode::out_of_memory, "the allocator of {} has no room for {} bytes", to_string(device), bytes);
}

/// From the driver if `custom` is null.
std::shared_ptr<void> allocate_from(const std::shared_ptr<const Allocator>& custom, Device device,
                                    std::size_t bytes, Stream stream) {
  Backend& backend = backend_for(device);
  if (bytes == 0) return nullptr;
  void* memory = custom ? custom->allocate(bytes, stream) : backend.allocate(bytes, stream);
  check_room(memory, device, bytes);
  return {memory, [&backend, custom, bytes, stream](void* pointer) {
            try {
              custom ? custom->deallocate(pointer, bytes, stream) : backend.deallocate(pointer, stream);
            } catch (const std::exception& error) {
              log_message(LogLevel::error, "could not free {} bytes: {}", bytes, error.what());
            }
          }};
}

std::shared_ptr<void> borrow_from(const Lender& lender, std::size_t bytes, Stream stream) {
  const Loan loan = lender.lend(bytes + memory_alignment - 1, stream);
  check_room(loan.start, lender.device, bytes);
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(loan.start) % memory_alignment;
  return {loan.owner, static_cast<std::byte*>(loan.start) + padding};
}

}  // namespace

void set_allocator(Device device, Allocator allocator) {
  if (static_cast<bool>(allocator.allocate) != static_cast<bool>(allocator.deallocate)) {
    fail(ErrorCode::invalid_argument,
         "an allocator needs both allocate and deallocate, or neither for the default");
  }
  immortal<Allocators>().replace(
      device, allocator.allocate ? std::make_shared<Allocator>(std::move(allocator)) : nullptr);
}

std::shared_ptr<void> allocate_memory(Device device, std::size_t bytes, Stream stream) {
  return allocate_from(immortal<Allocators>().find(device), device, bytes, stream);
}

std::shared_ptr<void> allocate_scratch(Device device, std::size_t bytes, Stream stream) {
  if (bytes == 0) return nullptr;
  const Lender* lender = current_lender;
  const bool is_lent = lender != nullptr && lender->lend && lender->device == device;
  const bool pool_may_serve =
      !is_per_thread(stream) && (!backend_for(device).is_capturing(stream) ||
                                 (is_lent && lender->serves_capture && lender->serves_capture(stream)));
  if (!pool_may_serve) return allocate_from(nullptr, device, bytes, stream);
  return is_lent ? borrow_from(*lender, bytes, stream) : allocate_memory(device, bytes, stream);
}

bool is_per_thread(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream.handle()) == 2; }

LenderScope::LenderScope(Lender lender)
    : lender_(std::move(lender)), outer_(std::exchange(current_lender, &lender_)) {}

LenderScope::~LenderScope() { current_lender = outer_; }

}  // namespace scalarjit
