#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "backend/cuda/driver.hpp"
#include "cache/disk_cache.hpp"
#include "cache/gpu_binary.hpp"
#include "cases/case.hpp"
#include "compile/host_compiler.hpp"
#include "compile/nvrtc.hpp"
#include "core/fail.hpp"
#include "plan/batch.hpp"
#include "runtime/backend.hpp"

namespace scalarjit::cli {

/// Stands in for a device while ops are prepared, so that the cache gets whatever preparing would load.
class WarmingBackend : public Backend {
 public:
  /// A check changes nothing, and throws `cache_miss` for a kernel that a program would have to compile.
  enum class Purpose : std::uint8_t { warm, check };

  explicit WarmingBackend(Architecture architecture, Purpose purpose = Purpose::warm,
                          bool is_simulated = false)
      : architecture_(architecture), is_gpu_(!architecture.is_cpu() && !is_simulated), purpose_(purpose) {}

  [[nodiscard]] int compiled() const { return compiled_; }
  [[nodiscard]] int found() const { return found_; }

  [[nodiscard]] Architecture architecture() const override { return architecture_; }
  [[nodiscard]] std::size_t parameter_limit() const override {
    return is_gpu_ && nvrtc_limits_parameters() ? usual_parameter_bytes : max_parameter_bytes;
  }
  LoadedKernel load(const KernelSource& source) override {
    if (purpose_ == Purpose::check) {
      check(source);
      ++found_;
    } else {
      ++(warm_cache(is_gpu_ ? nvrtc_recipe(source, architecture_) : host_recipe(source)) ? compiled_
                                                                                         : found_);
    }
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
  void check(const KernelSource& source) const {
    if (is_gpu_) {
      // Without a GPU, the driver that will load it is not known.
      find_cached_gpu_binary(source, architecture_,
                             cuda_device_count() > 0 ? cuda_driver_number() / 1000 : any_nvrtc);
    } else if (!find_in_cache(host_recipe(source))) {
      fail_cache_miss("a check compiles nothing", source, "host", "the folder has no entry for it");
    }
  }

  [[noreturn]] static void refuse() { fail(ErrorCode::unavailable, "warming a cache runs nothing"); }

  Architecture architecture_;
  bool is_gpu_;
  Purpose purpose_;
  std::atomic<int> compiled_ = 0;
  std::atomic<int> found_ = 0;
};

struct KernelCounts {
  int compiled = 0;
  int found = 0;
};

/// Loads what the cases need, on all cores, for each named architecture or else the first GPU's.
KernelCounts load_cases(const std::vector<Case>& cases, const std::vector<std::string>& architectures,
                        WarmingBackend::Purpose purpose);

}  // namespace scalarjit::cli
