#pragma once

namespace scalarjit {

/// NVRTC installs signal handlers of its own while it compiles. It puts the old ones back with other flags,
/// and compiles that overlap can put back each other's. When the last guard goes, both faults are mended.
class SignalGuard {
 public:
  /// `intruder` is any address in the library whose handlers must not stay.
  explicit SignalGuard(const void* intruder);
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

 private:
  const void* intruder_;
};

}  // namespace scalarjit
