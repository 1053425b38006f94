#include "backend/cpu/cpu_backend.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <mutex>

#include "backend/cpu/threads.hpp"
#include "backend/host/host_backend.hpp"
#include "core/counters.hpp"
#include "core/immortal.hpp"

namespace scalarjit {
namespace {

/// A block is one call of the kernel, as if it had one thread.
thread_local std::array<unsigned, 4> block_coordinates{};

/// The fault of the earliest block that has one, whichever thread ran it.
class EarliestFault {
 public:
  void offer(std::size_t block, const IndexFault& fault) {
    if (fault.state == IndexFault::none) return;
    const std::lock_guard lock(mutex_);
    if (block > block_) return;
    block_ = block;
    fault_ = fault;
  }

  [[nodiscard]] const IndexFault& fault() const { return fault_; }

 private:
  std::mutex mutex_;
  std::size_t block_ = std::numeric_limits<std::size_t>::max();
  IndexFault fault_;
};

class CpuBackend final : public HostBackend {
 public:
  CpuBackend() : HostBackend({.coordinates = []() -> const unsigned* { return block_coordinates.data(); }}) {}

  [[nodiscard]] Architecture architecture() const override { return Architecture::cpu(); }

  void launch(const Launch& launch, Stream /*stream*/) override {
    const Geometry& geometry = launch.geometry;
    if (geometry.blocks == 0) return;
    const auto* kernel = static_cast<const HostKernel*>(launch.kernel.handle);
    // A kernel adds whole rows with plain instructions, which another caller's atomics must not come between.
    std::unique_lock turn(turns_of_atomics(), std::defer_lock);
    if (kernel->has_atomics) turn.lock();
    EarliestFault earliest;
    const auto run_block = [&](std::size_t block) {
      block_coordinates = {0, static_cast<unsigned>(block), 1, geometry.blocks};
      kernel->run(launch.parameters);
      earliest.offer(block, kernel->take_fault());
    };
    share_among_threads(geometry.blocks, geometry.threads, std::ref(run_block));
    increment(Counter::launches);
    note_fault(earliest.fault());
  }

  /// Each thread takes one long piece, since memcpy bypasses the caches only for those.
  void copy(const DenseCopy& copy, Stream stream) override {
    constexpr std::size_t least_piece = 1 << 19;
    if (copy.bytes < 2 * least_piece) return HostBackend::copy(copy, stream);
    const std::size_t pieces = std::min(copy.bytes / least_piece, host_thread_count());
    share_among_threads(pieces, pieces, [&](std::size_t piece) {
      const std::size_t begin = copy.bytes * piece / pieces;
      std::memcpy(static_cast<std::byte*>(copy.destination) + begin,
                  static_cast<const std::byte*>(copy.source) + begin,
                  copy.bytes * (piece + 1) / pieces - begin);
    });
    increment(Counter::memcpys);
  }
};

}  // namespace

Backend& cpu_backend() { return immortal<CpuBackend>(); }

}  // namespace scalarjit
