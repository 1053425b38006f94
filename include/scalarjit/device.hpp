#pragma once

#include <cstdint>
#include <string>

#include "scalarjit/export.h"

struct CUstream_st;  // What both cudaStream_t and CUstream point to.

namespace scalarjit {

/// Where memory lives and kernels run.
struct Device {
  enum class Kind : std::uint8_t { cuda, host };

  Kind kind = Kind::cuda;
  int index = 0;

  [[nodiscard]] static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }
  /// Ordinary memory. Kernels on it run on the host backend, which is for testing and not for speed.
  [[nodiscard]] static constexpr Device host() { return {Kind::host, 0}; }

  bool operator==(const Device&) const = default;
};

/// "cuda:0" or "host".
[[nodiscard]] SCALARJIT_API std::string to_string(Device device);

/// A borrowed cudaStream_t or CUstream, by default the legacy default stream.
/// The host backend ignores it and finishes each call before returning.
class Stream {
 public:
  constexpr Stream() = default;
  constexpr Stream(CUstream_st* handle) : handle_(handle) {}

  [[nodiscard]] constexpr CUstream_st* handle() const { return handle_; }

 private:
  CUstream_st* handle_ = nullptr;
};

/// The number of GPUs, or 0 where there is no driver.
[[nodiscard]] SCALARJIT_API int cuda_device_count();

/// Waits until the stream's work is done.
SCALARJIT_API void synchronize(Device device, Stream stream = {});

/// Waits likewise, and then throws the first coordinate out of range that any kernel on the device has met
/// since the last check, if there is one. After OutOfRange::report the device stays usable.
SCALARJIT_API void check_indices(Device device, Stream stream = {});

}  // namespace scalarjit
