#include "scalarjit/graph.hpp"

#include <numeric>

#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/fake_driver.hpp"
#include "support/plain_kernel.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using GraphOps = test::OnGpu;
using GraphBuffer = test::BackendArray<int>;

// Large enough for the planner to vectorise, so that an odd pointer takes the fallback.
constexpr int graph_rows = 1024;
constexpr int graph_columns = 512;
constexpr int graph_count = graph_rows * graph_columns;

/// With one element to spare, for odd pointers and shifted views.
std::vector<int> counting_from(int first) {
  std::vector<int> values(graph_count + 1);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// x0 and x1 are row-major, with a dynamic number of rows.
PreparedOp prepare_on_rows(const ScalarKernel& kernel, std::vector<Overlap> overlap = {}) {
  const Layout rows{DType::i32, {graph_rows, graph_columns}};
  return kernel.prepare(Device::cuda(), {rows, rows},
                        {.dynamic = {{0, graph_rows}}, .overlap = std::move(overlap)});
}

ScalarKernel scaling_kernel() { return ScalarKernel("*x0 = s0 * *x1", {.scalars = {DType::i32}}); }

/// What `out` holds after `rows` rows of `factor * in` are written to it, each side from its offset.
std::vector<int> after_scaling(std::vector<int> out, int out_offset, const std::vector<int>& in,
                               int in_offset, int factor, int rows) {
  for (int k = 0; k < rows * graph_columns; ++k) out[out_offset + k] = factor * in[in_offset + k];
  return out;
}

TEST_F(GraphOps, TakeNewPointersScalarsAndExtents) {
  const std::vector<int> input = counting_from(1);
  const std::vector<int> blank(input.size(), -1);
  const GraphBuffer in(Device::cuda(), input);
  const GraphBuffer first(Device::cuda(), blank);
  const GraphBuffer second(Device::cuda(), blank);
  test::CudaGraph graph;
  const GraphOp scale(prepare_on_rows(scaling_kernel()), {{first.data(), in.data()}, {2}, {3}},
                      graph.graph());
  graph.replay();
  EXPECT_TRUE(first.read() == after_scaling(blank, 0, input, 0, 2, 3));

  const Counters before = counters();
  for (const auto& [offset, rows] : {std::pair(0, graph_rows), {1, 77}, {0, 0}, {0, 1}}) {
    second.write(blank);
    scale.update(graph.executable(), {{second.data() + offset, in.data()}, {rows + 5}, {rows}});
    EXPECT_ERROR(shape, "dynamic axis 0",
                 scale.update(graph.executable(), {{first.data(), in.data()}, {9}, {-1}}));
    graph.replay();
    EXPECT_TRUE(second.read() == after_scaling(blank, offset, input, 0, rows + 5, rows)) << rows;
  }
  EXPECT_TRUE(first.read() == after_scaling(blank, 0, input, 0, 2, 3));
  EXPECT_EQ(counters().compiles, before.compiles);
}

TEST_F(GraphOps, SplitAReductionAmongLaunches) {
  const Layout rows{DType::i32, {graph_rows, graph_columns}};
  const ScalarKernel kernel("*x0 = reduce_sum(*x1 == reduce_max(*x1)) + reduce_argmax(*x1)",
                            {.reduce_axes = {all_axes}, .batch_invariant = true});
  const PreparedOp op =
      kernel.prepare(Device::cuda(), {{DType::i32, StridedShape()}, rows}, {.dynamic = {{0, graph_rows}}});
  ASSERT_GT(op.workspace_size(), 0);
  const GraphBuffer in(Device::cuda(), counting_from(1));
  const GraphBuffer out(Device::cuda(), {0, 0});
  const GraphBuffer workspace(Device::cuda(), std::vector<int>(op.workspace_size() / sizeof(int), -1));
  test::CudaGraph graph;
  const GraphOp count(op, {{out.data(), in.data()}, {}, {graph_rows}, workspace.data()}, graph.graph());
  test::CudaGraph captured;
  captured.capture([&](Stream stream) {
    kernel({{out.data() + 1, DType::i32, StridedShape(), Device::cuda()},
            {in.data(), DType::i32, rows.shape, Device::cuda()}},
           {}, stream);
  });
  for (const int used : {graph_rows, 3, 700}) {
    out.write({0, 0});
    count.update(graph.executable(), {{out.data(), in.data()}, {}, {used}, workspace.data()});
    graph.replay();
    captured.replay();
    EXPECT_EQ(out.read(), std::vector({used * graph_columns, graph_count}));
  }
}

TEST_F(GraphOps, ScanAfreshOnEachReplay) {
  const Layout rows{DType::i32, {graph_rows, graph_columns}};
  const ScalarKernel kernel("*x0 = scan_sum(*x1)", {.reduce_axes = {all_axes}});
  const PreparedOp op = prepare_on_rows(kernel);
  ASSERT_GT(op.workspace_size(), 0);
  const GraphBuffer in(Device::cuda(), std::vector(graph_count, 0));
  const GraphBuffer out(Device::cuda(), std::vector(graph_count, 0));
  const GraphBuffer captured_out(Device::cuda(), std::vector(graph_count, 0));
  const GraphBuffer workspace(Device::cuda(), std::vector<int>(op.workspace_size() / sizeof(int), -1));
  test::CudaGraph graph;
  const GraphOp sums(op, {{out.data(), in.data()}, {}, {graph_rows}, workspace.data()}, graph.graph());
  test::CudaGraph captured;
  captured.capture([&](Stream stream) {
    kernel({captured_out.view(rows.shape), in.view(rows.shape)}, {}, stream);
  });
  for (const int used : {graph_rows, 3, 700}) {
    std::vector values(graph_count, used);
    in.write(values);
    out.write(std::vector(graph_count, 0));
    sums.update(graph.executable(), {{out.data(), in.data()}, {}, {used}, workspace.data()});
    graph.replay();
    captured.replay();
    std::partial_sum(values.begin(), values.end(), values.begin());
    EXPECT_TRUE(captured_out.read() == values) << used;
    std::fill(values.begin() + std::ptrdiff_t{used} * graph_columns, values.end(), 0);
    EXPECT_TRUE(out.read() == values) << used;
  }
}

TEST_F(GraphOps, MayHaveLargeTiles) {
  if (most_shared_bytes(backend_for(Device::cuda()).architecture()) == usual_shared_bytes)
    GTEST_SKIP() << "this GPU is given no large tiles";
  const StridedShape to{graph_rows, graph_columns};
  const StridedShape from({graph_rows, graph_columns}, {1, graph_rows});
  const PreparedOp op = ScalarKernel("*x0 = *x1", {.tuning = {.tile = {256, 128}}})
                            .prepare(Device::cuda(), {{DType::i32, to}, {DType::i32, from}});
  const std::vector<int> input = counting_from(1);
  const std::vector<int> blank(input.size(), -1);
  const GraphBuffer in(Device::cuda(), input);
  const GraphBuffer out(Device::cuda(), blank);
  test::CudaGraph graph;
  const GraphOp turn(op, {{out.data(), in.data()}}, graph.graph());
  graph.replay();
  EXPECT_TRUE(out.read() == test::after_copy(blank, to, input, from));

  // An odd pointer takes the fallback, which has no shared memory, and then the tile comes back.
  for (const int offset : {1, 0}) {
    out.write(blank);
    turn.update(graph.executable(), {{out.data() + offset, in.data()}});
    graph.replay();
    EXPECT_TRUE(out.read() == test::after_copy(blank, {to.extents(), to.strides(), offset}, input, from));
  }
}

TEST_F(GraphOps, StartEmptyAndRunInOrderAroundADenseCopy) {
  const std::vector<int> input = counting_from(1);
  const std::vector<int> blank(input.size(), -1);
  const GraphBuffer in(Device::cuda(), input);
  const GraphBuffer middle(Device::cuda(), blank);
  const GraphBuffer out(Device::cuda(), blank);
  test::CudaGraph graph;
  const GraphOp copy(prepare_on_rows(ScalarKernel("*x0 = *x1")), {{nullptr, nullptr}, {}, {0}},
                     graph.graph());
  const GraphOp scale(prepare_on_rows(scaling_kernel()), {{nullptr, nullptr}, {1}, {0}}, graph.graph(),
                      {copy.node()});
  graph.replay();

  for (const auto& [offset, rows] : {std::pair(0, 5), {1, graph_rows}}) {
    copy.update(graph.executable(), {{middle.data(), in.data() + offset}, {}, {rows}});
    scale.update(graph.executable(), {{out.data(), middle.data()}, {3}, {rows}});
    graph.replay();
    EXPECT_TRUE(middle.read() == after_scaling(blank, 0, input, offset, 1, rows));
    EXPECT_TRUE(out.read() == after_scaling(blank, 0, input, offset, 3, rows));
  }
}

TEST_F(GraphOps, StageOverlapThatComesAndGoes) {
  const std::vector<int> input = counting_from(1);
  const GraphBuffer in(Device::cuda(), input);
  const GraphBuffer out(Device::cuda(), input);
  const GraphBuffer workspace(Device::cuda(), input);
  const PreparedOp op = prepare_on_rows(scaling_kernel(), {{0, 1}});
  ASSERT_LE(op.workspace_size(), input.size() * sizeof(int));
  test::CudaGraph graph;
  const GraphOp scale(op, {{out.data(), in.data()}, {2}, {graph_rows}}, graph.graph());
  graph.replay();
  EXPECT_TRUE(out.read() == after_scaling(input, 0, input, 0, 2, graph_rows));

  for (const GraphBuffer* source : {&out, &in}) {
    out.write(input);
    scale.update(graph.executable(), {{out.data() + 1, source->data()}, {3}, {900}, workspace.data()});
    graph.replay();
    EXPECT_TRUE(out.read() == after_scaling(input, 1, input, 0, 3, 900));
  }
}

/// The fake driver never looks inside a graph.
template <class Handle>
Handle fake_graph_handle() {
  static int anything = 0;
  return reinterpret_cast<Handle>(&anything);
}

TEST(FakeGraphOps, GiveEachNodeWhatARunWouldLaunch) {
  test::with_fake_driver([](test::FakeDriver& driver) {
    const GraphBuffer in(Device::cuda(), counting_from(0));
    const GraphBuffer out(Device::cuda(), counting_from(0));
    const GraphBuffer workspace(Device::cuda(), counting_from(0));
    const PreparedOp op = prepare_on_rows(scaling_kernel(), {{0, 1}});
    CUgraphNode_st earlier;
    const GraphOp scale(op, {{nullptr, nullptr}, {1}, {0}}, fake_graph_handle<CUgraph>(), {&earlier});
    ASSERT_EQ(driver.nodes.size(), 2U);
    CUgraphNode_st& stage = driver.nodes[0];
    const CUgraphNode_st& last = *scale.node();
    EXPECT_EQ(stage.after, std::vector{&earlier});
    EXPECT_EQ(last.after, std::vector{&stage});
    EXPECT_EQ(*static_cast<const std::string*>(last.kernel), ".ver");

    const Counters before = counters();
    const auto update = [&](const RunArguments& arguments) {
      scale.update(fake_graph_handle<CUgraphExec>(), arguments);
      driver.work.clear();
      op.run(arguments);
      EXPECT_EQ(stage.is_enabled + last.is_enabled, std::ssize(driver.work));
      if (driver.work.empty()) return last.kernel;
      const CUgraphNode_st& run = driver.work.back();
      EXPECT_EQ(std::tie(last.kernel, last.blocks, last.destination, last.source),
                std::tie(run.kernel, run.blocks, run.destination, run.source));
      return last.kernel;
    };
    CUctx_st another{0};
    test::FakeDriver::context_stack = {&another};
    const void* aligned = update({{out.data(), in.data()}, {2}, {graph_rows}});
    EXPECT_NE(update({{out.data() + 1, in.data()}, {2}, {7}}), aligned);
    update({{out.data() + 1, out.data()}, {2}, {7}, workspace.data()});
    EXPECT_TRUE(stage.is_enabled);
    EXPECT_EQ(stage.destination, workspace.data());
    EXPECT_EQ(stage.source, out.data());
    update({{out.data(), in.data()}, {2}, {0}});
    EXPECT_FALSE(last.is_enabled);

    // The scalar is refused only after the stage has been listed.
    EXPECT_ERROR(type, "s0", update({{out.data() + 1, out.data()}, {0.5}, {7}, workspace.data()}));
    EXPECT_FALSE(stage.is_enabled);
    EXPECT_EQ(counters().compiles, before.compiles);
  });
}

TEST(FakeGraphOps, RunADenseCopyAsAKernelAtAnyAlignment) {
  test::with_fake_driver([](test::FakeDriver& /*driver*/) {
    const GraphBuffer in(Device::cuda(), counting_from(0));
    const GraphBuffer out(Device::cuda(), counting_from(0));
    const GraphOp copy(prepare_on_rows(ScalarKernel("*x0 = *x1")),
                       {{out.data(), in.data()}, {}, {graph_rows}}, fake_graph_handle<CUgraph>());
    const CUgraphNode_st aligned = *copy.node();
    EXPECT_EQ(aligned.source, in.data());
    copy.update(fake_graph_handle<CUgraphExec>(), {{out.data(), in.data() + 1}, {}, {graph_rows}});
    EXPECT_NE(copy.node()->kernel, aligned.kernel);
    EXPECT_EQ(copy.node()->destination, out.data());
    EXPECT_EQ(copy.node()->source, in.data() + 1);
  });
}

TEST(FakeGraphOps, LeaveTheGraphAsItWasOnFailure) {
  test::with_fake_driver([](test::FakeDriver& driver) {
    const auto add = [](const PreparedOp& op, CUgraph graph) {
      GraphOp(op, {{nullptr, nullptr}, {}, {0}}, graph);
    };
    const ScalarKernel copy("*x0 = *x1");
    const PreparedOp op = prepare_on_rows(copy, {{0, 1}});
    const Layout line{DType::i32, {4}};
    EXPECT_ERROR(invalid_argument, "null", add(op, nullptr));
    EXPECT_ERROR(invalid_argument, "host",
                 add(copy.prepare(Device::host(), {line, line}), fake_graph_handle<CUgraph>()));

    driver.should_fail = [&](const std::string& call) {
      return call == "cuGraphAddKernelNode" && driver.nodes.size() == 1;
    };
    EXPECT_ERROR(driver, "cuGraphAddKernelNode", add(op, fake_graph_handle<CUgraph>()));
    EXPECT_EQ(driver.destroyed_nodes, 1);
  });
}

}  // namespace
}  // namespace scalarjit
