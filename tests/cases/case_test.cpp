#include "cases/case.hpp"

#include <gtest/gtest.h>

#include <set>

#include "cases/case_file.hpp"
#include "cases/random_cases.hpp"

namespace scalarjit {
namespace {

std::vector<Case> everyday_suite() { return read_cases(SCALARJIT_SOURCE_DIR "/tools/cases/everyday.json"); }

std::int64_t traffic_of_input(const StridedShape& shape) {
  Case item;
  item.expression = "*x0 = *x1";
  item.shape.assign(shape.extents().begin(), shape.extents().end());
  item.operands = {{DType::u8, StridedShape::row_major(item.shape)}, {DType::f32, shape}};
  return least_traffic(item) - shape.count();
}

TEST(Traffic, CountsDistinctElementsAndShortGaps) {
  EXPECT_EQ(traffic_of_input(StridedShape({10, 4}, {0, -1})), 16);
  EXPECT_EQ(traffic_of_input(StridedShape({10}, {8})), 9 * 32 + 4);
  EXPECT_EQ(traffic_of_input(StridedShape({10}, {9})), 40);
  EXPECT_EQ(traffic_of_input(StridedShape({10, 3}, {1, 1})), 48);
  EXPECT_EQ(traffic_of_input({0, 3}), 0);
}

TEST(Traffic, AgreesWithTheEverydaySuite) {
  for (const Case& item : everyday_suite()) {
    EXPECT_NEAR(least_traffic(item), item.bytes, item.bytes * 0.01) << item.name;
  }
}

void expect_same_character(const StridedShape& large, const StridedShape& small) {
  EXPECT_GE(small.lowest(), 0);
  EXPECT_EQ(small.lowest() % 16, large.lowest() % 16);
  EXPECT_EQ(small.is_dense(), large.is_dense());
  for (int a = 0; a < large.rank(); ++a) {
    EXPECT_EQ(small.extent(a) % 2, large.extent(a) % 2);
    EXPECT_EQ(small.stride(a) < 0, large.stride(a) < 0);
    for (int b = 0; b < large.rank(); ++b) {
      EXPECT_EQ(std::abs(small.stride(a)) < std::abs(small.stride(b)),
                std::abs(large.stride(a)) < std::abs(large.stride(b)));
    }
  }
}

TEST(Scaling, ReachesTheTrafficAndKeepsTheCharacter) {
  std::vector<Case> cases = everyday_suite();
  for (const Case& item : random_cases(40, 1)) cases.push_back(item);
  for (const Case& item : cases) {
    for (const std::int64_t bytes : {1 << 18, 1 << 24}) {
      SCOPED_TRACE(item.name);
      const Case small = scaled(item, bytes);
      EXPECT_LE(small.bytes, bytes);
      EXPECT_GE(small.bytes, bytes / 3);
      for (std::size_t k = 0; k < item.operands.size(); ++k) {
        expect_same_character(item.operands[k].shape, small.operands[k].shape);
      }
    }
  }
}

TEST(RandomCases, DependOnlyOnTheSeedAndThePosition) {
  EXPECT_EQ(case_text(random_cases(3, 7)[2]), case_text(random_cases(5, 7)[2]));
  EXPECT_NE(random_cases(1, 7)[0].shape, random_cases(1, 8)[0].shape);
  EXPECT_EQ(to_string(random_cases(1, 7)[0].operands[1].shape),
            "(8, 11, 18, 2, 3, 107, 101) with strides (3333, 101, 5706096, 26664, 1111, 53328, 1)");
}

TEST(RandomCases, WithMixedAxesReduceAlongSeveralSets) {
  for (const Case& item : random_cases(12, 1, RandomWork::mixed_axes))
    EXPECT_TRUE(call_of(item).is_split) << case_text(item);
}

TEST(RandomCases, AreLargeAndVaried) {
  std::set<std::string> seen;
  for (const Case& item : random_cases(100, 2)) {
    EXPECT_GE(item.bytes, least_random_traffic);
    seen.insert("rank " + std::to_string(item.shape.size()));
    seen.insert("operands " + std::to_string(item.operands.size()));
    seen.insert(item.operands[0].shape.is_row_major() ? "plain output" : "strided output");
    for (const auto& [dtype, shape] : item.operands) {
      EXPECT_LT(shape.highest() * size_of(dtype), largest_random_buffer);
      seen.insert("size " + std::to_string(size_of(dtype)));
      if (shape.lowest() > 0) seen.insert("offset");
      for (const std::int64_t stride : shape.strides()) {
        if (stride <= 0) seen.insert(stride == 0 ? "broadcast" : "flip");
      }
    }
  }
  EXPECT_EQ(seen,
            (std::set<std::string>{"rank 2", "rank 3", "rank 4", "rank 5", "rank 6", "rank 7", "rank 8",
                                   "operands 2", "operands 3", "operands 4", "plain output", "strided output",
                                   "size 1", "size 2", "size 4", "size 8", "offset", "broadcast", "flip"}));
}

}  // namespace
}  // namespace scalarjit
