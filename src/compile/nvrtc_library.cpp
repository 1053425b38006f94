#include "compile/nvrtc_library.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/log.hpp"

namespace scalarjit {
namespace {

void* open_nvrtc() {
  // A library that the user has named is never passed over in silence.
  std::vector<std::string> candidates = {settings().nvrtc};
  if (candidates[0] == no_nvrtc)
    fail(ErrorCode::unavailable, "there is no NVRTC, since SCALARJIT_NVRTC is {}", no_nvrtc);
  if (candidates[0].empty()) candidates = {SCALARJIT_NVRTC_LIBRARY, "libnvrtc.so.13", "libnvrtc.so.12"};

  std::string failures;
  for (const std::string& candidate : candidates) {
    if (void* handle = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL)) return handle;
    failures += fmt::format("\n  {}", dlerror());
  }
  fail(ErrorCode::unavailable, "cannot load NVRTC; set SCALARJIT_NVRTC to the path of libnvrtc.so:{}",
       failures);
}

}  // namespace

NvrtcLibrary::NvrtcLibrary() : handle_(open_nvrtc()) {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(version), &found);
  info.path = found.dli_fname;
  check(version(&info.major, &info.minor), "nvrtcVersion");
  if (info.major < 12) {
    fail(ErrorCode::unavailable, "'{}' is NVRTC {}.{}; 12.0 or later is needed", info.path, info.major,
         info.minor);
  }

  // NVRTC opens its builtins by bare name, which finds a library that is loaded already but does not look
  // beside NVRTC. If they are not there, the loader's own search may still succeed.
  std::filesystem::path file = std::filesystem::canonical(info.path);
  info.file = file;
  info.builtins = file.replace_filename(fmt::format("libnvrtc-builtins.so.{}.{}", info.major, info.minor));
  dlopen(info.builtins.c_str(), RTLD_LAZY | RTLD_LOCAL);

  int count = 0;
  check(architecture_count(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> capabilities(static_cast<std::size_t>(count));
  check(architectures(capabilities.data()), "nvrtcGetSupportedArchs");
  for (const int capability : capabilities) {
    if (capability >= 75) info.architectures.push_back({capability});
  }
  log_message(LogLevel::debug, "loaded NVRTC {}.{} from {}", info.major, info.minor, info.path);
}

void* NvrtcLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr)
    fail(ErrorCode::unavailable, "not an NVRTC library of CUDA 12 or later: {}", dlerror());
  return address;
}

void NvrtcLibrary::check(nvrtcResult result, const char* call) const {
  if (result == NVRTC_SUCCESS) return;
  fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::driver, "{} failed: {}",
       call, error_string(result));
}

const NvrtcInfo& nvrtc_info() { return immortal<NvrtcLibrary>().info; }

bool nvrtc_limits_parameters() {
  return !is_nvrtc_absent() && nvrtc_info().major == 12 && nvrtc_info().minor == 0;
}

bool is_nvrtc_absent() {
  try {
    nvrtc_info();
    return false;
  } catch (const Error& error) {
    const std::string named = settings().nvrtc;
    if (error.code() != ErrorCode::unavailable || !(named.empty() || named == no_nvrtc)) throw;
    return true;
  }
}

}  // namespace scalarjit
