#pragma once

#include <functional>
#include <memory>

#include "scalarjit/device.hpp"

namespace scalarjit::python {

/// Memory that lasts as long as its owner. Both are null if the framework has no room.
struct Loan {
  void* start = nullptr;
  std::shared_ptr<void> owner;
};

/// While one lives, what the library allocates on this thread for its device comes from a framework, so that
/// the framework's cache and its graph pools count.
class Lender {
 public:
  using Lend = std::function<Loan(std::size_t bytes, Stream stream)>;

  /// With an empty `lend`, the memory is the driver's.
  Lender(Device device, Lend lend);
  ~Lender();
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;

 private:
  static void* allocate(Device device, std::size_t bytes, Stream stream);

  Device device_;
  Lend lend_;
  const Lender* outer_;
};

}  // namespace scalarjit::python
