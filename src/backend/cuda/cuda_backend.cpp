#include "backend/cuda/cuda_backend.hpp"

#include <atomic>
#include <memory>
#include <vector>

#include "backend/cuda/context.hpp"
#include "backend/cuda/fault_record.hpp"
#include "backend/cuda/idle_kernel.hpp"
#include "backend/cuda/memory.hpp"
#include "cache/gpu_binary.hpp"
#include "compile/nvrtc.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/settings.hpp"

namespace scalarjit {
namespace {

CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

Architecture architecture_of(const Gpu& gpu) {
  return {10 * gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
          gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)};
}

/// To ask takes a context and a kernel, so a GPU that is larger than any MIG slice is spared that.
int cluster_blocks_of(const Gpu& gpu, Architecture architecture) {
  constexpr int most_sliced_multiprocessors = 100;
  const int shared_bytes = most_shared_bytes(architecture);
  if (shared_bytes == usual_shared_bytes ||
      gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) > most_sliced_multiprocessors) {
    return portable_cluster_blocks;
  }
  const ContextGuard context(gpu);
  return largest_cluster(shared_bytes);
}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const Gpu& gpu)
      : gpu_(gpu),
        driver_(gpu.driver()),
        architecture_(architecture_of(gpu)),
        // Before CUDA 12.3 a graph has no edge to capture a dependent launch as.
        has_dependent_launch_(architecture_.capability >= 90 && cuda_driver_number() >= 12030) {}

  [[nodiscard]] Architecture architecture() const override {
    if (cluster_blocks_ == 0) cluster_blocks_ = cluster_blocks_of(gpu_, architecture_);
    return {architecture_.capability, cluster_blocks_};
  }

  /// Larger blocks came with CUDA 12.1, in the driver and in the compiler.
  [[nodiscard]] std::size_t parameter_limit() const override {
    return cuda_driver_number() < 12010 || nvrtc_limits_parameters() ? 4096 : max_parameter_bytes;
  }

  LoadedKernel load(const KernelSource& source) override {
    const std::string binary = find_gpu_binary(source, architecture_, cuda_driver_number() / 1000);
    const ContextGuard context(gpu_);
    return load_in_current_context(binary, source);
  }

  void launch(const Launch& launch, Stream stream) override {
    faults_.log_once();
    if (launch.geometry.blocks == 0) return;
    // From sm_90 on, every kernel waits for those before it ahead of its first access to memory.
    CUlaunchAttribute dependent{};
    dependent.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    dependent.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig configuration{
        .gridDimX = launch.geometry.blocks,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = launch.geometry.threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = launch.geometry.shared_bytes,
        .hStream = stream.handle(),
        .attrs = &dependent,
        .numAttrs = has_dependent_launch_ && dependent_launch_enabled() ? 1U : 0U};
    void* parameters = const_cast<std::byte*>(launch.parameters);

    const ContextGuard context(gpu_);
    check_stream(context, stream);
    driver_.launch_kernel(&configuration, static_cast<CUfunction>(launch.kernel.handle), &parameters,
                          nullptr);
    increment(Counter::launches);
  }

  void copy(const DenseCopy& copy, Stream stream) override {
    if (copy.bytes == 0) return;
    const ContextGuard context(gpu_);
    check_stream(context, stream);
    driver_.copy_on_device(device_address(copy.destination), device_address(copy.source), copy.bytes,
                           stream.handle());
    increment(Counter::memcpys);
  }

  void transfer(const DenseCopy& copy, Device destination, Device source, Stream stream) override {
    if (copy.bytes == 0) return;
    // These come first, while the caller's own context is still current.
    const auto context_of = [](Device device) {
      return device.is_gpu() ? ContextGuard(device).context() : nullptr;
    };
    CUcontext destination_context = context_of(destination);
    CUcontext source_context = context_of(source);

    const ContextGuard context(gpu_);
    check_stream(context, stream);
    const CaptureExemption exemption(driver_);
    if (!source.is_gpu()) {
      driver_.copy_to_device(device_address(copy.destination), copy.source, copy.bytes, stream.handle());
    } else if (!destination.is_gpu()) {
      driver_.copy_to_host(copy.destination, device_address(copy.source), copy.bytes, stream.handle());
    } else {
      driver_.copy_to_peer(device_address(copy.destination), destination_context, device_address(copy.source),
                           source_context, copy.bytes, stream.handle());
    }
    increment(Counter::memcpys);
  }

  void* allocate(std::size_t bytes, Stream stream) override {
    if (bytes == 0) return nullptr;
    const ContextGuard context(gpu_);
    check_stream(context, stream);
    return memory_.allocate(bytes, stream);
  }

  void deallocate(void* pointer, Stream stream) override {
    // A tensor in a static object may outlive the driver, and its memory then goes with the process.
    if (pointer == nullptr || is_driver_closing()) return;
    const ContextGuard context(gpu_);
    memory_.deallocate(pointer, stream);
  }

  void synchronize(Stream stream) override {
    const ContextGuard context(gpu_);
    const CaptureExemption exemption(driver_);
    driver_.stream_synchronize(stream.handle());
  }

  [[nodiscard]] bool is_capturing(Stream stream) const override {
    const ContextGuard context(gpu_);
    return is_being_captured(driver_, stream);
  }

  const void* fault_record(OutOfRange response) override { return faults_.address(response); }
  void throw_index_fault() override { faults_.throw_and_clear(); }

 private:
  /// The driver would run a kernel on the stream's GPU, where the operands' addresses mean nothing.
  void check_stream(const ContextGuard& current, Stream stream) const {
    if (!has_neighbours_ || stream.handle() == nullptr) return;
    CUcontext context = nullptr;
    driver_.stream_context(stream.handle(), &context);
    if (context == current.context()) return;
    const ContextGuard streams_own(driver_, context);
    CUdevice device = 0;
    driver_.context_device(&device);
    if (device != gpu_.handle()) {
      fail(ErrorCode::invalid_argument,
           "the stream belongs to cuda:{}, but the work is on cuda:{}; pass a stream of that GPU", device,
           gpu_.handle());
    }
  }

  const Gpu& gpu_;
  FaultRecord faults_{gpu_};
  const Driver& driver_;
  GpuMemory memory_{gpu_};
  bool has_neighbours_ = cuda_device_count() > 1;
  Architecture architecture_;
  /// It is found on first use, which may take a context.
  mutable std::atomic<int> cluster_blocks_ = 0;
  bool has_dependent_launch_;
};

