#include "backend/cuda/memory.hpp"

#include <bit>

#include "core/fail.hpp"

namespace scalarjit {

GpuMemory::GpuMemory(const Gpu& gpu)
    : gpu_(gpu), has_pools_(gpu.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) {}

void* GpuMemory::allocate(std::size_t bytes, Stream stream) const {
  const Driver& driver = gpu_.driver();
  const CaptureExemption exemption(driver);
  CUdeviceptr address = 0;
  try {
    if (has_pools_) {
      driver.allocate(&address, bytes, stream.handle());
    } else {
      check_no_capture(stream);
      driver.allocate_at_once(&address, bytes);
    }
  } catch (const Error& error) {
    fail(error.code(), "cannot allocate {} bytes on cuda:{}: {}", bytes, gpu_.handle(), error.what());
  }
  return std::bit_cast<void*>(address);
}

void GpuMemory::deallocate(void* pointer, Stream stream) const {
  const Driver& driver = gpu_.driver();
  const CaptureExemption exemption(driver);
  const auto address = std::bit_cast<CUdeviceptr>(pointer);
  if (has_pools_) return driver.deallocate(address, stream.handle());
  check_no_capture(stream);
  driver.stream_synchronize(stream.handle());
  driver.deallocate_at_once(address);
}

void GpuMemory::check_no_capture(Stream stream) const {
  if (is_being_captured(gpu_.driver(), stream)) {
    fail(ErrorCode::unavailable,
         "the GPU has no memory pools, which a capture needs; use a prepared op with a workspace");
  }
}

bool is_being_captured(const Driver& driver, Stream stream) {
  // The default stream is never captured, and to ask about it is an error while another is.
  if (stream.handle() == nullptr || stream.handle() == CU_STREAM_LEGACY) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver.capture_status(stream.handle(), &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace scalarjit
