#include "backend/cuda/idle_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "backend/cuda/context.hpp"
#include "backend/cuda/cuda_backend.hpp"
#include "core/immortal.hpp"

namespace scalarjit {
namespace {

LoadedKernel load_idle_kernel(int cluster, int shared_limit) {
  KernelSource source;
  source.name = "scalarjit_idle";
  source.shared_limit = shared_limit;
  const std::string ptx = fmt::format(
      ".version 7.8\n.target sm_{}\n.address_size 64\n.visible .entry scalarjit_idle()\n{}{{ ret; }}\n",
      cluster > 1 ? 90 : 75,
      cluster > 1 ? fmt::format(".explicitcluster\n.reqnctapercluster {}, 1, 1\n", cluster) : "");
  return load_in_current_context(ptx, source);
}

struct IdleKernels {
  std::mutex mutex;
  std::map<int, LoadedKernel> by_cluster;
};

}  // namespace

LoadedKernel idle_kernel(int cluster) {
  auto& kernels = immortal<IdleKernels>();
  const std::lock_guard lock(kernels.mutex);
  LoadedKernel& kernel = kernels.by_cluster[cluster];
  if (kernel.handle == nullptr) kernel = load_idle_kernel(cluster, 0);
  return kernel;
}

int largest_cluster(int shared_bytes) {
  const Driver& driver = cuda_driver();
  CUfunction function = nullptr;
  driver.kernel_function(&function, static_cast<CUkernel>(load_idle_kernel(1, shared_bytes).handle));
  CUlaunchConfig launch{};
  launch.gridDimX = portable_cluster_blocks;
  launch.gridDimY = launch.gridDimZ = launch.blockDimX = launch.blockDimY = launch.blockDimZ = 1;
  launch.sharedMemBytes = shared_bytes;
  int blocks = 0;
  driver.largest_cluster(&blocks, function, &launch);
  return std::clamp(blocks, 1, portable_cluster_blocks);
}

}  // namespace scalarjit
