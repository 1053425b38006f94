#pragma once

#include <cstddef>

#include "cache/once_map.hpp"
#include "core/architecture.hpp"
#include "core/kernel_source.hpp"
#include "plan/plan.hpp"
#include "scalarjit/device.hpp"

namespace scalarjit {

/// A loaded kernel. It is never unloaded, because a graph may still hold it.
struct LoadedKernel {
  void* handle = nullptr;
  /// The fallback, if one was compiled in the same file.
  void* fallback = nullptr;
};

struct Launch {
  LoadedKernel kernel;
  Geometry geometry;
  const std::byte* parameters = nullptr;
};

/// One device. Every member is thread-safe and leaves the caller's current context as it was. Launches and
/// copies are counted here.
class Backend {
 public:
  virtual ~Backend() = default;

  /// What to plan for.
  [[nodiscard]] virtual Architecture architecture() const = 0;
  /// The most bytes of parameters that the driver takes for one launch.
  [[nodiscard]] virtual std::size_t parameter_limit() const { return max_parameter_bytes; }
  /// Takes the binary from the disk cache, or compiles it, and loads it.
  virtual LoadedKernel load(const KernelSource& source) = 0;
  virtual void launch(const Launch& launch, Stream stream) = 0;
  /// Both sides are on this device and do not overlap.
  virtual void copy(const DenseCopy& copy, Stream stream) = 0;
  /// A copy between this device, which `stream` belongs to, and the host or another GPU. It need not have
  /// happened on return: for a blocking copy, synchronize() after it.
  virtual void transfer(const DenseCopy& copy, Device destination, Device source, Stream stream) = 0;

  /// Stream-ordered memory, aligned to 256 bytes. No bytes give a null pointer, which may be deallocated.
  virtual void* allocate(std::size_t bytes, Stream stream) = 0;
  virtual void deallocate(void* pointer, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Whether work for the stream goes into a graph.
  [[nodiscard]] virtual bool is_capturing(Stream /*stream*/) const { return false; }

  /// Where kernels record a coordinate that is out of range, and learn what to do about it. Without such a
  /// place, `end_call` throws.
  virtual const void* fault_record(OutOfRange /*response*/) { return nullptr; }
  /// Throws what they have recorded, if anything, and forgets it.
  virtual void throw_index_fault() {}
  /// Follows the last of one call's launches.
  virtual void end_call() {}

  /// What find_or_load has loaded, by signature.
  OnceMap<LoadedKernel>& kernels() { return kernels_; }

 private:
  OnceMap<LoadedKernel> kernels_;
};

/// Lives until the process ends. Throws if there is no such device.
Backend& backend_for(Device device);

}  // namespace scalarjit
