// Groups that are empty, dynamic, very long or wrongly shaped.

#include <gmock/gmock.h>

#include "runtime/reductions.hpp"
#include "support/expect_error.hpp"

namespace scalarjit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using ReductionShapes = ReductionTest;

TEST_P(ReductionShapes, AnEmptyGroupGivesTheIdentity) {
  const ScalarKernel kernel = over_rows(
      "*x0 = reduce_sum(*x1) + 10 * reduce_prod(*x1) + 100 * isnan(reduce_mean(*x1)) + *x1 + 1000 * "
      "reduce(*x1, 4, max)");
  const auto out = floats({9, 9, 9});
  const TensorView nothing{nullptr, DType::f32, {3, 0}, device()};
  kernel({out, nothing});
  EXPECT_THAT(out.read(), Each(4110));
  EXPECT_ERROR(shape, "reduce_max has no value for an empty group",
               over_rows("*x0 = reduce_max(*x1)")({out, nothing}));
  over_rows("*x0 = reduce_max(*x1)")({out.as({0}), {nullptr, DType::f32, {0, 3}, device()}});
  EXPECT_THAT(out.read(), Each(4110));
}

TEST_P(ReductionShapes, AnEmptyGroupKeepsItsOtherInputs) {
  const ScalarKernel kernel = over_rows("float b = x3(i0); *x0 = reduce_sum(*x1) + *x2 + b");
  const auto bias = floats({10, 20});
  const auto table = floats({100, 200});
  const auto out = floats({9, 9});
  // NumPy gives an empty array strides of 0, as if it were broadcast.
  const TensorView nothing{nullptr, DType::f32, {{2, 0}, {0, 0}}, device()};
  kernel({out, nothing, bias.as({2, 1}), table});
  EXPECT_THAT(out.read(), ElementsAre(110, 220));
  EXPECT_ERROR(invalid_argument, "x2 is a null",
               kernel({out, nothing, {nullptr, DType::f32, {2, 1}, device()}, table}));
  kernel({out, nothing, out.as({2, 1}), table});
  EXPECT_THAT(out.read(), ElementsAre(210, 420));
  kernel({out, nothing, out.as(StridedShape({2, 1}, {-1, 1}, 1)), table});
  EXPECT_THAT(out.read(), ElementsAre(520, 410));

  const auto other = floats({9, 9});
  const std::vector<BatchItem> items = {{{out, nothing, bias.as({2, 1}), table}},
                                        {{other, nothing, table.as({}), bias}}};
  kernel.batch(items);
  EXPECT_THAT(out.read(), ElementsAre(110, 220));
  EXPECT_THAT(other.read(), ElementsAre(110, 120));
}

TEST_P(ReductionShapes, AGroupThatADynamicAxisEmptiesKeepsThemToo) {
  constexpr std::int64_t columns = 4096;
  const Layout line{DType::f32, {columns}};
  const PreparedOp op =
      ScalarKernel("*x0 = reduce_sum(*x1) + *x2 + x3(i1)",
                   {.reduce_axes = {0}, .out_of_range = OutOfRange::report})
          .prepare(device(), {line, {DType::f32, {8, columns}}, line, line}, {.dynamic = {{0, 8}}});
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size()) + 1}, DType::u8);
  const auto out = floats(Floats(columns, 5));
  const auto table = floats(counting<float>(columns));
  op.run({{out.data(), nullptr, out.data(), table.data()}, {}, {0}, workspace.data()});
  EXPECT_EQ(out.read(), counting<float>(columns, 5));
}

TEST_P(ReductionShapes, AnEmptyGroupDoesNoWorkForMembers) {
  const ScalarKernel kernel = over_rows(
      "*x1 = i % extent(1) + 7 / *x2; atomic_add(x4(i % extent(1)), 1); *x0 = 3 + reduce_sum(x3(i0, i % "
      "extent(1)) / *x2);");
  const Flat out(device(), Ints{9, 9});
  const Flat counts(device(), Ints{0});
  const TensorView nothing{nullptr, DType::i32, {2, 0}, device()};
  kernel({out, nothing, nothing, nothing, counts});
  check_indices(device());
  EXPECT_EQ(out.read(), (Ints{3, 3}));
  EXPECT_EQ(counts.read(), Ints{0});

  const ScalarKernel lookup("*x0 = reduce_sum(*x1) + x2(i0)",
                            {.reduce_axes = {1}, .out_of_range = OutOfRange::report});
  EXPECT_ERROR(index, "coordinate 1 is out of range",
               (lookup({out, nothing, counts}), check_indices(device())));
}

