#pragma once

#include "objects.hpp"
#include "scalarjit/device.hpp"

namespace scalarjit::python {

/// While one lives, what the library allocates on this thread for the device of `array` is an array of the
/// same framework, so that the framework's cache and its graph pools count. Make it with the GIL held.
class Lender {
 public:
  /// With a null `array`, the memory is the driver's.
  Lender(nb::handle array, Device device);
  ~Lender();
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;

 private:
  static void* allocate(Device device, std::size_t bytes, Stream stream);

  nb::handle array_;
  Device device_;
  const Lender* outer_;
};

}  // namespace scalarjit::python
