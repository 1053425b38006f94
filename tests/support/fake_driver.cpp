#include "support/fake_driver.hpp"

#include <bit>
#include <cstring>
#include <map>

#include "backend/cuda/driver.hpp"
#include "core/immortal.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit::test {
namespace {

enum class FakeRule : std::uint8_t { anywhere, needs_context, cleans_up };

FakeDriver& fake() { return immortal<FakeDriver>(); }

CUcontext fake_context() {
  return FakeDriver::context_stack.empty() ? nullptr : FakeDriver::context_stack.back();
}

/// Wraps a lambda that does a call's work into a function with the driver's signature.
template <class Body, class... Args>
void* fake_function(const char* name, FakeRule rule, void (Body::* /*signature*/)(Args...) const) {
  static const char* const own_name = name;
  static const FakeRule own_rule = rule;
  CUresult (*function)(Args...) = [](Args... arguments) {
    const std::lock_guard lock(fake().mutex);
    if (own_rule == FakeRule::needs_context && fake_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (own_rule != FakeRule::cleans_up && fake().should_fail(own_name)) return fake().failure;
    Body{}(arguments...);
    return CUDA_SUCCESS;
  };
  return reinterpret_cast<void*>(function);
}

struct FakeTable {
  template <class Body>
  void add(const char* name, FakeRule rule, Body /*body*/) {
    functions[name] = fake_function(name, rule, &Body::operator());
  }

  FakeTable() {
    add_devices();
    add_kernels();
    add_memory();
    add_graphs();
  }

  void add_devices();
  void add_kernels();
  void add_memory();
  void add_graphs();

  std::map<std::string, void*> functions;
};

void FakeTable::add_devices() {
  using enum FakeRule;
  add("cuGetErrorName", cleans_up, [](CUresult, const char** text) { *text = "FAKE_ERROR"; });
  add("cuGetErrorString", cleans_up, [](CUresult, const char** text) { *text = "as the test asked"; });
  add("cuInit", anywhere, [](unsigned) {});
  add("cuDriverGetVersion", anywhere, [](int* version) { *version = fake().version; });
  add("cuDeviceGetCount", anywhere, [](int* count) { *count = 2; });
  add("cuDeviceGet", anywhere, [](CUdevice* device, int index) { *device = index; });
  add("cuDeviceGetAttribute", anywhere, [](int* value, CUdevice_attribute attribute, CUdevice device) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 - device : 0;
    if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) *value = fake().has_memory_pools ? 1 : 0;
    if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *value = fake().multiprocessors;
  });
  add("cuDevicePrimaryCtxRetain", anywhere, [](CUcontext* context, CUdevice device) {
    *context = &fake().primary_contexts.at(static_cast<std::size_t>(device));
    ++fake().retained_contexts;
  });
  add("cuCtxGetCurrent", anywhere, [](CUcontext* context) { *context = fake_context(); });
  add("cuCtxGetDevice", needs_context, [](CUdevice* device) { *device = fake_context()->device; });
  add("cuCtxPushCurrent", anywhere, [](CUcontext context) { FakeDriver::context_stack.push_back(context); });
  add("cuCtxPopCurrent", cleans_up, [](CUcontext* context) {
    *context = fake_context();
    FakeDriver::context_stack.pop_back();
  });
  add("cuThreadExchangeStreamCaptureMode", cleans_up,
      [](CUstreamCaptureMode* mode) { std::swap(*mode, FakeDriver::capture_mode); });
  add("cuStreamSynchronize", needs_context, [](CUstream) {});
  add("cuStreamGetCtx", needs_context,
      [](CUstream stream, CUcontext* context) { *context = stream->context; });
  add("cuStreamIsCapturing", needs_context, [](CUstream stream, CUstreamCaptureStatus* status) {
    *status = stream->is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

void describe_fake_launch(CUgraphNode_st& node, CUfunction kernel, unsigned blocks, void** parameters) {
  node.context = fake_context();
  node.kernel = kernel;
  node.blocks = blocks;
  if (parameters == nullptr) return;
  node.destination = static_cast<void**>(*parameters)[0];
  node.source = static_cast<void**>(*parameters)[1];
}

void FakeTable::add_graphs() {
  using enum FakeRule;
  using Parameters = const CUDA_KERNEL_NODE_PARAMS*;
  add("cuGraphAddKernelNode", needs_context,
      [](CUgraphNode* node, CUgraph, const CUgraphNode* after, std::size_t count, Parameters parameters) {
        *node = &fake().nodes.emplace_back();
        (*node)->after.assign(after, after + count);
        describe_fake_launch(**node, parameters->func, parameters->gridDimX, parameters->kernelParams);
      });
  add("cuGraphExecKernelNodeSetParams", needs_context,
      [](CUgraphExec, CUgraphNode node, Parameters parameters) {
        EXPECT_EQ(node->context, fake_context());
        describe_fake_launch(*node, parameters->func, parameters->gridDimX, parameters->kernelParams);
      });
  add("cuGraphNodeSetEnabled", anywhere,
      [](CUgraphExec, CUgraphNode node, unsigned is_enabled) { node->is_enabled = is_enabled != 0; });
  add("cuGraphDestroyNode", cleans_up, [](CUgraphNode) { ++fake().destroyed_nodes; });
}

void FakeTable::add_kernels() {
  using enum FakeRule;
  add("cuLibraryLoadData", anywhere,
      [](CUlibrary* library, const void* code, CUjit_option*, void**, unsigned, CUlibraryOption*, void**,
         unsigned) {
        *library =
            reinterpret_cast<CUlibrary>(&fake().libraries.emplace_back(static_cast<const char*>(code), 4));
      });
  add("cuLibraryUnload", cleans_up, [](CUlibrary) { ++fake().unloaded_libraries; });
  add("cuLibraryGetKernel", anywhere, [](CUkernel* kernel, CUlibrary library, const char* name) {
    const int fallback_offset = std::string_view(name).ends_with("_unaligned") ? 1 : 0;
    *kernel = reinterpret_cast<CUkernel>(reinterpret_cast<char*>(library) + fallback_offset);
  });
  add("cuKernelSetAttribute", anywhere,
      [](CUfunction_attribute attribute, int value, CUkernel, CUdevice device) {
        EXPECT_EQ(attribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        fake().shared_limits.emplace_back(device, value);
      });
  add("cuKernelGetFunction", needs_context,
      [](CUfunction* function, CUkernel kernel) { *function = reinterpret_cast<CUfunction>(kernel); });
  add("cuOccupancyMaxPotentialClusterSize", needs_context,
      [](int* blocks, CUfunction, const CUlaunchConfig*) { *blocks = fake().largest_cluster; });
  add("cuLaunchKernelEx", needs_context,
      [](const CUlaunchConfig* launch, CUfunction kernel, void** parameters, void**) {
        const bool is_dependent =
            launch->numAttrs == 1 &&
            launch->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            launch->attrs->value.programmaticStreamSerializationAllowed == 1;
        fake().work.push_back({.is_dependent = is_dependent});
        describe_fake_launch(fake().work.back(), kernel, launch->gridDimX, parameters);
      });
}

template <class Destination, class Source>
void fake_copy(Destination destination, Source source, std::size_t bytes) {
  fake().work.push_back({.context = fake_context(),
                         .destination = std::bit_cast<void*>(destination),
                         .source = std::bit_cast<void*>(source),
                         .bytes = bytes});
  std::memcpy(std::bit_cast<void*>(destination), std::bit_cast<void*>(source), bytes);
}

void fake_allocate(CUdeviceptr* address, std::size_t bytes, bool from_pool) {
  EXPECT_EQ(from_pool, fake().has_memory_pools);
  EXPECT_EQ(FakeDriver::capture_mode, CU_STREAM_CAPTURE_MODE_RELAXED)
      << "it would spoil another thread's capture";
  void* pointer = operator new(bytes, std::align_val_t(256));
  fake().allocations.insert(pointer);
  *address = std::bit_cast<CUdeviceptr>(pointer);
}

void fake_free(CUdeviceptr address, bool from_pool) {
  EXPECT_EQ(from_pool, fake().has_memory_pools);
  EXPECT_EQ(FakeDriver::capture_mode, CU_STREAM_CAPTURE_MODE_RELAXED)
      << "it would spoil another thread's capture";
  EXPECT_EQ(fake().allocations.erase(std::bit_cast<void*>(address)), 1U);
  operator delete(std::bit_cast<void*>(address), std::align_val_t(256));
}

void FakeTable::add_memory() {
  using enum FakeRule;
  add("cuMemAllocAsync", needs_context,
      [](CUdeviceptr* address, std::size_t bytes, CUstream) { fake_allocate(address, bytes, true); });
  add("cuMemAlloc", needs_context,
      [](CUdeviceptr* address, std::size_t bytes) { fake_allocate(address, bytes, false); });
  add("cuMemFreeAsync", needs_context, [](CUdeviceptr address, CUstream) { fake_free(address, true); });
  add("cuMemFree", needs_context, [](CUdeviceptr address) { fake_free(address, false); });
  add("cuMemHostAlloc", needs_context,
      [](void** pointer, std::size_t bytes, unsigned /*flags*/) { *pointer = operator new(bytes); });
  add("cuMemcpyDtoDAsync", needs_context,
      [](CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream) { fake_copy(to, from, bytes); });
  add("cuMemcpyHtoDAsync", needs_context,
      [](CUdeviceptr to, const void* from, std::size_t bytes, CUstream) { fake_copy(to, from, bytes); });
  add("cuMemcpyDtoHAsync", needs_context,
      [](void* to, CUdeviceptr from, std::size_t bytes, CUstream) { fake_copy(to, from, bytes); });
  add("cuMemcpyPeerAsync", needs_context,
      [](CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, std::size_t bytes,
         CUstream) {
        EXPECT_NE(to_context->device, from_context->device);
        fake_copy(to, from, bytes);
        fake().work.back().context = to_context;
      });
}

CUresult fake_unsupported() { return CUDA_ERROR_NOT_SUPPORTED; }

void* find_in_fake_driver(const char* name, int /*version*/) {
  const auto& functions = immortal<FakeTable>().functions;
  return functions.contains(name) ? functions.at(name) : reinterpret_cast<void*>(fake_unsupported);
}

}  // namespace

void with_fake_driver(const std::function<void(FakeDriver&)>& body) {
  in_fresh_process([&] {
    const ScopedSettings scope;
    inject_driver(find_in_fake_driver);
    body(fake());
  });
}

}  // namespace scalarjit::test
