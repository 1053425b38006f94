#pragma once

#include <atomic>
#include <mutex>

#include "backend/cuda/context.hpp"
#include "runtime/index_faults.hpp"

namespace scalarjit {

/// A GPU's records of the first bad coordinate: one for kernels that stop, and one for those that report.
/// They lie in the host's memory, so looking at them waits for nothing, and works once the GPU has stopped.
class FaultRecord {
 public:
  explicit FaultRecord(const Gpu& gpu) : gpu_(gpu) {}

  /// For kernels. A record is made on first use, and never freed.
  IndexFault* address(OutOfRange response);
  /// Warns of the reported fault, unless that has been done. Without one it costs two loads.
  void log_once();
  void throw_and_clear();

 private:
  const Gpu& gpu_;
  std::mutex mutex_;
  std::atomic<IndexFault*> reported_ = nullptr;
  IndexFault* stopping_ = nullptr;
  std::atomic<bool> is_logged_ = false;
};

}  // namespace scalarjit