TEST_P(ReductionShapes, AnEmptyGroupMayDivideByItsExtent) {
  // The quotients have no particular value.
  const ScalarKernel kernel = over_rows(
      "*x0 = reduce_sum(*x3) / extent(1); *x1 = i0 % extent(1) + 7u / unsigned(extent(1)); *x2 = 3");
  const Flat out(device(), Ints(6));
  const auto part = [&](std::int64_t k) { return out.as(StridedShape({2}, {1}, 2 * k)); };
  const Layout nothing{DType::i32, {2, 0}};
  kernel({part(0), part(1), part(2), {nullptr, DType::i32, nothing.shape, device()}});
  EXPECT_EQ(out.read()[5], 3);
  out.write(Ints(6));
  kernel.prepare(device(), {part(0).layout(), part(1).layout(), part(2).layout(), nothing})
      .run({{out.data(), out.data(), out.data(), nullptr}});
  EXPECT_EQ(out.read()[5], 3);
}

TEST_P(ReductionShapes, AReducedAxisMayBeDynamic) {
  const auto in = floats(counting<float>(3 * 2000));
  const auto out = floats(Floats(3));
  const PreparedOp op = over_rows("*x0 = reduce_sum(*x1)")
                            .prepare(device(), {{DType::f32, {3}}, {DType::f32, {3, 2000}}},
                                     {.dynamic = {{1, 2000}}, .alignment = 16});
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size()) + 1}, DType::u8);
  for (const std::int64_t width : {2000, 0, 1, 37, 1999}) {
    op.run({{out.data(), in.data()}, {}, {width}, workspace.data()});
    const auto sum = [&](std::int64_t row) {
      return static_cast<float>(width * (4000 * row + width - 1) >> 1);
    };
    EXPECT_THAT(out.read(), ElementsAre(sum(0), sum(1), sum(2))) << width;
  }
}

TEST_P(ReductionShapes, ADynamicExtentOfOneMayMakeACallInPlace) {
  constexpr std::int64_t length = 100'003;
  const Flat<std::int8_t> bytes(device(), std::vector<std::int8_t>(length), DType::i8);
  const PreparedOp columns =
      ScalarKernel("*x0 = reduce_sum(*x1) + 1", {.reduce_axes = {0}})
          .prepare(device(), {{DType::i8, {1, length}}, {DType::i8, {2, length}}}, {.dynamic = {{0, 256}}});
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(columns.workspace_size()) + 1}, DType::u8);
  columns.run({{bytes.data(), bytes.data()}, {}, {1}, workspace.data()});
  EXPECT_THAT(bytes.read(), Each(1));

  // Blocks that shared a group could not tell when its old value may go.
  const Layout full{DType::i32, {2, 1 << 22}};
  const auto needs_workspace = [&](const PrepareOptions& options) {
    return over_rows("*x0 = *x2 + *x3; *x1 = *x3 + reduce_sum(*x2)")
               .prepare(device(), {full, {DType::i32, {2, 1}}, full, {DType::i32, {{2, 1}, {2, 1}}}}, options)
               .workspace_size() > 0;
  };
  EXPECT_TRUE(needs_workspace({}));
  EXPECT_FALSE(needs_workspace({.dynamic = {{0, 2}}}));
}

TEST_P(ReductionShapes, ASplitGroupMayBeFarSmallerThanItsLargest) {
  const Flat in(device(), Ints(100'000, 1));
  const auto out = longs(1);
  const PreparedOp op =
      over_rows("*x0 = reduce_sum(*x1)")
          .prepare(device(), {{DType::i64, {}}, {DType::i32, {8}}}, {.dynamic = {{0, 1 << 26}}});
  ASSERT_GT(op.workspace_size(), 0U);
  const auto workspace =
      DeviceTensor::empty(device(), {static_cast<std::int64_t>(op.workspace_size())}, DType::u8);
  for (const std::int64_t count : {100'000, 0, 1, 9, 4099}) {
    op.run({{out.data(), in.data()}, {}, {count}, workspace.data()});
    EXPECT_EQ(out.read()[0], count);
  }
}

TEST_P(ReductionShapes, PositionsPassTwoToThe31) {
  if (!device().is_gpu()) GTEST_SKIP() << "needs a GPU";
  constexpr std::int64_t count = (std::int64_t{1} << 31) + 9;
  const auto bytes = DeviceTensor::empty(device(), {count}, DType::u8);
  ScalarKernel("*x0 = i == s0", {.scalars = {DType::i64}})({bytes}, {count - 1});
  const auto position = longs(1);
  over_rows("*x0 = reduce_argmax(*x1)")({position, bytes});
  EXPECT_EQ(position.read()[0], 2147483656);
}

TEST_P(ReductionShapes, BadAxesAndShapesWriteNothing) {
  const Flat<> out(device(), {1, 2, 3});
  const Flat<> in(device(), counting(6));
  const ScalarKernel sum = over_rows("*x0 = reduce_sum(*x1)");
  EXPECT_ERROR(shape, "the axes -2 to 1", sum.over({2})({out, in.as({3, 2})}));
  EXPECT_ERROR(shape, "twice", sum.over({1, -1})({out, in.as({3, 2})}));
  EXPECT_ERROR(shape, "one value a group, as (2, 1) or (2)", sum({out, in.as({2, 3})}));
  EXPECT_THAT(out.read(), ElementsAre(1, 2, 3));
}

INSTANTIATE_ON_EACH_DEVICE(ReductionShapes);

}  // namespace
}  // namespace scalarjit::test
