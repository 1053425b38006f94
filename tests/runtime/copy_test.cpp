#include "scalarjit/copy.hpp"

#include <complex>
#include <cstdlib>
#include <map>
#include <vector>

#include "runtime/transfer.hpp"
#include "scalarjit/allocator.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/fake_driver.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using test::after_copy;
using test::counting;
using test::Flat;
using test::Ints;

using CopyFamily = test::OnEachDevice;
INSTANTIATE_ON_EACH_DEVICE(CopyFamily);

template <class T = std::int32_t>
std::vector<T> row_major_values(const DeviceTensor& tensor) {
  std::vector<T> values(tensor.shape().count());
  tensor.copy_to_host(values.data(), values.size() * sizeof(T));
  return values;
}

TEST(CopyLayout, FollowsTheMemoryFormat) {
  const auto shape_of = [](const StridedShape& shape, MemoryFormat format = MemoryFormat::preserve) {
    return to_copy_layout({DType::f32, shape}, {}, format).shape;
  };
  const StridedShape image{2, 3, 4, 5};
  EXPECT_EQ(shape_of(image, MemoryFormat::channels_last), StridedShape({2, 3, 4, 5}, {60, 1, 15, 3}));
  EXPECT_EQ(shape_of({2, 3, 4, 5, 6}, MemoryFormat::channels_last_3d),
            StridedShape({2, 3, 4, 5, 6}, {360, 1, 90, 18, 3}));
  EXPECT_EQ(shape_of(image.permute({3, 2, 1, 0}), MemoryFormat::contiguous), StridedShape({5, 4, 3, 2}));
  EXPECT_EQ(shape_of({{4, 3}, {-2, 100}, 50}), StridedShape({4, 3}, {1, 4}));
  EXPECT_EQ(shape_of({{2, 3, 4}, {1, 0, 2}}), StridedShape({2, 3, 4}, {1, 2, 6}));
  EXPECT_EQ(shape_of({{2, 1, 4}, {4, 1, 1}}).stride(1), 1);
  EXPECT_ERROR(shape, "needs rank 4", shape_of({2, 3}, MemoryFormat::channels_last));
  EXPECT_ERROR(shape, "needs rank 5", shape_of(image, MemoryFormat::channels_last_3d));

  EXPECT_EQ(copy_like_layout({DType::u8, {{2, 3}, {-8, 2}, 99}}).shape, StridedShape({2, 3}, {-8, 2}, 8));
  EXPECT_EQ(copy_like_layout({DType::u8, {{2, 3}, {0, 1}}}).shape, StridedShape({2, 3}));
}

TEST_P(CopyFamily, NewTensorsHaveTheValuesAndTheLayout) {
  const Flat memory(device(), counting(24));
  const TensorView columns = memory.as({{3, 2}, {2, 12}, 1});
  const Ints values = {1, 13, 3, 15, 5, 17};

  const DeviceTensor same = copy(columns);
  EXPECT_EQ(same.shape(), StridedShape({3, 2}, {1, 3}));
  EXPECT_EQ(row_major_values(same), values);
  EXPECT_EQ(row_major_values(same.flip(0).deep_clone()), (Ints{5, 17, 3, 15, 1, 13}));

  const DeviceTensor wide = to_copy(columns, DType::f64, Device::host(), MemoryFormat::contiguous);
  EXPECT_EQ(wide.device(), Device::host());
  EXPECT_EQ(row_major_values<double>(wide), std::vector<double>(values.begin(), values.end()));
  const DeviceTensor back = to_copy(wide, {}, device(), MemoryFormat::preserve, {}, true);
  EXPECT_EQ(row_major_values<double>(back), row_major_values<double>(wide));

  const DeviceTensor padded =
      copy_like(columns.index(0, 0), {nullptr, DType::f64, {{2, 2}, {5, 1}}, device()});
  EXPECT_EQ(padded.layout(), (Layout{DType::f64, {{2, 2}, {5, 1}}}));
  EXPECT_EQ(row_major_values<double>(padded), (std::vector<double>{1, 13, 1, 13}));
}

