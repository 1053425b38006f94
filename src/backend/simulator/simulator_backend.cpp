#include "backend/simulator/simulator_backend.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "backend/host/host_backend.hpp"
#include "backend/simulator/fibers.hpp"
#include "core/counters.hpp"
#include "core/immortal.hpp"

namespace scalarjit {
namespace {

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

class SimulatorBackend final : public HostBackend {
 public:
  SimulatorBackend() : HostBackend({host_coordinates, host_shared_memory, host_barrier}) {}

  [[nodiscard]] Architecture architecture() const override { return {90}; }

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
    note_fault(kernel->take_fault());
  }
};

}  // namespace

Backend& simulator_backend() { return immortal<SimulatorBackend>(); }

}  // namespace scalarjit
