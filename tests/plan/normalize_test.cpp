#include <gtest/gtest.h>

#include <algorithm>

#include "conformance/trial.hpp"
#include "plan/broadcast.hpp"
#include "plan/common/problem.hpp"
#include "plan/normalize.hpp"

namespace scalarjit {
namespace {

using AddressTuples = std::vector<std::vector<std::int64_t>>;

/// The sorted tuples origin[k] + dot(point, strides[k]) over every point of a box.
AddressTuples address_tuples(const Sizes& extents, const Sizes& origins, const std::vector<Sizes>& strides) {
  AddressTuples tuples = {origins};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::size_t before = tuples.size();
    for (std::size_t n = 0; n < before * (extents[axis] - 1); ++n) {
      Sizes next = tuples[n];
      for (std::size_t k = 0; k < next.size(); ++k) next[k] += strides[k][axis];
      tuples.push_back(next);
    }
  }
  std::ranges::sort(tuples);
  return tuples;
}

Problem normalized(const char* text, Span<Layout> layouts, const PrepareOptions& options = {}) {
  return normalize(make_call(read_expression(text), layouts, options));
}

TEST(Normalize, KeepsEveryAddressTuple) {
  for (int seed = 0, checked = 0; checked < 200; ++seed) {
    test::Dice dice(seed);
    const test::Trial trial = test::random_trial(dice, dice);
    if (StridedShape::row_major(trial.extents).count() > 1000) continue;
    ++checked;
    const Call call = make_call(read_expression(trial.text, trial.options), trial.layouts);
    const Problem problem = normalize(call);
    Sizes given_origins;
    Sizes merged_origins;
    std::vector<Sizes> given_strides;
    std::vector<Sizes> merged_strides;
    for (const Problem::Operand& operand : problem.operands) {
      if (operand.is<IndexedOperand>()) continue;  // The text decides its addresses.
      const StridedShape& shape = call.operands[operand.slot].shape;
      given_origins.push_back(shape.offset() * operand.size);
      Sizes& strides = given_strides.emplace_back();
      for (const std::int64_t stride : shape.strides()) strides.push_back(stride * operand.size);
      merged_origins.push_back(operand.origin);
      merged_strides.push_back(operand.strides);
    }
    ASSERT_EQ(address_tuples(problem.extents, merged_origins, merged_strides),
              address_tuples(call.extents, given_origins, given_strides))
        << describe(trial);
  }
}

TEST(Normalize, MergesWhatEveryOperandAndIndexAllows) {
  const StridedShape dense{2, 3, 1, 5};
  const Layout plain{DType::f32, dense};
  const Layout turned{DType::f32, StridedShape{5, 2, 3, 1}.permute({1, 2, 3, 0}).flip(0).flip(1)};
  EXPECT_EQ(normalized("*x0 = *x1", {turned, turned}).extents, Sizes{30});
  EXPECT_EQ(normalized("*x0 = *x1", {plain, turned}).extents, (Sizes{5, 6}));
  EXPECT_EQ(normalized("*x0 = *x1 + i", {plain, plain}).extents, Sizes{30});
  EXPECT_EQ(normalized("*x0 = *x1 + i0", {plain, plain}).extents, (Sizes{15, 2}));
  EXPECT_EQ(normalized("*x0 = *x1", {plain, plain}, {.dynamic = {{1, 3}}}).extents, (Sizes{15, 2}));
}

}  // namespace
}  // namespace scalarjit
