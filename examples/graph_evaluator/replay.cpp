#include "replay.hpp"

#ifdef HAS_CUDA_RUNTIME
#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#endif

namespace example {
namespace {

/// Where each step's operands are, and how large the request is.
struct Arguments {
  std::vector<std::vector<void*>> pointers;
  void* workspace = nullptr;
  std::array<std::int64_t, 2> extents = {1, 1};

  [[nodiscard]] sj::RunArguments of(std::size_t step) const {
    return {.pointers = pointers[step], .extents = extents, .workspace = workspace};
  }
};

#ifdef HAS_CUDA_RUNTIME
void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// The graph is instantiated once. A new size only updates its nodes.
class CudaGraph {
 public:
  CudaGraph(const Program& program, Arguments arguments) : arguments_(std::move(arguments)) {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    graph_.reset(graph, cudaGraphDestroy);

    // Buffers are reused, so each step waits for the one before.
    std::vector<cudaGraphNode_t> previous;
    for (std::size_t step = 0; step < program.ops.size(); ++step) {
      nodes_.emplace_back(program.ops[step], arguments_.of(step), graph, previous);
      previous = {nodes_.back().node()};
    }
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0));
    executable_.reset(executable, cudaGraphExecDestroy);
  }

  void operator()(Size size) {
    if (const std::array extents = {size.batch, size.length}; extents != arguments_.extents) {
      arguments_.extents = extents;
      for (std::size_t step = 0; step < nodes_.size(); ++step)
        nodes_[step].update(executable_.get(), arguments_.of(step));
    }
    check(cudaGraphLaunch(executable_.get(), nullptr));
  }

 private:
  Arguments arguments_;
  std::shared_ptr<CUgraph_st> graph_;
  std::shared_ptr<CUgraphExec_st> executable_;
  std::vector<sj::GraphOp> nodes_;
};
#endif

}  // namespace

Replay make_replay(const Program& program, const sj::DeviceTensor& arena) {
  auto* const floats = static_cast<float*>(arena.data());
  Arguments arguments{{}, floats + program.workspace_offset};
  for (const Step& step : program.steps) {
    std::vector<void*>& own = arguments.pointers.emplace_back();
    for (const int id : step.nodes) own.push_back(floats + program.offsets[id]);
  }
#ifdef HAS_CUDA_RUNTIME
  if (arena.device() != sj::Device::host()) return {"as a CUDA graph", CudaGraph(program, arguments)};
#endif
  return {"step by step", [&program, arguments](Size size) mutable {
            arguments.extents = {size.batch, size.length};
            for (std::size_t step = 0; step < program.ops.size(); ++step)
              program.ops[step].run(arguments.of(step));
          }};
}

}  // namespace example
