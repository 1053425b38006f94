#include <algorithm>
#include <random>

#include "scalarjit/graph.hpp"
#include "scalarjit/scalarjit.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::Flat;
using test::Ints;
using Numbers = std::vector<std::int64_t>;

using RunTimeStrides = test::OnEachDevice;
INSTANTIATE_ON_EACH_DEVICE(RunTimeStrides);
using RunTimeStridesInGraph = test::OnGpu;

constexpr auto dense = StrideRule::dense;
constexpr auto given = StrideRule::given;

/// Axis order[k] is the k-th slowest, with `pad` elements after each row.
StridedShape stored_as(const Numbers& extents, const std::vector<int>& order, std::int64_t pad = 0) {
  Numbers strides(extents.size());
  std::int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis, pad = 0) {
    strides[*axis] = stride;
    stride = stride * extents[*axis] + pad;
  }
  return {extents, strides};
}

/// Runs a prepared copy of 16-bit elements, and compares its whole output buffer.
void expect_copy(const PreparedOp& op, const StridedShape& to, const StridedShape& from,
                 const Numbers& extents, bool gives_strides) {
  std::vector<std::uint16_t> values(from.highest() + 1);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = k * 40503 >> 3;
  const std::vector<std::uint16_t> before(to.highest() + 20, 7);
  const Flat<std::uint16_t> in(op.device(), values, DType::u16);
  const Flat<std::uint16_t> out(op.device(), before, DType::u16);
  Numbers strides;
  for (const StridedShape* shape : {&to, &from}) {
    if (gives_strides) strides.insert(strides.end(), shape->strides().begin(), shape->strides().end());
  }
  const Counters old = counters();
  op.run({.pointers = {out.data() + to.offset(), in.data() + from.offset()},
          .extents = extents,
          .strides = strides});
  EXPECT_EQ(counters().compiles + counters().disk_hits, old.compiles + old.disk_hits);
  EXPECT_TRUE(out.read() == test::after_copy(before, to, values, from))
      << to_string(to) << " from " << to_string(from);
}

TEST_P(RunTimeStrides, FollowTheExtentsDenselyInThePreparedOrder) {
  const std::vector<int> row_major = {0, 1, 2};
  for (const std::vector<int>& order : {row_major, std::vector{0, 2, 1}, std::vector{1, 0, 2}}) {
    const std::vector<Layout> layouts = {{DType::u16, stored_as({2, 5, 72}, order)},
                                         {DType::u16, {2, 5, 72}}};
    const PrepareOptions options{.dynamic = {{0, 8}, {1, 2000}}, .strides = {{0, dense}, {1, dense}}};
    const Inspection seen = ScalarKernel("*x0 = *x1").inspect(layouts, "sm_90", options);
    EXPECT_GT(std::ranges::max(seen.cell), 1) << "it is not the plain kernel";
    const PreparedOp op = prepare_copy(device(), layouts[0], layouts[1], options);
    for (const Numbers& sizes : {Numbers{1, 1}, {3, 77}, {2, 256}, {1, 130}, {8, 1}, {2, 0}}) {
      const Numbers extents = {sizes[0], sizes[1], 72};
      expect_copy(op, stored_as(extents, order), stored_as(extents, row_major), sizes, false);
    }
  }
}

TEST_P(RunTimeStrides, MayBeAnyWhenGiven) {
  std::mt19937 random(3);
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
  for (const std::vector<int>& prepared : {std::vector{0, 1, 2}, std::vector{0, 2, 1}}) {
    const PreparedOp op =
        prepare_copy(device(), {DType::u16, {3, 9, 9}}, {DType::u16, stored_as({3, 9, 9}, prepared)},
                     {.dynamic = {{1, 2000}, {2, 2000}}, .strides = {{0, given}, {1, given}}});
    for (int trial = 0; trial < 24; ++trial) {
      const std::int64_t unit = trial % 3 == 0 ? 8 : 1;
      const Numbers extents = {3, unit * (1 + below(150 / unit)), unit * (1 + below(150 / unit))};
      std::vector<int> order = prepared;
      if (trial % 4 == 1) std::ranges::shuffle(order, random);
      StridedShape from = stored_as(extents, order, unit * below(3));
      if (trial % 5 == 2) from = from.flip(static_cast<int>(below(3)));
      if (trial % 7 == 3) from = from.slice(0, 0, 1).repeat(0, 3);
      StridedShape to = stored_as(extents, {0, 1, 2}, unit * below(3));
      if (trial % 6 == 4) to = to.flip(static_cast<int>(below(2)));
      expect_copy(op, to, from, {extents[1], extents[2]}, true);
    }
  }
}

