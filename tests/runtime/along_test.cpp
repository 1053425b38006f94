#include <gmock/gmock.h>

#include <cmath>

#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using Along = OnEachDevice;

TEST_P(Along, TakesThePlaceOfReduceAxes) {
  const Flat values(device(), counting(6));
  const Flat sums(device(), Ints(3));
  const KernelOptions options{.preamble = "constexpr int rows = 0; int add(int a, int b) { return a + b; }",
                              .reduce_axes = {1}};
  for (const char* text : {"*x0 = reduce_sum(*x1, along(rows))", "*x0 = reduce(*x1, 0, add, along(-2))"}) {
    sums.write(Ints(3));
    ScalarKernel(text, options)({sums, values.as({2, 3})});
    EXPECT_THAT(sums.read(), ElementsAre(3, 5, 7)) << text;
  }
}

TEST_P(Along, MayCrossAndRunInPlace) {
  const Flat values(device(), counting(6));
  const Flat weights(device(), Ints{1, 10, 100});
  const ScalarKernel kernel(
      "*x0 = *x3 * reduce_max(*x2, along(1)); *x1 = reduce_min(*x2 - reduce_sum(*x2, along(1)), along(0))");
  kernel({values.as({2, 3}), weights, values.as({2, 3}), weights});
  EXPECT_THAT(values.read(), ElementsAre(2, 20, 200, 5, 50, 500));
  EXPECT_THAT(weights.read(), ElementsAre(-9, -8, -7));
}

TEST_P(Along, GivesEmptyGroupsTheirValues) {
  const Flat values(device(), counting(6));
  const Flat rows(device(), Ints(2, -1));
  const Flat columns(device(), Ints(3, -1));
  const ScalarKernel kernel(
      "*x0 = reduce_sum(*x2, along(1)) + extent(1); *x1 = reduce_sum(*x2, along(0)) + extent(0)");
  const PreparedOp op = kernel.prepare(device(), {{DType::i32, {2}}, {DType::i32, {3}}, {DType::i32, {2, 3}}},
                                       {.dynamic = {{0, 2}}, .alignment = 4});
  const Flat workspace(device(), Ints(op.workspace_size() + 1));
  op.run({{nullptr, columns.data(), nullptr}, {}, 0, workspace.data()});
  EXPECT_THAT(columns.read(), Each(0));
  op.run({{rows.data(), columns.data(), values.data()}, {}, 1, workspace.data()});
  EXPECT_THAT(rows.read(), ElementsAre(6, -1));
  EXPECT_THAT(columns.read(), ElementsAre(1, 2, 3));
  kernel({rows, columns.as({0}), values.as({2, 0})});
  EXPECT_THAT(rows.read(), Each(0));
}

