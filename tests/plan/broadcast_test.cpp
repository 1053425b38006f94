#include "plan/broadcast.hpp"

#include <vector>

#include "support/expect_error.hpp"

namespace scalarjit {
namespace {

Call call_on_shapes(std::string_view text, const std::vector<StridedShape>& shapes,
                    const PrepareOptions& options = {}, const std::vector<OperandKind>& kinds = {}) {
  std::vector<Layout> layouts;
  layouts.reserve(shapes.size());
  for (const StridedShape& shape : shapes) layouts.push_back({DType::f32, shape});
  return make_call(read_expression(text, {.kinds = kinds}), layouts, options);
}

TEST(Broadcast, InputsStretchToTheOutputs) {
  const Call call = call_on_shapes("*x2 = *x0 + *x1", {{4, 1}, {8}, {4, 8}});
  EXPECT_EQ(call.extents, (std::vector<std::int64_t>{4, 8}));
  EXPECT_EQ(call.operands[0].shape, StridedShape({4, 8}, {1, 0}));
  EXPECT_EQ(call.operands[1].shape, StridedShape({4, 8}, {0, 1}));
}

TEST(Broadcast, AScatterTakesTheShapeOfItsInputs) {
  const Call call = call_on_shapes("x0[(int)*x1] = *x2", {{100}, {3}, {5, 1}}, {}, {OperandKind::raw_out});
  EXPECT_EQ(call.extents, (std::vector<std::int64_t>{5, 3}));
  EXPECT_EQ(call.operands[0].shape, StridedShape{100});
}

TEST(Broadcast, RefusesWhatDoesNotFit) {
  EXPECT_ERROR(invalid_argument, "2 operand(s), x0 to x1, but the call gives 1",
               call_on_shapes("*x0 = *x1", {{4}}));
  EXPECT_ERROR(shape, "x1 has shape (3), which does not broadcast",
               call_on_shapes("*x0 = *x1", {{0, 2}, {3}}));
  EXPECT_ERROR(shape, "x1 has shape (2, 4)", call_on_shapes("*x0 = *x1", {{4}, {2, 4}}));
  EXPECT_ERROR(shape, "outputs never broadcast", call_on_shapes("*x0 = *x1 = 1", {{2, 4}, {4}}));
  EXPECT_ERROR(shape, "coordinate i2", call_on_shapes("*x0 = i2", {{2, 4}}));
  EXPECT_ERROR(invalid_argument, "power of two", call_on_shapes("*x0 = 1", {{4}}, {.alignment = 24}));
  EXPECT_ERROR(invalid_argument, "must name an output",
               call_on_shapes("*x0 = *x1", {{4}, {4}}, {.overlap = {{1, 0}}}));
}

TEST(Broadcast, ADynamicAxisStandsAtItsLargestExtent) {
  const PrepareOptions batch{.dynamic = {{-2, 64}}};
  for (const std::int64_t given : {0, 2, 64}) {
    const Call call = call_on_shapes("*x0 = *x1 + *x2", {{given, 8}, {given, 8}, {1, 8}}, batch);
    EXPECT_EQ(call.dynamic_axes, std::vector{0});
    EXPECT_EQ(call.operands[1].shape, StridedShape({64, 8}));
    EXPECT_EQ(call.operands[2].shape, StridedShape({64, 8}, {0, 1}));
  }
  EXPECT_EQ(call_on_shapes("*x0 = *x1", {{1, 8}, {8}}, batch).operands[0].shape, StridedShape({64, 8}));
  EXPECT_ERROR(shape, "ambiguous whether x1", call_on_shapes("*x0 = *x1", {{1, 8}, {1, 8}}, batch));
  EXPECT_ERROR(overlap, "must leave room", call_on_shapes("*x0 = 1", {{3, 2, 8}}, batch));
  EXPECT_ERROR(shape, "largest extent 64", call_on_shapes("*x0 = 1", {{65, 8}}, batch));
  EXPECT_ERROR(shape, "rank 1", call_on_shapes("*x0 = 1", {{8}}, batch));
  EXPECT_ERROR(invalid_argument, "twice", call_on_shapes("*x0 = 1", {{8}}, {.dynamic = {{0, 8}, {-1, 8}}}));
}

}  // namespace
}  // namespace scalarjit
