#pragma once

#include <atomic>
#include <optional>

#include "cache/disk_cache.hpp"
#include "compile/host_compiler.hpp"
#include "compile/nvrtc.hpp"
#include "core/fail.hpp"
#include "runtime/backend.hpp"

namespace scalarjit::cli {

/// Stands in for a GPU while ops are prepared, so that the cache gets whatever preparing would load.
class WarmingBackend : public Backend {
 public:
  /// With no architecture, it stands in for the host backend.
  explicit WarmingBackend(std::optional<Architecture> gpu) : gpu_(gpu) {}

  [[nodiscard]] int compiled() const { return compiled_; }
  [[nodiscard]] int found() const { return found_; }

  [[nodiscard]] Architecture architecture() const override {
    return gpu_ ? *gpu_ : backend_for(Device::host()).architecture();
  }
  LoadedKernel load(const KernelSource& source) override {
    ++(warm_cache(gpu_ ? nvrtc_recipe(source, *gpu_) : host_recipe(source)) ? compiled_ : found_);
    return {};
  }

  void launch(const Launch& /*launch*/, Stream /*stream*/) override { refuse(); }
  void copy(const DenseCopy& /*copy*/, Stream /*stream*/) override { refuse(); }
  void transfer(const DenseCopy& /*copy*/, Device /*destination*/, Device /*source*/,
                Stream /*stream*/) override {
    refuse();
  }
  void* allocate(std::size_t /*bytes*/, Stream /*stream*/) override { refuse(); }
  void deallocate(void* /*pointer*/, Stream /*stream*/) override { refuse(); }
  void synchronize(Stream /*stream*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { fail(ErrorCode::unavailable, "warming a cache runs nothing"); }

  std::optional<Architecture> gpu_;
  std::atomic<int> compiled_ = 0;
  std::atomic<int> found_ = 0;
};

}  // namespace scalarjit::cli
