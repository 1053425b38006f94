#include "backend/cuda/driver.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/immortal.hpp"

namespace scalarjit {
namespace {

std::atomic<DriverLookup> injected_driver = nullptr;
std::atomic<bool> driver_is_closing = false;
std::atomic<void (*)()> explain_assertion = nullptr;

struct DriverLibrary {
  DriverLibrary() {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) fail(ErrorCode::unavailable, "there is no GPU driver: {}", dlerror());
    get_address = reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
    if (get_address == nullptr) fail_driver_lookup("cuGetProcAddress_v2");
  }

  PFN_cuGetProcAddress_v12000 get_address = nullptr;
};

void* find_in_system_driver(const char* name, int version) {
  void* address = nullptr;
  immortal<DriverLibrary>().get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  return address;
}

std::string describe_driver_result(DriverLookup lookup, CUresult result) {
  const auto text_from = [&](const char* function) {
    const char* text = nullptr;
    const auto get_text = reinterpret_cast<PFN_cuGetErrorName_v6000>(lookup(function, 6000));
    if (get_text != nullptr) get_text(result, &text);
    return text != nullptr ? std::string(text) : fmt::format("error {}", static_cast<int>(result));
  };
  // Every call comes after cuInit, so the driver has no other reason to say this.
  const std::string_view hint =
      result == CUDA_ERROR_NOT_INITIALIZED
          ? "; a child of fork cannot use CUDA if its parent has, so fork before "
            "the first use, or start a new program (in Python, use the 'spawn' start method)"
          : "";
  return fmt::format("{} ({}){}", text_from("cuGetErrorName"), text_from("cuGetErrorString"), hint);
}

struct StartedDriver {
  StartedDriver() {
    const CUresult result = driver.init.unchecked(0);
    if (result != CUDA_SUCCESS) {
      fail(ErrorCode::unavailable, "there is no GPU to use: cuInit failed with {}",
           describe_driver_result(driver.lookup, result));
    }
    // Exit handlers run in reverse, so this runs before any that the driver has registered.
    std::atexit([] { driver_is_closing = true; });
  }

  Driver driver{injected_driver != nullptr ? injected_driver.load() : find_in_system_driver};
};

}  // namespace

const Driver& cuda_driver() { return immortal<StartedDriver>().driver; }

void inject_driver(DriverLookup lookup) { injected_driver = lookup; }

void on_failed_assertion(void (*explain)()) { explain_assertion = explain; }

bool is_driver_closing() { return driver_is_closing; }

int cuda_driver_number() {
  int version = 0;
  cuda_driver().get_version(&version);
  return version;
}

std::string cuda_driver_version() {
  const int version = cuda_driver_number();
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string cuda_device_name(int index) {
  CUdevice device = 0;
  cuda_driver().device_get(&device, index);
  std::array<char, 256> name{};
  cuda_driver().device_name(name.data(), name.size() - 1, device);
  return name.data();
}

void fail_driver_lookup(const char* name) {
  fail(ErrorCode::unavailable, "the GPU driver lacks {}; one for CUDA 12.0 or later is needed", name);
}

void fail_driver_call(DriverLookup lookup, const char* name, CUresult result) {
  if (result == CUDA_ERROR_ASSERT && explain_assertion != nullptr) explain_assertion.load()();
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::driver, "{} failed with {}",
       name, describe_driver_result(lookup, result));
}

}  // namespace scalarjit
