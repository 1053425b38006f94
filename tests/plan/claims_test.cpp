#include "plan/claims.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace scalarjit {
namespace {

Footprint footprint(const StridedShape& shape) {
  return {static_cast<std::uintptr_t>(4096 + 2 * shape.offset()), 2, shape.extents(), shape.strides()};
}

/// The boxes of a grid over a tensor, of which one may reach into the next.
std::vector<StridedShape> cut(std::mt19937& random) {
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
  std::vector<StridedShape> parts = {StridedShape{6, 8, 12}.slice(2, below(3), 12)};
  if (below(3) == 0) parts[0] = parts[0].flip(static_cast<int>(below(3)));
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<StridedShape> finer;
    const std::int64_t width = 1 + below(8);
    for (const StridedShape& part : parts) {
      const std::int64_t extent = part.extent(axis);
      for (std::int64_t start = 0; start < extent; start += width) {
        finer.push_back(part.slice(axis, start, std::min(extent, start + width + (below(40) == 0 ? 1 : 0))));
      }
    }
    parts = std::move(finer);
  }
  return parts;
}

TEST(Claims, ConflictExactlyWhenSomePairDoes) {
  std::mt19937 random(1);
  int conflicts = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const std::vector<StridedShape> parts = cut(random);
    std::vector<Claim> claims;
    bool expected = false;
    for (std::uint32_t item = 0; item < parts.size(); ++item) {
      const bool is_written = random() % 3 == 0;
      for (const Claim& earlier : claims) {
        expected =
            expected || ((is_written || earlier.is_written) &&
                         overlaps(footprint(parts[item]), footprint(parts[earlier.item])) == Overlaps::yes);
      }
      claims.push_back({item, 0, is_written});
    }
    const auto found =
        find_conflict(claims, [&](const Claim& claim) { return footprint(parts[claim.item]); });
    ASSERT_EQ(found.has_value(), expected) << "trial " << trial;
    conflicts += expected ? 1 : 0;
  }
  EXPECT_GT(conflicts, 30);
  EXPECT_LT(conflicts, 270);
}

TEST(Claims, ColumnsOfOneTensorAreNotComparedInPairs) {
  const StridedShape whole{5, 7, 3000};
  std::vector<StridedShape> parts;
  std::vector<Claim> claims;
  for (std::uint32_t item = 0; item < 1000; ++item) {
    parts.push_back(whole.slice(2, std::int64_t{3} * item, std::int64_t{3} * item + 3));
    claims.push_back({item, 0, true});
  }
  int looks = 0;
  EXPECT_FALSE(
      find_conflict(claims, [&](const Claim& claim) { return ++looks, footprint(parts[claim.item]); }));
  EXPECT_LT(looks, 10000);
}

}  // namespace
}  // namespace scalarjit
