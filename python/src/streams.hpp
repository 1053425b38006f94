#pragma once

#include <cuda.h>

#include <cstdint>

#include "scalarjit/tensor_view.hpp"

// What it takes to share a GPU with the frameworks' own streams. Nothing here needs the GIL.

namespace scalarjit::python {

/// A stream with its device, since the default streams have the same handles on every GPU.
struct DeviceStream {
  Device device;
  Stream stream;

  bool operator==(const DeviceStream& other) const;
  [[nodiscard]] bool is_capturing() const;
  /// Tells the capture that is under way from any other.
  [[nodiscard]] std::uint64_t capture_id() const;
};

/// The point that a GPU's stream has reached.
class Event {
 public:
  /// With `will_block`, synchronize() sleeps rather than spins.
  explicit Event(DeviceStream recorded, bool will_block = false);
  ~Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  /// Makes later work on a stream wait for it.
  void precede(DeviceStream waiter) const;
  void synchronize() const;

 private:
  Device device_;
  CUevent handle_ = nullptr;
};

/// Sets every byte of a dense view to 0, in the order of the stream.
void clear(const TensorView& view, Stream stream);

}  // namespace scalarjit::python
