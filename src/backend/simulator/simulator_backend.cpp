#include "backend/simulator/simulator_backend.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <forward_list>
#include <memory>
#include <mutex>

#include "backend/simulator/fibers.hpp"
#include "cache/disk_cache.hpp"
#include "compile/files.hpp"
#include "compile/host_compiler.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "runtime/index_faults.hpp"

namespace scalarjit {
namespace {

struct HostKernel {
  void (*run)(const void* parameters) = nullptr;
  bool has_barriers = false;
  unsigned cluster = 1;
  IndexFault* (*fault)() = nullptr;  ///< This thread's record, if the kernel checks coordinates.
};

struct Free {
  void operator()(void* pointer) const { std::free(pointer); }
};
using SharedMemory = std::unique_ptr<void, Free>;

/// The most blocks that any GPU has in a cluster.
constexpr std::size_t max_cluster_blocks = 16;

/// The launch that this thread is running. Kernels reach it through the functions given to sj_host_bind.
struct HostLaunch {
  const HostKernel* kernel = nullptr;
  const void* parameters = nullptr;
  const SharedMemory* shared_memory = nullptr;  ///< One for each block of a cluster.
  Fibers* fibers = nullptr;
  std::array<unsigned, 4> coordinates{};  ///< threadIdx, blockIdx, blockDim, gridDim.
};
thread_local HostLaunch host_launch;

const unsigned* host_coordinates() { return host_launch.coordinates.data(); }
unsigned char* host_shared_memory() {
  const unsigned rank = host_launch.coordinates[1] % host_launch.kernel->cluster;
  return static_cast<unsigned char*>(host_launch.shared_memory[rank].get());
}
void run_host_thread() { host_launch.kernel->run(host_launch.parameters); }

void host_barrier() {
  if (host_launch.fibers != nullptr) host_launch.fibers->yield();
}

/// Each turn takes every thread of a cluster to its next barrier or its end.
void run_cluster_on_fibers(Fibers& fibers, unsigned first_block, unsigned threads) {
  const unsigned count = host_launch.kernel->cluster * threads;
  fibers.restart(count, run_host_thread);
  for (bool is_running = true; is_running;) {
    is_running = false;
    for (unsigned fiber = 0; fiber < count; ++fiber) {
      host_launch.coordinates[0] = fiber % threads;
      host_launch.coordinates[1] = first_block + fiber / threads;
      is_running |= fibers.resume(fiber);
    }
  }
}

void run_block_in_turn(unsigned threads) {
  for (unsigned thread = 0; thread < threads; ++thread) {
    host_launch.coordinates[0] = thread;
    run_host_thread();
  }
}

/// Not rounded up, so that AddressSanitizer sees the first byte too many.
void* allocate_exactly(std::size_t bytes, std::size_t alignment) {
  void* pointer = nullptr;
  if (bytes != 0 && posix_memalign(&pointer, alignment, bytes) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes on the host", bytes);
  }
  return pointer;
}

/// Of the call that this thread is making.
thread_local IndexFault first_fault;

class SimulatorBackend final : public Backend {
 public:
  [[nodiscard]] Architecture architecture() const override { return {90}; }

  LoadedKernel load(const KernelSource& source) override {
    // The loader knows a library by its path, so no path may come twice. It also must not be the cache's own
    // file, which any process may replace.
    const std::string binary = find_or_compile(host_recipe(source));
    const ScratchFolder scratch;
    const std::string path = fmt::format("{}/{}.so", scratch.path(), loads_++);
    replace_file(path, binary);
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) fail(ErrorCode::unavailable, "cannot load a host kernel: {}", dlerror());

    using Bind = void (*)(const unsigned* (*)(), unsigned char* (*)(), void (*)());
    reinterpret_cast<Bind>(dlsym(library, "sj_host_bind"))(host_coordinates, host_shared_memory,
                                                           host_barrier);
    const auto fault = reinterpret_cast<decltype(HostKernel::fault)>(dlsym(library, "sj_host_fault"));
    const auto keep = [&](const char* entry, unsigned cluster) {
      const auto run = reinterpret_cast<decltype(HostKernel::run)>(dlsym(library, entry));
      const std::lock_guard lock(mutex_);
      return &loaded_.emplace_front(HostKernel{run, source.has_barriers, cluster, fault});
    };
    return {keep("sj_host_run", source.cluster),
            source.fallback_name.empty() ? nullptr : keep("sj_host_run_fallback", 1)};
  }

  void launch(const Launch& launch, Stream /*stream*/) override {
    const Geometry& geometry = launch.geometry;
    if (geometry.blocks == 0) return;
    const auto* kernel = static_cast<const HostKernel*>(launch.kernel.handle);
    std::array<SharedMemory, max_cluster_blocks> shared;
    for (unsigned rank = 0; rank < kernel->cluster; ++rank)
      shared.at(rank).reset(allocate_exactly(geometry.shared_bytes, 16));
    const Fibers::Loan fibers = kernel->has_barriers ? Fibers::borrow() : nullptr;
    host_launch = {
        kernel, launch.parameters, shared.data(), fibers.get(), {0, 0, geometry.threads, geometry.blocks}};

    for (unsigned block = 0; block < geometry.blocks; block += kernel->cluster) {
      host_launch.coordinates[1] = block;
      // A block that reads what it has not written must not find the last block's values, or zeros.
      for (const SharedMemory& own : shared) {
        if (own) std::memset(own.get(), 0xA5, geometry.shared_bytes);
      }
      if (fibers) {
        run_cluster_on_fibers(*fibers, block, geometry.threads);
      } else {
        run_block_in_turn(geometry.threads);
      }
    }
    increment(Counter::launches);
    if (kernel->fault == nullptr) return;
    const IndexFault fault = std::exchange(*kernel->fault(), {});
    if (first_fault.state == IndexFault::none) first_fault = fault;
  }

  void throw_index_fault() override { throw_fault(first_fault); }
  void end_call() override { throw_fault(first_fault); }

  void copy(const DenseCopy& copy, Stream /*stream*/) override {
    if (copy.bytes == 0) return;
    std::memcpy(copy.destination, copy.source, copy.bytes);
    increment(Counter::memcpys);
  }

  void transfer(const DenseCopy& dense, Device /*destination*/, Device /*source*/, Stream stream) override {
    copy(dense, stream);
  }

  void* allocate(std::size_t bytes, Stream /*stream*/) override { return allocate_exactly(bytes, 256); }
  void deallocate(void* pointer, Stream /*stream*/) override { std::free(pointer); }
  void synchronize(Stream /*stream*/) override {}

 private:
  std::atomic<std::uint64_t> loads_ = 0;
  std::mutex mutex_;
  std::forward_list<HostKernel> loaded_;
};

}  // namespace

Backend& simulator_backend() { return immortal<SimulatorBackend>(); }

}  // namespace scalarjit
