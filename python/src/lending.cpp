#include "lending.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/immortal.hpp"
#include "operands.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/allocator.hpp"

namespace scalarjit::python {
namespace {

constexpr std::size_t loan_alignment = 256;

thread_local const Lender* current_lender = nullptr;

/// The arrays that are out on loan, by the address that the library got.
class Loans {
 public:
  void add(void* address, nb::object array) {
    const std::lock_guard lock(mutex_);
    arrays_.emplace(address, array.release());
  }

  /// The caller owns the reference. Null for memory that came from the driver.
  nb::handle take(void* address) {
    const std::lock_guard lock(mutex_);
    const auto loan = arrays_.extract(address);
    return loan.empty() ? nb::handle() : loan.mapped();
  }

 private:
  std::mutex mutex_;
  std::unordered_map<void*, nb::handle> arrays_;
};

/// Null if the framework has no room. Its own error would not be the MemoryError that the manual promises.
void* borrow_memory(nb::handle like, std::size_t bytes, Stream stream) {
  const nb::gil_scoped_acquire acquire;
  nb::object array;
  try {
    array = framework_of(like).adapter.attr("scratch")(like, bytes + loan_alignment - 1,
                                                       reinterpret_cast<std::uintptr_t>(stream.handle()));
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError) || error.matches(PyExc_RuntimeError)) return nullptr;
    throw;
  }
  auto* start = static_cast<std::byte*>(view_of_array(array).data);
  std::byte* aligned = start + (-reinterpret_cast<std::uintptr_t>(start) % loan_alignment);
  immortal<Loans>().add(aligned, std::move(array));
  return aligned;
}

void give_back_memory(Device device, void* address, Stream stream) {
  const nb::handle array = immortal<Loans>().take(address);
  if (!array.is_valid()) return backend_for(device).deallocate(address, stream);
  // The framework reuses it only for later work on the stream that it was made for.
  const nb::gil_scoped_acquire acquire;
  array.dec_ref();
}

}  // namespace

Lender::Lender(nb::handle array, Device device)
    : array_(array), device_(device), outer_(std::exchange(current_lender, this)) {
  // The GIL guards it.
  static auto& served = *new std::vector<Device>;
  if (!array.is_valid() || std::ranges::find(served, device) != served.end()) return;
  served.push_back(device);
  set_allocator(device, {[=](std::size_t bytes, Stream stream) { return allocate(device, bytes, stream); },
                         [=](void* address, std::size_t /*bytes*/, Stream stream) {
                           give_back_memory(device, address, stream);
                         }});
}

Lender::~Lender() { current_lender = outer_; }

void* Lender::allocate(Device device, std::size_t bytes, Stream stream) {
  const Lender* lender = current_lender;
  const bool lends = lender != nullptr && lender->array_.is_valid() && lender->device_ == device;
  return lends ? borrow_memory(lender->array_, bytes, stream) : backend_for(device).allocate(bytes, stream);
}

}  // namespace scalarjit::python
