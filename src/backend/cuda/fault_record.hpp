#pragma once

#include <atomic>
#include <mutex>

#include "backend/cuda/context.hpp"
#include "runtime/index_faults.hpp"

namespace scalarjit {

/// A GPU's record of the first bad coordinate. It lies in the host's memory, so looking at it waits for
/// nothing.
class FaultRecord {
 public:
  explicit FaultRecord(const Gpu& gpu) : gpu_(gpu) {}

  /// For kernels. The record is made on first use, and never freed.
  IndexFault* address();
  /// Warns of the recorded fault, unless that has been done. Without one it costs two loads.
  void log_once();
  void throw_and_clear();

 private:
  const Gpu& gpu_;
  std::mutex mutex_;
  std::atomic<IndexFault*> record_ = nullptr;
  std::atomic<bool> is_logged_ = false;
};

}  // namespace scalarjit
