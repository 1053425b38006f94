#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::Flat;
using test::Ints;

using StatedShape = test::OnEachDevice;
INSTANTIATE_ON_CPU_AND_GPU(StatedShape);

ScalarKernel on_raw_pair(std::string_view text) {
  return ScalarKernel(text, {.kinds = {OperandKind::raw_out, OperandKind::raw}});
}

TEST_P(StatedShape, ServesCallsThatHaveOnlyRawOperands) {
  const ScalarKernel add = on_raw_pair("x0[i] += x1[i]");
  const Flat out(device(), Ints(6, 0));
  const Flat in(device(), test::counting(6, 1));
  const std::vector<TensorView> views = {out, in};
  const std::vector<Layout> layouts = {views[0].layout(), views[1].layout()};
  EXPECT_ERROR(shape, "with_shape", add(views));
  EXPECT_ERROR(shape, "with_shape", add.prepare(device(), layouts));

  add.with_shape({5})(views);
  add.with_shape({2})(views);
  add.with_shape({})(views);
  add.with_shape({0})(views);
  EXPECT_ERROR(shape, "with_shape", add(views));
  EXPECT_EQ(out.read(), (Ints{3, 4, 3, 4, 5, 0}));

  const ScalarKernel again = add.with_shape({2});
  const std::int64_t allocations = test::allocations_by_this_thread();
  again(views);
  EXPECT_EQ(test::allocations_by_this_thread(), allocations) << "it has the plan that the first one made";

  again.prepare(device(), layouts, {.dynamic = {{0, 6}}, .alignment = 4})
      .run({{out.data(), in.data()}, {}, {6}});
  EXPECT_EQ(out.read(), (Ints{5, 8, 6, 8, 10, 6}));
  EXPECT_EQ(again.inspect(layouts, "sm_90").extents, std::vector<std::int64_t>{2});
}

TEST_P(StatedShape, IsWhatInputsBroadcastTo) {
  const ScalarKernel scatter("x0[i] = *x1", {.kinds = {OperandKind::raw_out}});
  const Flat out(device(), Ints(7, 0));
  const Flat row(device(), Ints{1, 2, 3});
  scatter.with_shape({2, 3})({out, row});
  EXPECT_EQ(out.read(), (Ints{1, 2, 3, 1, 2, 3, 0}));
  EXPECT_ERROR(shape, "does not broadcast to the call's shape (3, 2)",
               scatter.with_shape({3, 2})({out, row}));
  EXPECT_ERROR(shape, "x0 has shape (7) and the stated shape is (1, 7)",
               ScalarKernel("*x0 = 1").with_shape({1, 7})({out}));
  EXPECT_ERROR(shape, "-1", scatter.with_shape({-1}));
}

TEST_P(StatedShape, IsNotNeededByTextThatUsesNoIndex) {
  const Flat out(device(), Ints(2, 10));
  const Flat in(device(), Ints{1, 2});
  on_raw_pair("for (int i = 0; i < 2; ++i) x0[i] += x1[i];")({out, in});
  EXPECT_EQ(out.read(), (Ints{11, 12}));
}

}  // namespace
}  // namespace scalarjit
