#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "scalarjit/device.hpp"

namespace scalarjit {

/// Memory from the device's current allocator, freed in the order of the same stream. Null for 0 bytes.
std::shared_ptr<void> allocate_memory(Device device, std::size_t bytes, Stream stream);

/// The same for memory that one call uses and lets go of while its work is still queued. It comes from the
/// driver wherever a pool would hand it out again too soon: in a capture, since the graph uses it at every
/// replay, and on the per-thread stream, whose one handle stands for many streams.
std::shared_ptr<void> allocate_scratch(Device device, std::size_t bytes, Stream stream);

/// Whether the handle is that of CUDA's per-thread default stream.
bool is_per_thread(Stream stream);

/// Memory that lasts as long as its owner. Both are null if there is no room.
struct Loan {
  void* start = nullptr;
  std::shared_ptr<void> owner;
};

/// A framework's allocator, which reuses memory only for later work on the stream that it was lent for.
struct Lender {
  Device device;
  /// Empty if it lends nothing.
  std::function<Loan(std::size_t bytes, Stream stream)> lend{};
  /// Whether the graph that a stream is being captured into would keep its loans. Empty for never.
  std::function<bool(Stream stream)> serves_capture{};
};

/// While one lives, this thread's scratch memory comes from the lender rather than the device's allocator.
class LenderScope {
 public:
  explicit LenderScope(Lender lender);
  ~LenderScope();
  LenderScope(const LenderScope&) = delete;
  LenderScope& operator=(const LenderScope&) = delete;

 private:
  Lender lender_;
  const Lender* outer_;
};

}  // namespace scalarjit
