#pragma once

#include <nvrtc.h>

#include "compile/nvrtc.hpp"

namespace scalarjit {

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name being declared.
#define SCALARJIT_NVRTC_CALL(member, name) \
  decltype(&(name)) member = reinterpret_cast<decltype(&(name))>(symbol(#name))
// NOLINTEND(bugprone-macro-parentheses)

/// NVRTC, loaded at run time so that a program starts without it. This process asks it what it can do, and
/// normally leaves the compiling to a worker.
class NvrtcLibrary {
 private:
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;  // First, because the members below are found through it.

 public:
  NvrtcLibrary();

  [[nodiscard]] void* handle() const { return handle_; }
  /// Throws an Error that names the call, unless it succeeded.
  void check(nvrtcResult result, const char* call) const;

  SCALARJIT_NVRTC_CALL(error_string, nvrtcGetErrorString);
  SCALARJIT_NVRTC_CALL(version, nvrtcVersion);
  SCALARJIT_NVRTC_CALL(architecture_count, nvrtcGetNumSupportedArchs);
  SCALARJIT_NVRTC_CALL(architectures, nvrtcGetSupportedArchs);

  NvrtcInfo info;
};

}  // namespace scalarjit
