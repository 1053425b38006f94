#include "scalarjit/allocator.hpp"

#include <gtest/gtest.h>

#include <new>

#include "scalarjit/copy.hpp"
#include "support/fake_driver.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

/// Counts what it lends, for as long as it is the device's allocator.
class CountingAllocator {
 public:
  explicit CountingAllocator(Device device) : device_(device) {
    const auto allocate = [this](std::size_t bytes, Stream) {
      ++loans;
      return operator new(bytes, std::align_val_t(256));
    };
    const auto deallocate = [](void* pointer, std::size_t, Stream) {
      operator delete(pointer, std::align_val_t(256));
    };
    set_allocator(device, {allocate, deallocate});
  }
  ~CountingAllocator() { set_allocator(device_, {}); }
  CountingAllocator(const CountingAllocator&) = delete;
  CountingAllocator& operator=(const CountingAllocator&) = delete;

  int loans = 0;

 private:
  Device device_;
};

void copy_with_staging(const test::Flat<>& memory, Stream stream) {
  copy_(memory.as({4}).slice(0, 1, 4), memory.as({4}).slice(0, 0, 3), stream);
}

TEST(CustomAllocator, LendsNothingToAGraph) {
  test::with_fake_driver([](test::FakeDriver& driver) {
    const test::Flat memory(Device::cuda(), test::counting(4));
    std::vector<float> floats(4);
    const TensorView host{floats.data(), DType::f32, {4}, Device::host()};
    for (const bool is_capturing : {false, true}) {
      CountingAllocator allocator(Device::cuda());
      CUstream_st stream{&driver.primary_contexts.front(), is_capturing};
      copy_with_staging(memory, &stream);
      copy_(memory.as({4}), host, &stream, true);
      copy_(host, memory.as({4}), &stream, true);
      EXPECT_EQ(allocator.loans, is_capturing ? 0 : 3);
    }
    EXPECT_EQ(driver.allocations.size(), 1U);
  });
}

TEST(CustomAllocator, LendsNothingToThePerThreadStream) {
  const test::Flat memory(Device::host(), test::counting(4));
  CountingAllocator allocator(Device::host());
  copy_with_staging(memory, CU_STREAM_PER_THREAD);
  EXPECT_EQ(allocator.loans, 0);
  copy_with_staging(memory, {});
  EXPECT_EQ(allocator.loans, 1);
}

}  // namespace
}  // namespace scalarjit
