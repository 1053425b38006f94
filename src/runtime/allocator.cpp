#include "runtime/allocator.hpp"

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
  Backend& backend = backend_for(device);
  if (bytes == 0) return nullptr;
  const std::shared_ptr<const Allocator> custom = immortal<Allocators>().find(device);
  void* memory = custom ? custom->allocate(bytes, stream) : backend.allocate(bytes, stream);
  if (memory == nullptr) {
    fail(ErrorCode::out_of_memory, "the allocator of {} has no room for {} bytes", to_string(device), bytes);
  }
  return {memory, [&backend, custom, bytes, stream](void* pointer) {
            try {
              custom ? custom->deallocate(pointer, bytes, stream) : backend.deallocate(pointer, stream);
            } catch (const std::exception& error) {
              log_message(LogLevel::error, "could not free {} bytes: {}", bytes, error.what());
            }
          }};
}

}  // namespace scalarjit