TEST_P(RunTimeStrides, ServeAReductionWithBroadcastsAndAValueForEachGroup) {
  const ScalarKernel kernel("*x0 = *x2 - reduce_min(*x2) + *x3; *x1 = reduce_sum(*x2)", {.reduce_axes = {2}});
  const Layout full{DType::i32, {2, 3, 4}};
  const PreparedOp op = kernel.prepare(device(), {full, {DType::i32, {2, 3}}, full, {DType::i32, {3, 1}}},
                                       {.dynamic = {{1, 500}, {2, 500}},
                                        .alignment = 16,
                                        .strides = {{0, dense}, {1, given}, {2, dense}, {3, given}}});
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size())}, DType::u8);
  for (const Numbers& sizes : {Numbers{5, 64}, {7, 197}, {1, 1}}) {
    const std::int64_t rows = sizes[0];
    const std::int64_t length = sizes[1];
    const Flat in(device(), test::counting(2 * rows * length));
    const Flat bias(device(), test::counting(3 * rows));
    const Flat out(device(), Ints(2 * rows * length));
    const Flat sums(device(), Ints(2 * (rows + 1)));
    op.run({{out.data(), sums.data(), in.data(), bias.data()},
            {},
            sizes,
            workspace.data(),
            {rows + 1, 1, 3, 99}});
    Ints expected;
    Ints expected_sums(2 * (rows + 1));
    for (std::int32_t k = 0; k < 2 * rows * length; ++k) {
      expected.push_back(static_cast<std::int32_t>(k % length + k / length % rows * 3));
      expected_sums[k / length + k / length / rows] += k;
    }
    EXPECT_EQ(out.read(), expected);
    EXPECT_EQ(sums.read(), expected_sums);
  }
}

TEST_P(RunTimeStrides, LetAValueForEachGroupBeUpdatedInPlace) {
  constexpr std::int64_t length = 1000;
  const ScalarKernel kernel("*x0 = *x2 + *x3; *x1 = *x3 + reduce_sum(*x2)", {.reduce_axes = {1}});
  const Layout full{DType::i32, {2, length}};
  const Layout each{DType::i32, {2, 1}};
  const Flat in(device(), Ints(2 * length + 1, 1));
  const Flat out(device(), Ints(2 * length));
  const Flat totals(device(), Ints{5, 5});
  const auto run = [&](const Layout& old, StrideRule rule, const Numbers& strides) {
    kernel.prepare(device(), {full, each, full, old}, {.dynamic = {{0, 4}}, .strides = {{3, rule}}})
        .run({{out.data(), totals.data(), in.data() + 1, totals.data()}, {}, {2}, nullptr, strides});
  };
  run(each, dense, {});
  EXPECT_EQ(out.read(), Ints(2 * length, 6));
  run(each, given, {1, 1});
  EXPECT_EQ(out.read(), Ints(2 * length, 6 + length));
  EXPECT_ERROR(shape, "x3, which varies along the reduced axis 1", run(full, given, {1, 0}));
  EXPECT_EQ(totals.read(), Ints(2, 5 + 2 * length));
}

TEST_P(RunTimeStrides, MayMisalignAReductionsOperandsDifferently) {
  constexpr std::int64_t rows = 5;
  constexpr std::int64_t length = 37;
  const ScalarKernel kernel("*x0 = *x1 - reduce_min(*x1)", {.reduce_axes = {1}});
  const Layout full{DType::i32, {4096, 1024}};
  for (const StrideRule rule : {dense, given}) {
    const PreparedOp op = kernel.prepare(
        device(), {full, full},
        {.dynamic = {{0, 4096}, {1, 1024}}, .alignment = 16, .strides = {{0, dense}, {1, rule}}});
    const std::int64_t pitch = rule == dense ? length : length + 1;
    const Flat in(device(), test::counting(rows * pitch));
    const Flat out(device(), Ints(rows * length, -1));
    const Numbers strides = rule == dense ? Numbers{} : Numbers{pitch, 1};
    op.run({{out.data(), in.data()}, {}, {rows, length}, nullptr, strides});
    const Ints found = out.read();
    for (int k = 0; k < rows * length; ++k) ASSERT_EQ(found[k], k % length) << k;
  }
}

