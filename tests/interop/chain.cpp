// Launches that each read what the one before wrote, and overwrite what it read, mixed with the CUDA
// runtime's own work. Every step is invertible, so a single early access shows in the result.

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "interop/runtime_kernel.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"

namespace scalarjit {
namespace {

constexpr int chain_launches = 1000;
constexpr int chain_replays = 2;

enum class Link : std::uint8_t { transpose, flip, own_memcpy, runtime_kernel, runtime_memcpy };

void check_runtime(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

std::vector<Link> random_links() {
  std::mt19937 random(1);
  std::vector<Link> links;
  for (int launch = 0; launch < chain_launches; ++launch) {
    links.push_back(static_cast<Link>(random() % 2));
    if (random() % 4 == 0) links.push_back(static_cast<Link>(2 + random() % 3));
  }
  return links;
}

/// The parameter is the side of the matrix: one block's worth, or many blocks'.
class Chain : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    std::iota(expected_.begin(), expected_.end(), 0U);
    check_runtime(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (void*& buffer : buffers_) check_runtime(cudaMalloc(&buffer, bytes_));
    check_runtime(cudaMemcpyAsync(buffers_[0], expected_.data(), bytes_, cudaMemcpyHostToDevice, stream));
    check_runtime(cudaStreamSynchronize(stream));
  }

  void TearDown() override {
    if (stream == nullptr) return;
    for (void* buffer : buffers_) cudaFree(buffer);
    cudaStreamDestroy(stream);
  }

  void queue_chain() const {
    const ScalarKernel affine("*x0 = 3 * *x1 + s0", {.scalars = {DType::u32}});
    const ScalarKernel copy("*x0 = *x1");
    const StridedShape shape{side_, side_};
    const PreparedOp transpose =
        affine.prepare(Device::cuda(), {{DType::u32, shape}, {DType::u32, shape.permute({1, 0})}});
    for (std::size_t step = 0; step < links_.size(); ++step) {
      const TensorView in{buffers_[step % 2], DType::u32, shape};
      const TensorView out{buffers_[1 - step % 2], DType::u32, shape};
      switch (links_[step]) {
        case Link::transpose:
          transpose.run({.pointers = {out.data, in.data}, .scalars = {step}}, stream);
          break;
        case Link::flip: affine({out, in.flip(0)}, {step}, stream); break;
        case Link::own_memcpy: copy({out, in}, {}, stream); break;
        case Link::runtime_kernel:
          check_runtime(mirror_with_runtime_kernel(static_cast<unsigned*>(out.data),
                                                   static_cast<unsigned*>(in.data), side_ * side_, stream));
          break;
        case Link::runtime_memcpy:
          check_runtime(cudaMemcpyAsync(out.data, in.data, bytes_, cudaMemcpyDeviceToDevice, stream));
      }
    }
    if (links_.size() % 2 == 1) {
      check_runtime(cudaMemcpyAsync(buffers_[0], buffers_[1], bytes_, cudaMemcpyDeviceToDevice, stream));
    }
  }

  /// Takes the host's matrix through the chain once more, and counts the elements that the GPU has otherwise.
  std::size_t mismatches_after_a_pass() {
    std::vector<unsigned> next(expected_.size());
    for (std::size_t step = 0; step < links_.size(); ++step) {
      for (int row = 0; row < side_; ++row) {
        for (int column = 0; column < side_; ++column)
          next[row * side_ + column] = element_after(step, row, column);
      }
      expected_.swap(next);
    }
    check_runtime(cudaMemcpyAsync(next.data(), buffers_[0], bytes_, cudaMemcpyDeviceToHost, stream));
    check_runtime(cudaStreamSynchronize(stream));
    return std::inner_product(next.begin(), next.end(), expected_.begin(), std::size_t{0}, std::plus(),
                              std::not_equal_to());
  }

  cudaStream_t stream = nullptr;

 private:
  [[nodiscard]] unsigned element_after(unsigned step, int row, int column) const {
    const auto at = [&](int r, int c) { return expected_[r * side_ + c]; };
    switch (links_[step]) {
      case Link::transpose: return 3 * at(column, row) + step;
      case Link::flip: return 3 * at(side_ - 1 - row, column) + step;
      case Link::runtime_kernel: return 5 * at(side_ - 1 - row, side_ - 1 - column) + 3;
      default: return at(row, column);
    }
  }

  int side_ = GetParam();
  std::vector<Link> links_ = random_links();
  std::vector<unsigned> expected_ = std::vector<unsigned>(static_cast<std::size_t>(side_) * side_);
  std::size_t bytes_ = expected_.size() * sizeof(unsigned);
  std::array<void*, 2> buffers_{};
};

TEST_P(Chain, IsExactOnAStream) {
  const Counters before = counters();
  queue_chain();
  EXPECT_EQ(counters().launches, before.launches + chain_launches);
  EXPECT_EQ(mismatches_after_a_pass(), 0U);
}

TEST_P(Chain, IsExactAsAGraph) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check_runtime(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  queue_chain();
  check_runtime(cudaStreamEndCapture(stream, &graph));
  check_runtime(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int replay = 0; replay < chain_replays; ++replay) {
    check_runtime(cudaGraphLaunch(executable, stream));
    EXPECT_EQ(mismatches_after_a_pass(), 0U);
  }
  check_runtime(cudaGraphExecDestroy(executable));
  check_runtime(cudaGraphDestroy(graph));
}

INSTANTIATE_TEST_SUITE_P(, Chain, testing::Values(16, 700), testing::PrintToStringParamName());

}  // namespace
}  // namespace scalarjit
