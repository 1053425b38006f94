#include <numeric>

#include "scalarjit/scalarjit.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::Flat;
using test::Ints;

using CopyMany = test::OnEachDevice;
INSTANTIATE_ON_EACH_DEVICE(CopyMany);

template <class T = std::int32_t>
std::vector<T> values_of(const DeviceTensor& tensor) {
  std::vector<T> values(tensor.shape().count());
  tensor.copy_to_host(values.data(), values.size() * sizeof(T));
  return values;
}

TEST_P(CopyMany, JoinsAndSplitsAsNumPyDoes) {
  const Flat in(device(), test::counting(12));
  const TensorView a = in.as({2, 2});
  const TensorView b = in.as({{2, 2}, {1, 2}, 4});
  const TensorView none{nullptr, DType::i32, {2, 0}, device()};
  EXPECT_EQ(values_of(concat({a, b})), (Ints{0, 1, 2, 3, 4, 6, 5, 7}));
  EXPECT_EQ(values_of(concat({a, none, b, none}, -1)), (Ints{0, 1, 4, 6, 2, 3, 5, 7}));
  EXPECT_EQ(values_of(stack({a, b}, 1)), (Ints{0, 1, 4, 6, 2, 3, 5, 7}));
  EXPECT_EQ(values_of(stack({a, b}, -1)), (Ints{0, 4, 1, 6, 2, 5, 3, 7}));
  EXPECT_EQ(values_of(stack({in.as({{}, {}, 9}), in.as({})})), (Ints{9, 0}));
  EXPECT_EQ(stack_layout({a.layout(), a.layout(), a.layout()}, -2), (Layout{DType::i32, {2, 3, 2}}));
  EXPECT_EQ(concat_layout({none.layout(), none.layout()}), (Layout{DType::i32, {4, 0}}));

  const std::vector<DeviceTensor> parts = split_copy(in.as({3, 4}), {1, 0, 3}, -1);
  ASSERT_EQ(parts.size(), 3);
  EXPECT_EQ(values_of(parts[0]), (Ints{0, 4, 8}));
  EXPECT_EQ(parts[1].shape(), (StridedShape{3, 0}));
  EXPECT_EQ(values_of(parts[2]), (Ints{1, 2, 3, 5, 6, 7, 9, 10, 11}));

  const Flat<float> floats(device(), std::vector<float>(4), DType::f32);
  const Flat ints(device(), Ints(2));
  copy_all({floats, ints}, {in.as({{4}, {1}, 3}), in.as({{}, {}, 7})});
  EXPECT_EQ(floats.read(), (std::vector<float>{3, 4, 5, 6}));
  EXPECT_EQ(ints.read(), (Ints{7, 7}));
}

/// Enough rows that the parts advance together, at every alignment. A GPU joins narrow rows apart.
template <class T>
void expect_round_trip(Device device, DType dtype) {
  const std::int64_t rows = 9000 / sizeof(T);
  const std::vector<std::int64_t> widths = {65, 131, 64, 1027, 77, 96};
  const StridedShape whole{rows, std::reduce(widths.begin(), widths.end())};
  std::vector<T> values(whole.count());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<T>(k * 0x9E3779B97F4A7C15 >> 33);
  const Flat<T> in(device, values, dtype);

  const std::uint64_t launches = counters().launches;
  const std::vector<DeviceTensor> parts = split_copy(in.as(whole), widths, 1);
  const DeviceTensor joined = concat(std::vector<TensorView>(parts.begin(), parts.end()), 1);
  const bool has_bands = device != Device::host() && widths[0] * sizeof(T) < 256;
  EXPECT_EQ(counters().launches - launches, has_bands ? 3 : 2);
  EXPECT_TRUE(values_of<T>(joined) == values);
  const StridedShape second{rows, 131};
  EXPECT_TRUE(values_of<T>(parts[1]) ==
              test::after_copy(std::vector<T>(second.count()), second, values, whole.slice(1, 65, 196)));
}

TEST_P(CopyMany, MovesOddWidthsOfEachSize) {
  expect_round_trip<std::uint8_t>(device(), DType::u8);
  expect_round_trip<std::uint16_t>(device(), DType::f16);
  expect_round_trip<std::uint64_t>(device(), DType::f64);
}

TEST_P(CopyMany, RefusesPartsThatDoNotFit) {
  const Flat in(device(), test::counting(12));
  const Flat out(device(), Ints(12));
  const TensorView a = in.as({2, 3});
  const TensorView floats{a.data, DType::f32, a.shape, device()};
  EXPECT_ERROR(invalid_argument, "at least one", concat({}));
  EXPECT_ERROR(shape, "axis 2 is not", concat({a, a}, 2));
  EXPECT_ERROR(shape, "rank 0", concat({in.as({})}));
  EXPECT_ERROR(shape, "item 1: its shape is (2, 2)", concat({a, in.as({2, 2})}));
  EXPECT_ERROR(shape, "item 1: its shape is (6)", concat({a, in.as({6})}, 1));
  EXPECT_ERROR(shape, "item 2: its shape is (1, 3)", stack({a, a, in.as({1, 3})}));
  EXPECT_ERROR(type, "item 1: it is f32", concat({a, floats}));
  EXPECT_ERROR(shape, "together have shape (4, 3)", concat_out(out.as({3, 4}), {a, a}));
  EXPECT_ERROR(shape, "add up to 3", split_copy(a, {1, 1}, 1));
  EXPECT_ERROR(shape, "add up to 3", split_copy(a, {-1, 4}, 1));
  EXPECT_ERROR(invalid_argument, "pair up", copy_all({out}, {in, in}));
  EXPECT_ERROR(overlap, "of item 1", concat_out(out.as({4, 3}), {a, out.as({2, 3})}));
  EXPECT_EQ(out.read(), Ints(12));
}

}  // namespace
}  // namespace scalarjit