TEST_P(RunTimeStrides, AreCheckedBeforeAnythingIsWritten) {
  const Layout matrix{DType::i32, {2, 3}};
  const auto prepare = [&](const PrepareOptions& options, const StridedShape& from = {2, 3}) {
    return prepare_copy(device(), matrix, {DType::i32, from}, options);
  };
  EXPECT_ERROR(invalid_argument, "operand 2", prepare({.strides = {{2}}}));
  EXPECT_ERROR(invalid_argument, "twice", prepare({.strides = {{1}, {1, given}}}));
  EXPECT_ERROR(invalid_argument, "bound", prepare({.strides = {{1, given, -1}}}));
  EXPECT_ERROR(invalid_argument, "copy it aside", prepare({.overlap = {{0, 1}}, .strides = {{1}}}));
  EXPECT_ERROR(invalid_argument, "backwards",
               prepare({.dynamic = {{1, 3}}, .strides = {{1}}}, matrix.shape.flip(0)));
  EXPECT_ERROR(overlap, "declared to vary", prepare({.dynamic = {{1, 9}}}));

  const PreparedOp op = prepare({.dynamic = {{1, 9}}, .strides = {{0, given, 12}, {1, dense, 10}}});
  const Flat in(device(), test::counting(20));
  const Flat out(device(), Ints(12));
  const auto run = [&](std::int64_t columns, Span<std::int64_t> strides, void* source) {
    op.run({.pointers = {out.data(), source}, .extents = columns, .strides = strides});
  };
  EXPECT_ERROR(invalid_argument, "takes 2 stride(s)", run(3, {3}, in.data()));
  EXPECT_ERROR(shape, "reaches element 12, but its declared bound allows 0 to 11",
               run(3, {10, 1}, in.data()));
  EXPECT_ERROR(shape, "reaches element -3", run(3, {-3, 1}, in.data()));
  EXPECT_ERROR(shape, "x1, (2, 6)", run(6, {6, 1}, in.data()));
  EXPECT_ERROR(overlap, "overlaps itself", run(3, {2, 1}, in.data()));
  EXPECT_ERROR(overlap, "overlaps input x1", run(2, {9, 1}, out.data() + 7));
  EXPECT_ERROR(limit, "x0: ", run(3, {std::int64_t{1} << 62, 1}, in.data()));
  EXPECT_EQ(out.read(), Ints(12));

  run(2, {1, 5}, in.data());
  const std::int64_t allocations = test::allocations_by_this_thread();
  run(0, {0, 0}, nullptr);
  EXPECT_EQ(test::allocations_by_this_thread(), allocations);
  EXPECT_EQ(out.read(), (Ints{0, 2, 0, 0, 0, 1, 3, 0, 0, 0, 0, 0}));
}

TEST_F(RunTimeStridesInGraph, FollowEachUpdate) {
  const Layout matrix{DType::i32, {4, 4}};
  const PreparedOp op =
      prepare_copy(Device::cuda(), matrix, matrix,
                   {.dynamic = {{0, 1000}, {1, 1000}}, .strides = {{0, dense}, {1, given}}});
  const Ints values = test::counting(10000);
  const Flat in(Device::cuda(), values);
  const Flat out(Device::cuda(), Ints(10000));
  test::CudaGraph graph;
  const GraphOp node(op, {{out.data(), in.data()}, {}, {4, 4}, nullptr, {4, 1}}, graph.graph());
  for (const StridedShape& from : {StridedShape({30, 77}, {101, 1}), StridedShape({64, 50}, {1, 64})}) {
    out.write(Ints(10000));
    node.update(graph.executable(), {{out.data(), in.data()}, {}, from.extents(), nullptr, from.strides()});
    graph.replay();
    EXPECT_EQ(out.read(),
              test::after_copy(Ints(10000), StridedShape::row_major(from.extents()), values, from));
  }
}

}  // namespace
}  // namespace scalarjit