TEST_P(CopyFamily, TCopyTakesRanksZeroToTwo) {
  const Flat memory(device(), counting(6));
  const DeviceTensor turned = t_copy(memory.as({2, 3}));
  EXPECT_EQ(turned.shape(), StridedShape({3, 2}));
  EXPECT_EQ(row_major_values(turned), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(row_major_values(t_copy(memory)), counting(6));
  EXPECT_EQ(row_major_values(t_copy(memory.as({6}).index(0, 4))), Ints{4});
  EXPECT_ERROR(shape, "rank 0 to 2", t_copy(memory.as({1, 2, 3})));
  EXPECT_ERROR(shape, "has shape (3, 1)", t_copy_out(turned, memory.as({1, 3})));
  EXPECT_ERROR(type, "is u32", t_copy_out({turned.data(), DType::u32, {3, 2}, device()}, memory.as({2, 3})));

  t_copy_out(memory.as({3, 2}), memory.as({2, 3}));
  EXPECT_EQ(memory.read(), (Ints{0, 3, 1, 4, 2, 5}));
}

TEST_P(CopyFamily, FillSetsOnlyItsView) {
  const Flat memory(device(), Ints(7, 0));
  fill(memory.as({{4, 3}, {0, 2}, 1}), -2.9);
  EXPECT_ERROR(type, "i32 cannot hold", fill(memory, 1e10));
  EXPECT_EQ(memory.read(), (Ints{0, -2, 0, -2, 0, -2, 0}));
}

TEST(CopyWarning, ComplexToRealWarnsOnce) {
  // The fake driver comes with a process of its own, in which nothing has warned yet.
  test::with_fake_driver([](test::FakeDriver&) {
    const test::ScopedSettings scope;
    const auto copy_nothing_to = [](DType dtype) {
      copy_({nullptr, dtype, {0}}, {nullptr, DType::c64, {0}});
    };
    copy_nothing_to(DType::boolean);
    copy_nothing_to(DType::c128);
    EXPECT_TRUE(scope.messages().empty());
    copy_nothing_to(DType::f32);
    copy_nothing_to(DType::i8);
    EXPECT_EQ(scope.messages().size(), 1U);
  });
}

/// On the host these are the steps of a transfer, with the host standing in for the GPU.
template <class T>
void expect_exact_transfers(Device device, DType dtype) {
  const std::vector<T> values = counting<T>(250, 1);
  const std::vector<T> blank(250, 0);
  const StridedShape plain({3, 4}, {4, 1}, 2);
  for (const StridedShape& shape : {plain, plain.flip(0), StridedShape({3, 4}, {1, 3}, 5),
                                    StridedShape({3, 4}, {7, 1}), StridedShape({3, 4}, {-110, 2}, 230)}) {
    std::vector<T> host = values;
    const TensorView on_host{host.data(), dtype, shape, Device::host()};
    const Flat<T> memory(device, blank, dtype);
    pull(memory.as(plain), on_host, {});
    EXPECT_EQ(memory.read(), after_copy(blank, plain, values, shape)) << to_string(shape);

    host.assign(blank.begin(), blank.end());
    memory.write(values);
    push_to_host(on_host, memory.as(plain), {});
    synchronize(device);
    EXPECT_EQ(host, after_copy(blank, shape, values, plain)) << to_string(shape);
  }
}

TEST_P(CopyFamily, TransfersCountBytesAndKeepTheHostsGaps) {
  expect_exact_transfers<double>(device(), DType::f64);
  expect_exact_transfers<std::uint8_t>(device(), DType::u8);

  Ints values(6);
  const DeviceTensor tensor = DeviceTensor::empty(device(), {2, 3}, DType::i32).permute({1, 0});
  EXPECT_ERROR(invalid_argument, "has 6 bytes, but i32 elements of shape (3, 2) take 24",
               tensor.copy_from_host(values.data(), values.size()));
  EXPECT_ERROR(invalid_argument, "has 28 bytes", tensor.copy_to_host(values.data(), 28));
  EXPECT_ERROR(invalid_argument, "null", tensor.copy_to_host(nullptr, 24));
  EXPECT_ERROR(shape, "does not broadcast",
               tensor.copy_from({values.data(), DType::i32, {6}, Device::host()}));
}

TEST(CopyBetweenGpus, MovesOneBlockAndConvertsOnTheDestination) {
  test::with_fake_driver([](test::FakeDriver& driver) {
    const Flat source(Device::cuda(0), counting(6));
    const DeviceTensor moved = to_copy(source, {}, Device::cuda(1));
    EXPECT_EQ(row_major_values(moved), counting(6));

    driver.work.clear();
    moved.view({3, 2}).copy_from(source.as({2, 3}).permute({1, 0}));
    ASSERT_EQ(driver.work.size(), 2U);
    EXPECT_EQ(driver.work[0].bytes, 24U);
    EXPECT_NE(driver.work[1].kernel, nullptr);
    EXPECT_EQ(driver.work[1].context->device, 1);
    EXPECT_EQ(driver.allocations.size(), 2U);
  });
}

TEST(CustomAllocator, ServesTensorsAndStagingAndGetsItsOwnMemoryBack) {
  std::map<void*, std::size_t> live;
  std::vector<std::size_t> requests;
  const auto allocate = [&](std::size_t bytes, Stream) -> void* {
    requests.push_back(bytes);
    return bytes > 256 ? nullptr : live.emplace(std::aligned_alloc(256, 256), bytes).first->first;
  };
  const auto deallocate = [&](void* pointer, std::size_t bytes, Stream) {
    EXPECT_EQ(live.extract(pointer).mapped(), bytes);
    std::free(pointer);
  };
  EXPECT_ERROR(invalid_argument, "both", set_allocator(Device::host(), {allocate, {}}));
  {
    set_allocator(Device::host(), {allocate, deallocate});
    const DeviceTensor tail = DeviceTensor::empty(Device::host(), {8}, DType::i32).slice(0, 2, 8);
    tail.copy_from_host(counting(6).data(), 24);
    tail.slice(0, 1, 6).copy_from(tail.slice(0, 0, 5));
    EXPECT_ERROR(out_of_memory, "400 bytes", DeviceTensor::empty(Device::host(), {100}, DType::i32));
    set_allocator(Device::host(), {});

    EXPECT_EQ(row_major_values(tail.deep_clone()), (Ints{0, 0, 1, 2, 3, 4}));
    EXPECT_EQ(requests, (std::vector<std::size_t>{32, 20, 400}));
    EXPECT_EQ(live.size(), 1U);
  }
  EXPECT_TRUE(live.empty());
}

}  // namespace
}  // namespace scalarjit
