#pragma once

#include <functional>

#include "backend/cuda/context.hpp"

namespace scalarjit::test {

/// A graph on the first GPU with a stream of its own, which does not wait for the default stream.
class CudaGraph {
 public:
  CudaGraph() { driver_.stream_create(&stream_, CU_STREAM_NON_BLOCKING); }
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() {
    if (executable_ != nullptr) driver_.executable_destroy.unchecked(executable_);
    if (graph_ != nullptr) driver_.graph_destroy.unchecked(graph_);
    driver_.stream_destroy.unchecked(stream_);
  }

  /// Captures in the strictest mode, in which any call that is unsafe during a capture fails.
  void capture(const std::function<void(Stream)>& work) {
    driver_.capture_begin(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL);
    try {
      work(stream_);
    } catch (...) {
      driver_.capture_end.unchecked(stream_, &graph_);
      throw;
    }
    driver_.capture_end(stream_, &graph_);
  }

  /// Empty, unless work has been captured.
  CUgraph graph() {
    if (graph_ == nullptr) driver_.graph_create(&graph_, 0);
    return graph_;
  }

  CUgraphExec executable() {
    if (executable_ == nullptr) driver_.graph_instantiate(&executable_, graph(), 0);
    return executable_;
  }

  void replay() {
    driver_.graph_launch(executable(), stream_);
    driver_.stream_synchronize(stream_);
  }

 private:
  ContextGuard context_{Device::cuda()};
  const Driver& driver_ = cuda_driver();
  CUstream stream_ = nullptr;
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
};

}  // namespace scalarjit::test
