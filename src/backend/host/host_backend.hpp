#pragma once

#include <cstddef>
#include <forward_list>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/index_faults.hpp"

namespace scalarjit {

/// An entry point of a shared object from `host_recipe`.
struct HostKernel {
  void (*run)(const void* parameters) = nullptr;
  bool has_atomics = false;
  bool has_barriers = false;
  unsigned cluster = 1;
  IndexFault* (*fault)() = nullptr;  ///< This thread's record, if the kernel checks coordinates.

  /// What it has recorded on this thread since the last time.
  [[nodiscard]] IndexFault take_fault() const;
};

/// What a kernel calls to learn of its launch. See templates/host/shim.hpp.
struct HostServices {
  const unsigned* (*coordinates)() = nullptr;  ///< threadIdx, blockIdx, blockDim, gridDim.
  unsigned char* (*shared_memory)() = nullptr;
  void (*barrier)() = nullptr;
};

/// What the CPU and the simulator share: ordinary memory, kernels from the system's compiler, and calls that
/// are finished when they return.
class HostBackend : public Backend {
 public:
  explicit HostBackend(HostServices services) : services_(services) {}

  /// The handles are HostKernels.
  LoadedKernel load(const KernelSource& source) override;

  void copy(const DenseCopy& copy, Stream stream) override;
  void transfer(const DenseCopy& dense, Device destination, Device source, Stream stream) override;
  void* allocate(std::size_t bytes, Stream stream) override;
  void deallocate(void* pointer, Stream stream) override;
  void synchronize(Stream /*stream*/) override {}

  void throw_index_fault() override;
  void end_call() override { throw_index_fault(); }

 protected:
  /// Keeps the first fault of the call that this thread is making.
  static void note_fault(const IndexFault& fault);

 private:
  HostServices services_;
  std::mutex mutex_;
  std::forward_list<HostKernel> loaded_;
};

/// Not rounded up, so that AddressSanitizer sees the first byte too many. `std::free` frees it.
void* allocate_exactly(std::size_t bytes, std::size_t alignment);

}  // namespace scalarjit
