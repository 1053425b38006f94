#include "replay.hpp"

#ifdef HAS_CUDA_RUNTIME
#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#endif

namespace example {

#ifdef HAS_CUDA_RUNTIME
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// A server would keep the executable, and launch it for each request of this size.
void capture_and_launch(const sj::Program& program, const sj::RunArguments& arguments) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  program.run(arguments, cudaStreamPerThread);
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  const std::shared_ptr<CUgraph_st> graph_owner(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0));
  const std::shared_ptr<CUgraphExec_st> executable_owner(executable, cudaGraphExecDestroy);
  check(cudaGraphLaunch(executable, nullptr));
  sj::synchronize(program.device());
}

}  // namespace
#endif

const char* replay(const sj::Program& program, const sj::RunArguments& arguments) {
#ifdef HAS_CUDA_RUNTIME
  if (program.device().is_gpu()) {
    capture_and_launch(program, arguments);
    return "as a CUDA graph";
  }
#endif
  program.run(arguments);
  sj::synchronize(program.device());
  return "step by step";
}

}  // namespace example
