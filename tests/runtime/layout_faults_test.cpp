// Layouts and texts on which libraries of this kind have given wrong results.

#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::after_copy;
using test::counting;
using test::Flat;
using test::Ints;

class LayoutFault : public test::OnEachDevice {
 protected:
  /// Small problems all take one plain kernel unless a schedule is forced.
  static ScalarKernel copy_by(std::optional<Schedule> schedule) {
    return ScalarKernel("*x0 = *x1", {.tuning = {schedule}});
  }

  /// Copies between views of two guarded buffers, and compares all of the destination's.
  template <class T>
  static testing::AssertionResult copies_exactly(DType dtype, const StridedShape& to,
                                                 const StridedShape& from,
                                                 std::optional<Schedule> schedule = {}) {
    std::vector<T> values(from.highest() + 1);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<T>(k * 2654435761U >> 11);
    const std::vector<T> guards(to.highest() + 65, 0x5A);
    const Flat<T> source(device(), values, dtype);
    const Flat<T> target(device(), guards, dtype);
    copy_by(schedule)({target.as(to), source.as(from)});
    if (target.read() == after_copy(guards, to, values, from)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << to_string(from) << " into " << to_string(to);
  }
};
INSTANTIATE_ON_EACH_DEVICE(LayoutFault);

TEST_P(LayoutFault, OverlapOfViewsWithGaps) {
  const Flat small(device(), counting(8));
  copy_(small.as({{2, 3}, {4, 1}, 1}), small.as({{2, 3}, {4, 1}}));
  EXPECT_EQ(small.read(), (Ints{0, 0, 1, 2, 4, 4, 5, 6}));

  const Flat large(device(), counting(1'000'000));
  copy_(large.as({{250'000, 3}, {4, 1}, 1}), large.as({{250'000, 3}, {4, 1}}));
  const Ints result = large.read();
  for (int k = 0; k < 1'000'000; ++k) ASSERT_EQ(result[k], k % 4 == 0 ? k : k - 1);
}

TEST_P(LayoutFault, EqualPointersAreNotEqualViews) {
  const Flat small(device(), counting(4));
  copy_(small.as({2, 2}), small.as({2, 2}).permute({1, 0}));
  EXPECT_EQ(small.read(), (Ints{0, 2, 1, 3}));

  const Flat square(device(), counting(10'000));
  ScalarKernel("*x0 += *x1")({square.as({100, 100}), square.as({100, 100}).permute({1, 0})});
  const Ints result = square.read();
  for (int k = 0; k < 10'000; ++k) ASSERT_EQ(result[k], 101 * (k / 100 + k % 100));
}

TEST_P(LayoutFault, AnOutputOverlapsItselfWithNoZeroStride) {
  const Flat target(device(), Ints(14, -1));
  const Flat source(device(), counting(14));
  EXPECT_ERROR(overlap, "overlaps itself", copy_(target.as({{7, 2}, {1, 2}}), source.as({7, 2})));
  EXPECT_EQ(target.read(), Ints(14, -1));
  EXPECT_TRUE(copies_exactly<std::int32_t>(DType::i32, {{3, 2}, {2, 3}}, {3, 2}));
}

TEST_P(LayoutFault, BothSidesChooseTheFastPath) {
  EXPECT_TRUE(copies_exactly<float>(DType::f32, {{128, 96}, {100, 1}}, {{128, 96}, {1, 128}}));
  EXPECT_TRUE(
      copies_exactly<float>(DType::f32, {{128, 96}, {100, 1}}, {{128, 96}, {1, 128}}, Schedule::tiled));
}

TEST_P(LayoutFault, VectorsRespectEveryBaseAndPitch) {
  const StridedShape to({64, 40}, {46, 1});
  const StridedShape from({64, 40}, {48, 1});
  const PreparedOp aligned =
      copy_by(Schedule::direct).prepare(device(), {{DType::bf16, to}, {DType::bf16, from}});
  const std::vector<std::uint16_t> values = counting<std::uint16_t>(3100);
  const std::vector<std::uint16_t> guards(3100, 0x5A5A);
  const Flat source(device(), values, DType::bf16);
  const Flat target(device(), guards, DType::bf16);
  for (int pair = 0; pair < 64; ++pair) {
    const StridedShape moved_to(to.extents(), to.strides(), pair / 8);
    const StridedShape moved_from(from.extents(), from.strides(), pair % 8);
    // Each pair may take a kernel of its own, which the host compiler is slow to build.
    const bool is_forced = device().is_gpu() || pair % 29 == 0;
    EXPECT_TRUE(copies_exactly<std::uint16_t>(DType::bf16, moved_to, moved_from,
                                              is_forced ? std::optional(Schedule::direct) : std::nullopt));
    target.write(guards);
    aligned.run({{target.data() + pair / 8, source.data() + pair % 8}});
    EXPECT_TRUE(target.read() == after_copy(guards, moved_to, values, moved_from)) << pair;
  }
}

TEST_P(LayoutFault, ReversedViewsStayWithinTheirCells) {
  EXPECT_TRUE(copies_exactly<float>(DType::f32, {{6}, {-1}, 5}, {{6}, {-1}, 5}));
  EXPECT_TRUE(copies_exactly<float>(DType::f32, {{6}, {-1}, 13}, {{6}, {-1}, 5}, Schedule::direct));
}

TEST_P(LayoutFault, TheIndexWidthFollowsTheReach) {
  constexpr std::int64_t stride = (1 << 30) + 1;
  constexpr std::int64_t bytes = 2 * stride + 1;
  // On the host only the pages that are touched take memory.
  const std::shared_ptr<void> pages(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
      [](void* mapped) { munmap(mapped, bytes); });
  ASSERT_NE(pages.get(), MAP_FAILED);
  const bool is_host = !device().is_gpu();
  const DeviceTensor memory = DeviceTensor::empty(device(), {is_host ? 0 : bytes}, DType::u8);
  const TensorView spread{is_host ? pages.get() : memory.data(), DType::u8, {{3}, {stride}}, device()};

  using Bytes = std::vector<std::uint8_t>;
  const Flat packed(device(), Bytes{1, 2, 3}, DType::u8);
  for (const TensorView& written : {spread, spread.flip(0)}) {
    copy_(written, packed);
    for (int k = 0; k < 3; ++k) {
      std::uint8_t value = 0;
      copy_({&value, DType::u8, {}, Device::host()}, written.index(0, k));
      EXPECT_EQ(value, k + 1);
    }
    const Flat result(device(), Bytes(4, 0), DType::u8);
    copy_(result.as({3}), written.flip(0));
    EXPECT_EQ(result.read(), (Bytes{3, 2, 1, 0}));
  }
}

TEST(LayoutFaultOnGpu, MoreThanTwoToThe32Elements) {
  SKIP_WITHOUT_GPU();
  constexpr std::int64_t row = (std::int64_t{1} << 31) + 8;
  constexpr std::int64_t guard = 256;
  const DeviceTensor memory = DeviceTensor::empty(Device::cuda(), {2 * row + 2 * guard}, DType::u8);
  const Flat pair(Device::cuda(), std::vector<std::uint8_t>{7, 9}, DType::u8);
  fill(memory, 1);
  copy_(memory.slice(0, guard, guard + 2 * row).view({2, row}), pair.as({2, 1}));

  std::int64_t at = 0;
  std::vector<std::uint8_t> part;
  for (const auto& [length, value] : {std::pair{guard, 1}, {row, 7}, {row, 9}, {guard, 1}}) {
    part.resize(length);
    memory.slice(0, at, at + length).copy_to_host(part.data(), part.size());
    // All equal their neighbours, so all equal the first.
    EXPECT_EQ(part[0], value);
    EXPECT_EQ(std::memcmp(part.data(), part.data() + 1, part.size() - 1), 0) << "from " << at;
    at += length;
  }
}

TEST(LayoutFaultOnGpu, AnAxisLongerThanAGridsYOrZ) {
  SKIP_WITHOUT_GPU();
  const auto expect_exact = [](auto element, DType dtype, const StridedShape& from) {
    const auto values = counting<decltype(element)>(from.count());
    const decltype(values) guards(from.count() + 64, 0x5A);
    const StridedShape to = StridedShape::row_major(from.extents());
    const Flat target(Device::cuda(), guards, dtype);
    copy_(target.as(to), Flat(Device::cuda(), values, dtype).as(from));
    EXPECT_TRUE(target.read() == after_copy(guards, to, values, from)) << to_string(from);
  };
  expect_exact(std::uint16_t{}, DType::f16, StridedShape{2'304'000, 3}.permute({1, 0}));
  expect_exact(std::uint16_t{}, DType::f16, StridedShape{3, 2'304'000}.permute({1, 0}));
  expect_exact(std::uint8_t{}, DType::u8, StridedShape{600'000, 4, 2}.permute({0, 2, 1}));
}

TEST_P(LayoutFault, EmptyTensorsAreValidatedAndLeftAlone) {
  const Flat three(device(), counting(3));
  const TensorView nothing{nullptr, DType::i32, {2, 1, 1, 0}, device()};
  const Counters before = counters();
  copy_(nothing, nothing);
  ScalarKernel("*x0 = *x1 + 1")({nothing, nothing});
  prepare_copy(device(), nothing.layout(), nothing.layout()).run({{nullptr, nullptr}});
  EXPECT_EQ(copy(nothing).shape().count(), 0);
  EXPECT_EQ(counters().launches + counters().memcpys + counters().compiles,
            before.launches + before.memcpys + before.compiles);
  EXPECT_ERROR(shape, "(0, 2)", copy_({nullptr, DType::i32, {0, 2}, device()}, three));
}

TEST_P(LayoutFault, TheStrideOfAUnitAxisMeansNothing) {
  const ScalarKernel negate("*x0 = -*x1");
  const Layout plain{DType::i32, {4, 1, 8}};
  const Flat source(device(), counting(32));
  for (const std::int64_t stride : {0L, 1L, 999L, -5L, 1L << 40}) {
    const Layout odd{DType::i32, {{4, 1, 8}, {8, stride, 1}}};
    const Flat target(device(), Ints(32, -1));
    const Counters before = counters();
    copy_(target.as(odd.shape), source.as(odd.shape));
    EXPECT_EQ(counters().memcpys, before.memcpys + 1);
    EXPECT_EQ(counters().launches, before.launches);
    EXPECT_EQ(target.read(), counting(32));
    EXPECT_EQ(negate.inspect({plain, odd}, "sm_90").signature,
              negate.inspect({plain, plain}, "sm_90").signature);
    EXPECT_EQ(negate.inspect_call({odd, plain}, "sm_90").signature,
              negate.inspect_call({plain, plain}, "sm_90").signature);
  }
}

TEST_P(LayoutFault, TheUsersTextMeansWhatItSays) {
  const test::ScopedSettings scope;
  scope.set(&Settings::cache_dir, scope.scratch() + "/a \"cache\" with 'quotes' and $spaces");
  const std::string body = R"(
    // Größe: 長さ {0} ${HOME} %s */
    const char marks[] = "{}$%*/";
    int parameters = marks[2] == '$', plan = 7, tile = 4, sj = 0, index = 0, cell = 0, x3 = 0, threadIdx = 0;
    { { if (*x1 % 2 == 0) return; } }
    *x0 = parameters + plan % tile + sj + index + cell + x3 + threadIdx + *x1)";
  const Flat source(device(), counting(4));
  for (const char* ending : {" // a last comment", "; // and a backslash \\", " \\"}) {
    const Flat target(device(), Ints(5, -1));
    ScalarKernel(body + ending)({target.as({4}), source});
    EXPECT_EQ(target.read(), (Ints{-1, 5, -1, 7, -1})) << ending;
  }
}

}  // namespace
}  // namespace scalarjit
