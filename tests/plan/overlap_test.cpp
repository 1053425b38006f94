#include "plan/overlap.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "core/limits.hpp"
#include "plan/broadcast.hpp"
#include "support/expect_error.hpp"

namespace scalarjit {
namespace {

Footprint footprint_at(std::uintptr_t base, int size, const StridedShape& shape) {
  return {base + shape.offset() * size, size, shape.extents(), shape.strides()};
}

StridedShape tangled_shape(std::mt19937& random) {
  std::vector<std::int64_t> extents(random() % 5);
  std::vector<std::int64_t> strides;
  const std::int64_t reach = 2 + static_cast<std::int64_t>(random() % 30);
  for (std::int64_t& extent : extents) {
    extent = random() % 40 == 0 ? 0 : 1 + static_cast<std::int64_t>(random() % 4);
    strides.push_back(static_cast<std::int64_t>(random() % (2 * reach)) - reach);
  }
  return {extents, strides};
}

std::vector<std::uintptr_t> bytes_by_brute_force(const Footprint& view) {
  std::vector<std::uintptr_t> bytes(view.element_size);
  std::iota(bytes.begin(), bytes.end(), view.origin);
  for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
    for (const std::uintptr_t byte : std::exchange(bytes, {})) {
      for (std::int64_t k = 0; k < view.extents[axis]; ++k) {
        bytes.push_back(byte + k * view.strides[axis] * view.element_size);
      }
    }
  }
  return bytes;
}

TEST(Overlap, WithinOneViewAgreesWithBruteForce) {
  std::mt19937 random(1);
  int overlapping = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const StridedShape shape = tangled_shape(random);
    const auto bytes = bytes_by_brute_force(footprint_at(1 << 20, 1, shape));
    const bool expected = std::set(bytes.begin(), bytes.end()).size() < bytes.size();
    ASSERT_EQ(overlaps_itself(shape), expected ? Overlaps::yes : Overlaps::no) << to_string(shape);
    overlapping += static_cast<int>(expected);
  }
  EXPECT_GT(overlapping, 500);
}

TEST(Overlap, BetweenViewsAgreesWithBruteForce) {
  std::mt19937 random(2);
  int overlapping = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const std::array shapes = {tangled_shape(random), tangled_shape(random)};
    const auto place = [&](const StridedShape& shape) {
      const int size = 1 << (random() % 5);
      return footprint_at((1 << 20) + random() % 64 / size * size, size, shape);
    };
    const std::array views = {place(shapes[0]), place(shapes[1])};
    const auto bytes = bytes_by_brute_force(views[0]);
    const std::set taken(bytes.begin(), bytes.end());
    const bool expected =
        std::ranges::any_of(bytes_by_brute_force(views[1]), [&](auto byte) { return taken.contains(byte); });
    ASSERT_EQ(overlaps(views[0], views[1]), expected ? Overlaps::yes : Overlaps::no) << "trial " << trial;
    overlapping += static_cast<int>(expected);
  }
  EXPECT_GT(overlapping, 500);
  EXPECT_LT(overlapping, 4500);
}

TEST(Overlap, ViewsOfOneLargeArrayTakeAFewSteps) {
  const auto answer = [](const StridedShape& first, const StridedShape& second) {
    return overlaps(footprint_at(4096, 4, first), footprint_at(4096, 4, second), 8);
  };
  const StridedShape array{1000, 100'000, 1001};
  EXPECT_EQ(answer(array.slice(2, 0, 500), array.slice(2, 500, 1000)), Overlaps::no);
  EXPECT_EQ(answer(array.slice(2, 0, 501), array.slice(2, 500, 1001).flip(1)), Overlaps::yes);
  EXPECT_EQ(answer(array.slice(2, 0, 1000, 2), array.slice(2, 1, 1001, 2)), Overlaps::no);
  EXPECT_EQ(answer(array.slice(1, 0, 9), array.slice(1, 9, 99'999).permute({2, 0, 1})), Overlaps::no);
  EXPECT_EQ(overlaps_itself(array.slice(1, 5, 9999, 7).permute({1, 2, 0}), 0), Overlaps::no);
  EXPECT_EQ(overlaps_itself(StridedShape({1'000'000, 1'000'000}, {1'000'003, 1'000'033}), 8), Overlaps::no);
}

TEST(Overlap, TheLargestReachDoesNotOverflow) {
  const StridedShape vast({2, 2}, {max_position, -max_position + 1});
  EXPECT_EQ(overlaps_itself(vast), Overlaps::no);
  EXPECT_EQ(overlaps(footprint_at(4096, 16, vast), footprint_at(4112, 16, vast)), Overlaps::yes);
  EXPECT_EQ(overlaps(footprint_at(4096, 16, vast), footprint_at(4128, 16, vast)), Overlaps::no);
}

TEST(Overlap, AnOutputPastTheBudgetHasItsOwnError) {
  std::mt19937_64 random(3);
  std::vector<std::int64_t> strides(28);
  for (std::int64_t& stride : strides) stride = static_cast<std::int64_t>(random() >> 12);
  const Layout knapsack{DType::u8, {std::vector<std::int64_t>(28, 2), strides}};
  EXPECT_ERROR(overlap_undecided, "too long", make_call(read_expression("*x0 = 1"), {knapsack}));
}

}  // namespace
}  // namespace scalarjit
