#pragma once

#include <cuda.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

struct CUctx_st {
  CUdevice device = 0;
};

struct CUstream_st {
  CUcontext context = nullptr;
  bool is_capturing = false;
};

/// A launch or a copy, as the fake driver saw it. On a stream, copies are carried out and kernels are not.
struct CUgraphNode_st {
  CUcontext context = nullptr;
  const void* kernel = nullptr;  ///< Null for a copy.
  unsigned blocks = 0;
  bool is_dependent = false;
  /// For a kernel, the first two words of its parameters.
  const void* destination = nullptr;
  const void* source = nullptr;
  std::size_t bytes = 0;
  std::vector<CUgraphNode> after{};
  bool is_enabled = true;
};

namespace scalarjit::test {

/// A driver with two GPUs, sm_90 and sm_80. Like the real one, it refuses work with no current context.
struct FakeDriver {
  std::mutex mutex;
  /// These are read at the first use of a GPU.
  int version = 12080;
  bool has_memory_pools = true;
  int multiprocessors = 132;
  int largest_cluster = 8;

  std::deque<CUctx_st> primary_contexts = {{0}, {1}};
  int retained_contexts = 0;
  /// The address of a library's entry is its handle, and its kernel's.
  std::deque<std::string> libraries;
  int unloaded_libraries = 0;
  /// For each kernel that has asked for more shared memory, its device and the bytes.
  std::vector<std::pair<CUdevice, int>> shared_limits;
  std::set<void*> allocations;
  std::vector<CUgraphNode_st> work;
  std::deque<CUgraphNode_st> nodes;
  int destroyed_nodes = 0;

  /// Asked at each call, apart from those that clean up.
  std::function<bool(const std::string& call)> should_fail = [](const std::string&) { return false; };
  CUresult failure = CUDA_ERROR_UNKNOWN;

  static thread_local inline std::vector<CUcontext> context_stack;
  static thread_local inline CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
};

/// Runs a test's body in a fresh process that has the fake driver and an empty cache.
void with_fake_driver(const std::function<void(FakeDriver&)>& body);

}  // namespace scalarjit::test
