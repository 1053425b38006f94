#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

namespace scalarjit {

/// Finds a driver function as it was in a given CUDA version, or returns null.
using DriverLookup = void* (*)(const char* name, int version);

template <class Function>
class DriverCall;

/// One driver function. Calling it throws an Error that names it if it fails.
template <class... Args>
class DriverCall<CUresult (*)(Args...)> {
 public:
  DriverCall(DriverLookup lookup, const char* name, int version);

  void operator()(Args... arguments) const;

  CUresult (*unchecked)(Args...);

 private:
  DriverLookup lookup_;
  const char* name_;
};

// The version picks both the function's type and its symbol, so the two cannot disagree.
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name being declared.
#define SCALARJIT_DRIVER_CALL(member, name, version) \
  DriverCall<PFN_##name##_v##version> member { lookup, #name, version }
// NOLINTEND(bugprone-macro-parentheses)

/// The driver functions in use. `Driver{lookup}` finds them all.
struct Driver {
  DriverLookup lookup;

  SCALARJIT_DRIVER_CALL(init, cuInit, 2000);
  SCALARJIT_DRIVER_CALL(get_version, cuDriverGetVersion, 2020);
  SCALARJIT_DRIVER_CALL(device_count, cuDeviceGetCount, 2000);
  SCALARJIT_DRIVER_CALL(device_get, cuDeviceGet, 2000);
  SCALARJIT_DRIVER_CALL(device_name, cuDeviceGetName, 2000);
  SCALARJIT_DRIVER_CALL(device_attribute, cuDeviceGetAttribute, 2000);

  SCALARJIT_DRIVER_CALL(primary_context_retain, cuDevicePrimaryCtxRetain, 7000);
  SCALARJIT_DRIVER_CALL(context_current, cuCtxGetCurrent, 4000);
  SCALARJIT_DRIVER_CALL(context_device, cuCtxGetDevice, 2000);
  SCALARJIT_DRIVER_CALL(context_push, cuCtxPushCurrent, 4000);
  SCALARJIT_DRIVER_CALL(context_pop, cuCtxPopCurrent, 4000);
  SCALARJIT_DRIVER_CALL(context_synchronize, cuCtxSynchronize, 2000);

  SCALARJIT_DRIVER_CALL(library_load, cuLibraryLoadData, 12000);
  SCALARJIT_DRIVER_CALL(library_unload, cuLibraryUnload, 12000);
  SCALARJIT_DRIVER_CALL(library_kernel, cuLibraryGetKernel, 12000);
  SCALARJIT_DRIVER_CALL(kernel_function, cuKernelGetFunction, 12000);
  SCALARJIT_DRIVER_CALL(kernel_set_attribute, cuKernelSetAttribute, 12000);
  SCALARJIT_DRIVER_CALL(launch_kernel, cuLaunchKernelEx, 11060);
  SCALARJIT_DRIVER_CALL(largest_cluster, cuOccupancyMaxPotentialClusterSize, 11070);

  SCALARJIT_DRIVER_CALL(allocate, cuMemAllocAsync, 11020);
  SCALARJIT_DRIVER_CALL(deallocate, cuMemFreeAsync, 11020);
  SCALARJIT_DRIVER_CALL(allocate_at_once, cuMemAlloc, 3020);
  SCALARJIT_DRIVER_CALL(deallocate_at_once, cuMemFree, 3020);
  SCALARJIT_DRIVER_CALL(allocate_on_host, cuMemHostAlloc, 2020);
  SCALARJIT_DRIVER_CALL(copy_on_device, cuMemcpyDtoDAsync, 3020);
  SCALARJIT_DRIVER_CALL(copy_to_device, cuMemcpyHtoDAsync, 3020);
  SCALARJIT_DRIVER_CALL(copy_to_host, cuMemcpyDtoHAsync, 3020);
  SCALARJIT_DRIVER_CALL(copy_to_peer, cuMemcpyPeerAsync, 4000);