TEST_P(Along, SumsAcrossAnyNumberOfRows) {
  const ScalarKernel kernel(
      "auto d = *x2 - reduce_min(*x2, along(1)); *x0 = d; *x1 = reduce_sum(d, along(0)) + s0",
      {.scalars = {DType::i32}});
  const Layout rows{DType::i32, {3, 2048}};
  const PreparedOp op = kernel.prepare(device(), {rows, {DType::i32, {2048}}, rows},
                                       {.dynamic = {{0, 50'000}}, .alignment = 16});
  const Flat values(device(), counting(3 * 2048));
  const Flat sums(device(), Ints(2048));
  const Flat workspace(device(), Ints(op.workspace_size() / 4, -1));
  op.run({{values.data(), sums.data(), values.data()}, {5}, 3, workspace.data()});
  EXPECT_EQ(sums.read()[100], 305);
  op.run({{nullptr, sums.data(), nullptr}, {7}, 0, workspace.data()});
  EXPECT_THAT(sums.read(), Each(7));
}

TEST_P(Along, SumsAcrossRowsTooLongForRegisters) {
  constexpr int length = 20'001;
  const ScalarKernel kernel("*x0 = *x2 - reduce_min(*x2, along(1)); *x1 = reduce_sum(*x2, along(0))");
  const Flat values(device(), counting(8 * length));
  const Flat sums(device(), Ints(length));
  kernel({values.as({8, length}), sums.as({length}), values.as({8, length})});
  EXPECT_EQ(values.read().back(), length - 1);
  EXPECT_EQ(sums.read().back(), 28 * length + 8 * (length - 1));
}

TEST_P(Along, RunsAShortInnerReductionAsALoop) {
  constexpr int points = 1 << 16;
  const ScalarKernel nearest(
      "auto t = *x1 - *x2; *x0 = reduce_argmin(reduce_sum(t * t, along(2)), along(1))");
  std::vector<float> coordinates(points * 2);
  for (std::size_t k = 0; k < coordinates.size(); ++k) coordinates[k] = static_cast<float>(k / 2 % 8);
  coordinates[2] = NAN;
  const Flat x(device(), coordinates, DType::f32);
  const Flat centres(device(), std::vector<float>{7, 7, 6, 6, 5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0},
                     DType::f32);
  const Flat labels(device(), Ints(points));
  const std::vector<TensorView> views = {labels, x.as({points, 1, 2}), centres.as({8, 2})};
  nearest(views);
  Ints expected(points);
  for (int k = 0; k < points; ++k) expected[k] = k == 1 ? 0 : 7 - k % 8;
  EXPECT_TRUE(labels.read() == expected);
  EXPECT_THAT(nearest.inspect({views[0].layout(), views[1].layout(), views[2].layout()}, "sm_90").notes,
              ElementsAre(HasSubstr("kernel 1 of 1")));
}

TEST_P(Along, RefusesWhatItCannotRunAndWritesNothing) {
  const Flat values(device(), counting(6));
  const Flat out(device(), Ints(6, -1));
  const auto call = [&](const char* text, const StridedShape& shape) {
    ScalarKernel{text}({out.as(shape), values.as({2, 3})});
  };
  EXPECT_ERROR(compile, "integer constants, as in along(0, -1)",
               call("*x0 = reduce_sum(*x1, along(i0))", {3}));
  EXPECT_ERROR(compile, "integer constants", call("*x0 = reduce_sum(*x1, along())", {3}));
  EXPECT_ERROR(compile, "axis 1 twice", call("*x0 = reduce_sum(*x1, along(1, 1))", {2}));
  EXPECT_ERROR(shape, "1 and -1 are the same axis", call("*x0 = reduce_sum(*x1, along(1, -1))", {2}));
  EXPECT_ERROR(shape, "axis 2, but the call has the axes -2 to 1",
               call("*x0 = reduce_sum(*x1, along(2))", {2}));
  EXPECT_ERROR(invalid_argument, "reduce_max(v, along(-1))",
               call("*x0 = reduce_max(reduce_sum(*x1, along(1)))", {}));
  EXPECT_ERROR(compile, "reduced already",
               call("*x0 = reduce_max(reduce_sum(*x1, along(1)), along(-1))", {2}));
  EXPECT_ERROR(shape, "reduce it with along(0)",
               call("*x0 = reduce_sum(*x1, along(0)) + reduce_sum(*x1, along(1))", {1, 3}));
  EXPECT_ERROR(compile, "make two calls",
               call("int a[] = {*x1}; *x0 = reduce_sum(a[0], along(0)) + reduce_sum(*x1, along(1))", {2, 3}));
  EXPECT_ERROR(
      shape, "no value for an empty group",
      ScalarKernel("*x0 = reduce_sum(reduce_max(*x1, along(1)), along(0))")({out.as({}), values.as({2, 0})}));
  EXPECT_ERROR(
      type, "s0",
      ScalarKernel("*x0 = reduce_sum(*x2, along(0)); *x1 = reduce_max(*x2, along(1)) + s0",
                   {.scalars = {DType::u8}})({out.as({3}), out.as({{2}, {1}, 3}), values.as({2, 3})}, {300}));
  EXPECT_THAT(out.read(), Each(-1));
}

INSTANTIATE_ON_CPU_AND_GPU(Along);

}  // namespace
}  // namespace scalarjit::test
