#include <gmock/gmock.h>

#include <random>

#include "backend/cuda/idle_kernel.hpp"
#include "plan/spec.hpp"
#include "runtime/prepared_op.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/fake_driver.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

constexpr std::int64_t clustered_side = 1000;

/// Its best kernel has clusters, and the one for other strides has none.
PreparedOp clustered_column_sums() {
  constexpr std::int64_t side = clustered_side;
  return ScalarKernel("*x0 = *x1 - reduce_sum(*x1)", {.reduce_axes = {0}})
      .prepare(Device::cuda(), {{DType::f32, {side, side}}, {DType::f32, {side, side}}},
               {.dynamic = {{0, side}, {1, side}}, .strides = {{1, StrideRule::given}}});
}

int cluster_of(const PreparedOp& op) { return PreparedOp::State::of(op).step[0].plan.spec->config.cluster; }

using Clusters = OnGpu;

TEST_F(Clusters, AGraphUpdateIsRightWhicheverKernelItPicks) {
  constexpr std::int64_t side = clustered_side;
  if (most_shared_bytes(backend_for(Device::cuda()).architecture()) == usual_shared_bytes)
    GTEST_SKIP() << "this GPU is given no clusters";
  const PreparedOp op = clustered_column_sums();
  ASSERT_GT(cluster_of(op), 1);
  std::minstd_rand random(1);
  std::vector<float> values(side * side);
  for (float& value : values) value = static_cast<float>(random() % 16);
  const std::vector<float> blank(values.size(), 0.5F);
  const Flat in(Device::cuda(), values, DType::f32);
  const Flat out(Device::cuda(), blank, DType::f32);
  const auto workspace =
      DeviceTensor::empty(Device::cuda(), {std::int64_t(op.workspace_size()) + 1}, DType::u8);

  std::vector<StridedShape> views = {{side, side}, {{4, 313}, {1, 4}}, {0, 5}};
  for (int k = 0; k < 24; ++k) {
    const std::int64_t rows = 1 + random() % (k % 4 < 2 ? side : 9);
    const std::int64_t columns = 1 + random() % side;
    views.push_back(k % 3 == 0   ? StridedShape({rows, columns}, {side, 1})
                    : k % 3 == 1 ? StridedShape({rows, columns}, {1, rows})
                                 : StridedShape{rows, columns});
  }
  const std::vector<void*> pointers = {out.data(), in.data()};
  const auto arguments = [&](const StridedShape& view) {
    return RunArguments{pointers, {}, view.extents(), workspace.data(), view.strides()};
  };
  // A node is made with each sort of kernel, and with none.
  for (int first = 0; first < 3; ++first) {
    CudaGraph graph;
    const GraphOp node(op, arguments(views[first]), graph.graph());
    graph.replay();
    for (const StridedShape& view : views) {
      out.write(blank);
      node.update(graph.executable(), arguments(view));
      graph.replay();
      std::vector<float> expected = blank;
      for (std::int64_t column = 0; column < view.extent(1); ++column) {
        const auto at = [&](std::int64_t row) {
          return values[row * view.stride(0) + column * view.stride(1)];
        };
        float sum = 0;
        for (std::int64_t row = 0; row < view.extent(0); ++row) sum += at(row);
        for (std::int64_t row = 0; row < view.extent(0); ++row) expected[row * side + column] = at(row) - sum;
      }
      EXPECT_TRUE(out.read() == expected) << to_string(views[first]) << " to " << to_string(view);
    }
  }
}

TEST_F(Clusters, TheDriverTellsTheLargest) {
  const Architecture architecture = backend_for(Device::cuda()).architecture();
  if (most_shared_bytes(architecture) == usual_shared_bytes) GTEST_SKIP() << "this GPU is given no clusters";
  const ContextGuard context(Device::cuda());
  EXPECT_EQ(largest_cluster(most_shared_bytes(architecture)), architecture.cluster_blocks);
}

TEST(FakeClusters, EachSizeHasANodeOfItsOwn) {
  with_fake_driver([](FakeDriver& driver) {
    const PreparedOp op = clustered_column_sums();
    ASSERT_GT(cluster_of(op), 1);
    const Flat in(Device::cuda(), Ints(clustered_side * clustered_side));
    const Flat out(Device::cuda(), Ints(clustered_side * clustered_side));
    const auto workspace =
        DeviceTensor::empty(Device::cuda(), {std::int64_t(op.workspace_size()) + 1}, DType::u8);
    const GraphOp node(op, {{out.data(), in.data()}, {}, {0, 0}, workspace.data(), {1, 1}},
                       reinterpret_cast<CUgraph>(&driver));
    // An idle node has one cluster of blocks.
    std::vector<unsigned> sizes;
    for (const CUgraphNode_st& each : driver.nodes) sizes.push_back(each.blocks);
    const auto size_enabled_for = [&](const StridedShape& view) {
      node.update(reinterpret_cast<CUgraphExec>(&driver),
                  {{out.data(), in.data()}, {}, view.extents(), workspace.data(), view.strides()});
      return sizes.at(std::ranges::find_if(driver.nodes, &CUgraphNode_st::is_enabled) - driver.nodes.begin());
    };
    EXPECT_EQ(size_enabled_for({clustered_side, clustered_side}), cluster_of(op));
    EXPECT_EQ(size_enabled_for({{4, 313}, {1, 4}}), 1);
  });
}

TEST(FakeClusters, StayWithinWhatASliceAllows) {
  with_fake_driver([](FakeDriver& driver) {
    driver.multiprocessors = 16;
    driver.largest_cluster = 2;
    const ScalarKernel softmax("float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);",
                               {.reduce_axes = {1}});
    const Layout rows{DType::bf16, {1024, 131072}};
    ASSERT_THAT(softmax.inspect({rows, rows}, "sm_90").reason, testing::ContainsRegex("cluster of [48]"));
    EXPECT_LE(cluster_of(softmax.prepare(Device::cuda(), {rows, rows})), 2);
  });
}

}  // namespace
}  // namespace scalarjit::test