  SCALARJIT_DRIVER_CALL(stream_create, cuStreamCreate, 2000);
  SCALARJIT_DRIVER_CALL(stream_destroy, cuStreamDestroy, 4000);
  SCALARJIT_DRIVER_CALL(stream_synchronize, cuStreamSynchronize, 2000);
  SCALARJIT_DRIVER_CALL(stream_context, cuStreamGetCtx, 9020);
  SCALARJIT_DRIVER_CALL(event_create, cuEventCreate, 2000);
  SCALARJIT_DRIVER_CALL(event_destroy, cuEventDestroy, 4000);
  SCALARJIT_DRIVER_CALL(event_record, cuEventRecord, 2000);
  SCALARJIT_DRIVER_CALL(event_synchronize, cuEventSynchronize, 2000);
  SCALARJIT_DRIVER_CALL(event_elapsed, cuEventElapsedTime, 2000);

  SCALARJIT_DRIVER_CALL(capture_mode_exchange, cuThreadExchangeStreamCaptureMode, 10010);
  SCALARJIT_DRIVER_CALL(capture_status, cuStreamIsCapturing, 10000);
  SCALARJIT_DRIVER_CALL(capture_begin, cuStreamBeginCapture, 10010);
  SCALARJIT_DRIVER_CALL(capture_end, cuStreamEndCapture, 10000);
  SCALARJIT_DRIVER_CALL(graph_create, cuGraphCreate, 10000);
  SCALARJIT_DRIVER_CALL(graph_destroy, cuGraphDestroy, 10000);
  SCALARJIT_DRIVER_CALL(graph_add_kernel, cuGraphAddKernelNode, 12000);
  SCALARJIT_DRIVER_CALL(node_destroy, cuGraphDestroyNode, 10000);
  SCALARJIT_DRIVER_CALL(node_set_kernel, cuGraphExecKernelNodeSetParams, 12000);
  SCALARJIT_DRIVER_CALL(node_set_enabled, cuGraphNodeSetEnabled, 11060);
  SCALARJIT_DRIVER_CALL(graph_instantiate, cuGraphInstantiateWithFlags, 11040);
  SCALARJIT_DRIVER_CALL(graph_launch, cuGraphLaunch, 10000);
  SCALARJIT_DRIVER_CALL(executable_destroy, cuGraphExecDestroy, 10000);
};

/// Loads and initialises the driver on first use. Throws `unavailable` if there is no driver or no GPU.
const Driver& cuda_driver();

/// Makes `lookup` stand in for the system's driver. It must come before the process's first use of a driver.
void inject_driver(DriverLookup lookup);

/// When a call fails because a kernel has failed an assertion, `explain` may throw a better error first.
void on_failed_assertion(void (*explain)());

/// Whether the process is so far into its exit that the driver may be gone.
bool is_driver_closing();

/// The version below as 1000 * major + 10 * minor.
int cuda_driver_number();

/// For example "13.0": the newest CUDA that the driver supports.
std::string cuda_driver_version();

/// For example "NVIDIA H100 80GB HBM3".
std::string cuda_device_name(int index);

[[noreturn]] void fail_driver_lookup(const char* name);
[[noreturn]] void fail_driver_call(DriverLookup lookup, const char* name, CUresult result);

template <class... Args>
DriverCall<CUresult (*)(Args...)>::DriverCall(DriverLookup lookup, const char* name, int version)
    : unchecked(reinterpret_cast<CUresult (*)(Args...)>(lookup(name, version))),
      lookup_(lookup),
      name_(name) {
  if (unchecked == nullptr) fail_driver_lookup(name);
}

template <class... Args>
void DriverCall<CUresult (*)(Args...)>::operator()(Args... arguments) const {
  const CUresult result = unchecked(arguments...);
  if (result != CUDA_SUCCESS) fail_driver_call(lookup_, name_, result);
}

}  // namespace scalarjit
