#include "cache/folder.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/plain_kernel.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

using Capture = test::OnGpu;
using CapturedInts = test::BackendArray<int>;

TEST_F(Capture, KeepsShapesAndScalarsByValue) {
  const CapturedInts row(Device::cuda(), {1, 2, 3});
  const CapturedInts rows(Device::cuda(), std::vector(6, 0));
  const CapturedInts scaled(Device::cuda(), std::vector(6, 0));
  test::CudaGraph graph;
  graph.capture([&](Stream stream) {
    std::vector<TensorView> operands = {rows.view({2, 3}), row.view({3})};
    std::vector<Scalar> scalars = {10};
    ScalarKernel("*x0 = *x1")(operands, {}, stream);
    operands = {scaled.view({2, 3}), rows.view({2, 3})};
    ScalarKernel("*x0 = s0 * *x1", {.scalars = {DType::i32}})(operands, scalars, stream);
    operands = {TensorView(), TensorView()};
    scalars = {0};
  });
  EXPECT_EQ(rows.read(), std::vector(6, 0));
  row.write({4, 5, 6});
  graph.replay();
  EXPECT_EQ(rows.read(), (std::vector{4, 5, 6, 4, 5, 6}));
  EXPECT_EQ(scaled.read(), (std::vector{40, 50, 60, 40, 50, 60}));
}

TEST_F(Capture, CompilesANewKernelThatOutlivesItsOwnerAndTheCache) {
  const test::ScopedSettings scope;
  const CapturedInts values(Device::cuda(), {1, 2});
  test::CudaGraph graph;
  const Counters before = counters();
  graph.capture([&](Stream stream) { ScalarKernel("*x0 += 7001")({values.view({2})}, {}, stream); });
  EXPECT_EQ(counters().compiles, before.compiles + 1);
  graph.replay();
  EXPECT_EQ(values.read(), (std::vector{7002, 7003}));
  EXPECT_EQ(clear_cache(settings().cache_dir), 1U);
  graph.replay();
  EXPECT_EQ(values.read(), (std::vector{14003, 14004}));
}

TEST_F(Capture, TakesMemcpysAndStagedOverlap) {
  const CapturedInts source(Device::cuda(), {0, 0, 0, 0});
  const CapturedInts matrix(Device::cuda(), {0, 0, 0, 0});
  const ScalarKernel copy("*x0 = *x1");
  test::CudaGraph graph;
  graph.capture([&](Stream stream) {
    copy({matrix.view({2, 2}), source.view({2, 2})}, {}, stream);
    copy({matrix.view({2, 2}), matrix.view({2, 2}).permute({1, 0})}, {}, stream);
  });
  for (const int base : {10, 20}) {
    source.write({base, base + 1, base + 2, base + 3});
    graph.replay();
    EXPECT_EQ(matrix.read(), (std::vector{base, base + 2, base + 1, base + 3}));
  }
}

}  // namespace
}  // namespace scalarjit
