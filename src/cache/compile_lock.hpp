#pragma once

#include <chrono>
#include <string>

#include "compile/files.hpp"

namespace scalarjit {

/// Lets one thread or process at a time compile an entry. It only saves work, so where a lock cannot be had,
/// or its holder has stalled, the caller goes ahead without one. The system frees a dead holder's lock.
class CompileLock {
 public:
  explicit CompileLock(const std::string& entry_path,
                       std::chrono::milliseconds patience = std::chrono::seconds(20));
  CompileLock(const CompileLock&) = delete;
  CompileLock& operator=(const CompileLock&) = delete;
  ~CompileLock();

 private:
  std::string path_;
  FileDescriptor file_;
};

}  // namespace scalarjit
