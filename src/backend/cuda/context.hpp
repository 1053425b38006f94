#pragma once

#include <atomic>
#include <mutex>

#include "backend/cuda/driver.hpp"
#include "scalarjit/device.hpp"

namespace scalarjit {

/// One GPU of a driver.
class Gpu {
 public:
  Gpu(const Driver& driver, int index);

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] CUdevice handle() const { return handle_; }
  [[nodiscard]] int attribute(CUdevice_attribute which) const;
  /// The context that the CUDA runtime uses. It is retained on first use, and never released.
  [[nodiscard]] CUcontext primary_context() const;

 private:
  const Driver& driver_;
  CUdevice handle_ = 0;
  mutable std::mutex mutex_;
  mutable std::atomic<CUcontext> primary_context_ = nullptr;
};

/// Lives until the process ends. Throws if there is no such GPU.
const Gpu& gpu_for(Device device);

/// While it lives a context of the GPU is current: the caller's own if that is one, else the primary context.
class ContextGuard {
 public:
  explicit ContextGuard(const Gpu& gpu);
  explicit ContextGuard(Device device) : ContextGuard(gpu_for(device)) {}
  /// Makes this very context current.
  ContextGuard(const Driver& driver, CUcontext context);
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;
  ~ContextGuard();

  [[nodiscard]] CUcontext context() const { return context_; }

 private:
  const Driver& driver_;
  CUcontext context_ = nullptr;
  bool pushed_ = false;
};

/// While it lives, this thread may load, allocate and wait without spoiling the capture of some other stream.
class CaptureExemption {
 public:
  explicit CaptureExemption(const Driver& driver) : driver_(driver) { driver_.capture_mode_exchange(&mode_); }
  CaptureExemption(const CaptureExemption&) = delete;
  CaptureExemption& operator=(const CaptureExemption&) = delete;
  ~CaptureExemption() { driver_.capture_mode_exchange.unchecked(&mode_); }

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace scalarjit
