#pragma once

#include <cstdint>
#include <string>

#include "scalarjit/export.h"

struct CUstream_st;  // What both cudaStream_t and CUstream point to.

namespace scalarjit {

/// Where memory lives and kernels run.
struct Device {
  enum class Kind : std::uint8_t { cuda, host, simulator };

  Kind kind = Kind::cuda;
  int index = 0;

  [[nodiscard]] static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }
  /// Ordinary memory. Kernels on it run on the CPU.
  [[nodiscard]] static constexpr Device host() { return {Kind::host, 0}; }
  /// Ordinary memory too. Kernels on it run a GPU's source thread by thread, which is for testing.
  [[nodiscard]] static constexpr Device simulator() { return {Kind::simulator, 0}; }

  [[nodiscard]] constexpr bool is_gpu() const { return kind == Kind::cuda; }
  /// A GPU's index, -1 for the host and -2 for the simulator, as in C.
  [[nodiscard]] constexpr int number() const { return is_gpu() ? index : -static_cast<int>(kind); }

  bool operator==(const Device&) const = default;
};

/// "cuda:0", "host" or "simulator".
[[nodiscard]] SCALARJIT_API std::string to_string(Device device);

/// A borrowed cudaStream_t or CUstream, by default the legacy default stream.
/// The host and the simulator ignore it, and finish each call before returning.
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
