#include "backend/cuda/context.hpp"

#include <deque>

#include "core/fail.hpp"
#include "core/immortal.hpp"

namespace scalarjit {
namespace {

struct GpuList {
  GpuList() {
    int count = 0;
    cuda_driver().device_count(&count);
    for (int index = 0; index < count; ++index) gpus.emplace_back(cuda_driver(), index);
  }

  std::deque<Gpu> gpus;
};

}  // namespace

Gpu::Gpu(const Driver& driver, int index) : driver_(driver) { driver_.device_get(&handle_, index); }

int Gpu::attribute(CUdevice_attribute which) const {
  int value = 0;
  driver_.device_attribute(&value, which, handle_);
  return value;
}

CUcontext Gpu::primary_context() const {
  if (CUcontext context = primary_context_.load(std::memory_order_acquire)) return context;
  const std::lock_guard lock(mutex_);
  if (primary_context_ == nullptr) {
    CUcontext context = nullptr;
    driver_.primary_context_retain(&context, handle_);
    primary_context_ = context;
  }
  return primary_context_;
}

int cuda_device_count() {
  try {
    return static_cast<int>(immortal<GpuList>().gpus.size());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return 0;
  }
}

const Gpu& gpu_for(Device device) {
  const std::deque<Gpu>& gpus = immortal<GpuList>().gpus;
  if (device.kind != Device::Kind::cuda || device.index < 0 || device.index >= std::ssize(gpus)) {
    fail(ErrorCode::unavailable, "there is no GPU {}; the driver shows {}", to_string(device), gpus.size());
  }
  return gpus[static_cast<std::size_t>(device.index)];
}

ContextGuard::ContextGuard(const Gpu& gpu) : driver_(gpu.driver()) {
  driver_.context_current(&context_);
  if (context_ != nullptr) {
    CUdevice device = 0;
    driver_.context_device(&device);
    if (device == gpu.handle()) return;
  }
  context_ = gpu.primary_context();
  driver_.context_push(context_);
  pushed_ = true;
}

ContextGuard::ContextGuard(const Driver& driver, CUcontext context)
    : driver_(driver), context_(context), pushed_(true) {
  driver_.context_push(context_);
}

ContextGuard::~ContextGuard() {
  // Popping what was just pushed fails only once the driver is gone, and then there is nothing to restore.
  if (pushed_) driver_.context_pop.unchecked(&context_);
}

}  // namespace scalarjit