struct CudaBackends {
  CudaBackends() {
    for (int index = 0; index < cuda_device_count(); ++index) {
      by_index.push_back(std::make_unique<CudaBackend>(gpu_for(Device::cuda(index))));
    }
  }

  std::vector<std::unique_ptr<CudaBackend>> by_index;
};

}  // namespace

LoadedKernel load_in_current_context(const std::string& binary, const KernelSource& source) {
  const Driver& driver = cuda_driver();
  const CaptureExemption exemption(driver);

  CUlibrary library = nullptr;
  driver.library_load(&library, binary.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  const auto find_kernel = [&](const std::string& entry, int shared_limit) {
    CUkernel kernel = nullptr;
    driver.library_kernel(&kernel, library, entry.c_str());
    if (shared_limit > usual_shared_bytes) {
      CUdevice device = 0;
      driver.context_device(&device);
      driver.kernel_set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_limit, kernel,
                                  device);
    }
    // The driver loads lazily. Asking for the function moves that work, and its errors, out of the first
    // launch.
    CUfunction function = nullptr;
    driver.kernel_function(&function, kernel);
    return kernel;
  };
  try {
    return {find_kernel(source.name, source.shared_limit),
            source.fallback_name.empty() ? nullptr
                                         : find_kernel(source.fallback_name, source.fallback_shared_limit)};
  } catch (...) {
    driver.library_unload.unchecked(library);
    throw;
  }
}

Backend& cuda_backend(Device device) {
  gpu_for(device);  // Says what is missing.
  return *immortal<CudaBackends>().by_index[static_cast<std::size_t>(device.index)];
}

}  // namespace scalarjit
