#pragma once

#include <nvrtc.h>

#include "compile/nvrtc.hpp"

namespace scalarjit {

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name being declared.
#define SCALARJIT_NVRTC_CALL(member, name) \
  decltype(&(name)) member = reinterpret_cast<decltype(&(name))>(symbol(#name))
// NOLINTEND(bugprone-macro-parentheses)

/// NVRTC, loaded at run time so that a program starts without it.
class NvrtcLibrary {
 private:
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;  // First, because the members below are found through it.

 public:
  NvrtcLibrary();

  /// Throws an Error that names the call, unless it succeeded.
  void check(nvrtcResult result, const char* call) const;

  SCALARJIT_NVRTC_CALL(error_string, nvrtcGetErrorString);
  SCALARJIT_NVRTC_CALL(version, nvrtcVersion);
  SCALARJIT_NVRTC_CALL(architecture_count, nvrtcGetNumSupportedArchs);
  SCALARJIT_NVRTC_CALL(architectures, nvrtcGetSupportedArchs);
  SCALARJIT_NVRTC_CALL(create_program, nvrtcCreateProgram);
  SCALARJIT_NVRTC_CALL(destroy_program, nvrtcDestroyProgram);
  SCALARJIT_NVRTC_CALL(compile_program, nvrtcCompileProgram);
  SCALARJIT_NVRTC_CALL(log_size, nvrtcGetProgramLogSize);
  SCALARJIT_NVRTC_CALL(log, nvrtcGetProgramLog);
  SCALARJIT_NVRTC_CALL(cubin_size, nvrtcGetCUBINSize);
  SCALARJIT_NVRTC_CALL(cubin, nvrtcGetCUBIN);
  SCALARJIT_NVRTC_CALL(ptx_size, nvrtcGetPTXSize);
  SCALARJIT_NVRTC_CALL(ptx, nvrtcGetPTX);

  NvrtcInfo info;
};

}  // namespace scalarjit
