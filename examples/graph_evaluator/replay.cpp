#include "replay.hpp"

#ifdef HAS_CUDA_RUNTIME
#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#endif

namespace example {
namespace {

using Pointers = std::vector<std::vector<void*>>;

#ifdef HAS_CUDA_RUNTIME
void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// The graph is instantiated once. A new batch size only updates its nodes.
class CudaGraph {
 public:
  CudaGraph(const Program& program, Pointers pointers) : pointers_(std::move(pointers)) {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    graph_.reset(graph, cudaGraphDestroy);

    // Buffers are reused, so each step waits for the one before.
    std::vector<cudaGraphNode_t> previous;
    for (std::size_t step = 0; step < program.ops.size(); ++step) {
      nodes_.emplace_back(program.ops[step], arguments(step), graph, previous);
      previous = {nodes_.back().node()};
    }
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0));
    executable_.reset(executable, cudaGraphExecDestroy);
  }

  void operator()(std::int64_t batch) {
    if (batch != batch_) {
      batch_ = batch;
      for (std::size_t step = 0; step < nodes_.size(); ++step)
        nodes_[step].update(executable_.get(), arguments(step));
    }
    check(cudaGraphLaunch(executable_.get(), nullptr));
  }

 private:
  [[nodiscard]] sj::RunArguments arguments(std::size_t step) const {
    return {.pointers = pointers_[step], .extents = batch_};
  }

  Pointers pointers_;
  std::int64_t batch_ = 1;
  std::shared_ptr<CUgraph_st> graph_;
  std::shared_ptr<CUgraphExec_st> executable_;
  std::vector<sj::GraphOp> nodes_;
};
#endif

}  // namespace

Replay make_replay(const Program& program, const sj::DeviceTensor& arena) {
  Pointers pointers;
  for (const Step& step : program.steps) {
    std::vector<void*>& own = pointers.emplace_back();
    for (const int id : step.nodes) own.push_back(static_cast<float*>(arena.data()) + program.offsets[id]);
  }
#ifdef HAS_CUDA_RUNTIME
  if (arena.device() != sj::Device::host()) return {"as a CUDA graph", CudaGraph(program, pointers)};
#endif
  return {"step by step", [&program, pointers](std::int64_t batch) {
            for (std::size_t step = 0; step < program.ops.size(); ++step) {
              program.ops[step].run({.pointers = pointers[step], .extents = batch});
            }
          }};
}

}  // namespace example
