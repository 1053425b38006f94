#include "scalarjit/strided_shape.hpp"

#include <vector>

#include "support/expect_error.hpp"

namespace scalarjit {
namespace {

TEST(StridedShape, ViewsMoveStridesAndOffset) {
  const StridedShape shape{4, 6};
  EXPECT_EQ(shape.slice(1, 1, 6, 2), StridedShape({4, 3}, {6, 2}, 1));
  EXPECT_EQ(shape.index(0, 2), StridedShape({6}, {1}, 12));
  EXPECT_EQ(shape.flip(-1), StridedShape({4, 6}, {6, -1}, 5));
  EXPECT_EQ(shape.permute({1, 0}), StridedShape({6, 4}, {1, 6}));
  EXPECT_EQ(shape.broadcast({2, 4, 6}), StridedShape({2, 4, 6}, {0, 6, 1}));
  EXPECT_EQ(shape.slice(0, 1, 2).repeat(0, 5), StridedShape({5, 6}, {0, 1}, 6));
  EXPECT_EQ(shape.flip(0).lowest(), 0);
  EXPECT_EQ(shape.flip(0).highest(), 23);
}

TEST(StridedShape, ViewSplitsAndMergesOnlyWhatIsContiguous) {
  const StridedShape padded({2, 3, 4}, {100, 8, 2}, 7);
  EXPECT_EQ(padded.view({2, -1}), StridedShape({2, 12}, {100, 2}, 7));
  EXPECT_EQ(padded.view({2, 1, 2, 6}), StridedShape({2, 1, 2, 6}, {100, 0, 12, 2}, 7));
  EXPECT_ERROR(shape, "without a copy", padded.view({4, 6}));
  EXPECT_ERROR(shape, "cannot view 24 elements", padded.view({5, -1}));
  EXPECT_EQ(StridedShape({0, 3}).view({-1, 6}).extent(0), 0);
}

TEST(StridedShape, BracedListsOfOneAreExtentsAndStrides) {
  const StridedShape every_other{{4}, {2}, 1};
  EXPECT_EQ(every_other, StridedShape{8}.slice(0, 1, 8, 2));
}

TEST(StridedShape, TellsRowMajorFromDense) {
  const StridedShape shape{2, 3, 4};
  EXPECT_TRUE(shape.is_row_major());
  EXPECT_TRUE(StridedShape({4, 1, 8}, {8, 999, 1}).is_row_major());
  EXPECT_FALSE(shape.flip(1).is_row_major());
  EXPECT_TRUE(shape.flip(1).permute({2, 0, 1}).is_dense());
  EXPECT_FALSE(shape.slice(2, 0, 3).is_dense());
  EXPECT_FALSE(StridedShape({2, 2}, {1, 1}).is_dense());
  EXPECT_FALSE(StridedShape({2, 2}, {0, 1}).is_dense());
}

TEST(StridedShape, RefusesWhatCannotExist) {
  const StridedShape shape{4, 6};
  const std::int64_t huge = std::int64_t{1} << 40;
  EXPECT_ERROR(shape, "negative extent", StridedShape({2, -1}));
  EXPECT_ERROR(shape, "needs 2 strides", StridedShape({2, 3}, {1}));
  EXPECT_ERROR(limit, "rank 33", StridedShape::row_major(std::vector<std::int64_t>(33, 1)));
  EXPECT_ERROR(limit, "overflows", StridedShape({huge, huge}));
  EXPECT_ERROR(limit, "overflows", StridedShape({huge}, {-huge}));
  EXPECT_ERROR(shape, "no axis 2", shape.flip(2));
  EXPECT_ERROR(shape, "slice [2, 7)", shape.slice(1, 2, 7));
  EXPECT_ERROR(shape, "twice", shape.permute({0, 0}));
  EXPECT_ERROR(shape, "(4, 6) does not broadcast to (4, 3)", shape.broadcast({4, 3}));
  EXPECT_ERROR(shape, "length 1", shape.repeat(0, 2));
}

}  // namespace
}  // namespace scalarjit
