#include "lending.hpp"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/immortal.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/allocator.hpp"

namespace scalarjit::python {
namespace {

constexpr std::size_t loan_alignment = 256;

thread_local const Lender* current_lender = nullptr;

/// The owners of the memory that is out on loan, by the address that the library got.
class Loans {
 public:
  void add(void* address, std::shared_ptr<void> owner) {
    const std::lock_guard lock(mutex_);
    owners_.emplace(address, std::move(owner));
  }

  /// Null for memory that came from the driver.
  std::shared_ptr<void> take(void* address) {
    const std::lock_guard lock(mutex_);
    const auto loan = owners_.extract(address);
    return loan.empty() ? nullptr : std::move(loan.mapped());
  }

 private:
  std::mutex mutex_;
  std::unordered_map<void*, std::shared_ptr<void>> owners_;
};

/// The devices whose allocator asks the current lender.
struct ServedDevices {
  std::mutex mutex;
  std::vector<Device> devices;
};

/// A framework reuses its memory only for later work on the stream that it was made for.
void give_back_memory(Device device, void* address, Stream stream) {
  if (!immortal<Loans>().take(address)) backend_for(device).deallocate(address, stream);
}

}  // namespace

Lender::Lender(Device device, Lend lend)
    : device_(device), lend_(std::move(lend)), outer_(std::exchange(current_lender, this)) {
  if (!lend_) return;
  auto& served = immortal<ServedDevices>();
  const std::lock_guard lock(served.mutex);
  if (std::ranges::find(served.devices, device) != served.devices.end()) return;
  served.devices.push_back(device);
  set_allocator(device, {[=](std::size_t bytes, Stream stream) { return allocate(device, bytes, stream); },
                         [=](void* address, std::size_t /*bytes*/, Stream stream) {
                           give_back_memory(device, address, stream);
                         }});
}

Lender::~Lender() { current_lender = outer_; }

void* Lender::allocate(Device device, std::size_t bytes, Stream stream) {
  const Lender* lender = current_lender;
  if (lender == nullptr || !lender->lend_ || lender->device_ != device)
    return backend_for(device).allocate(bytes, stream);
  Loan loan = lender->lend_(bytes + loan_alignment - 1, stream);
  if (!loan.owner) return nullptr;
  auto* start = static_cast<std::byte*>(loan.start);
  std::byte* aligned = start + (-reinterpret_cast<std::uintptr_t>(start) % loan_alignment);
  immortal<Loans>().add(aligned, std::move(loan.owner));
  return aligned;
}

}  // namespace scalarjit::python
