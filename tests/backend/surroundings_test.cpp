// Drivers, devices and processes other than the usual ones.

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "scalarjit/copy.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/fake_driver.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"
#include "support/tensors.hpp"

namespace scalarjit {
namespace {

using Surroundings = test::OnGpu;
using test::FakeDriver;
using test::Flat;
using test::Ints;

/// Moves each of four elements but the last up by one place, which takes staging.
void shift_up(const Flat<>& memory, Stream stream = {}) {
  copy_(memory.as({4}).slice(0, 1, 4), memory.as({4}).slice(0, 0, 3), stream);
}

TEST(FakeSurroundings, StagingWorksWithoutMemoryPools) {
  test::with_fake_driver([](FakeDriver& driver) {
    driver.has_memory_pools = false;
    const Flat memory(Device::cuda(), test::counting(4));
    shift_up(memory);
    EXPECT_EQ(memory.read(), (Ints{0, 0, 1, 2}));
    CUstream_st captured{&driver.primary_contexts.front(), true};
    EXPECT_ERROR(unavailable, "no memory pools", shift_up(memory, &captured));
    EXPECT_EQ(driver.allocations.size(), 1U);
  });
}

TEST(FakeSurroundings, StagingIsLoggedOnceWithItsSize) {
  test::with_fake_driver([](FakeDriver&) {
    const test::ScopedSettings scope;
    const Flat memory(Device::cuda(), test::counting(1000));
    const ScalarKernel kernel("x0[i] = x1[i + 1]", {.kinds = {OperandKind::raw_out, OperandKind::raw}});
    for (int call = 0; call < 2; ++call) kernel.with_shape({4})({memory, memory});
    ASSERT_EQ(scope.messages().size(), 1U);
    EXPECT_NE(scope.messages()[0].find("all 4000 bytes"), std::string::npos);
  });
}

TEST(FakeSurroundings, AFailedAllocationGivesItsSize) {
  test::with_fake_driver([](FakeDriver& driver) {
    const Flat memory(Device::cuda(), test::counting(4));
    driver.should_fail = [](const std::string& call) { return call == "cuMemAllocAsync"; };
    driver.failure = CUDA_ERROR_OUT_OF_MEMORY;
    EXPECT_ERROR(out_of_memory, "12 bytes on cuda:0", shift_up(memory));
  });
}

TEST(FakeSurroundings, ADirectCallTakesTwoPassesIfItCanHaveTheMemory) {
  test::with_fake_driver([](FakeDriver& driver) {
    const StridedShape cube = StridedShape::row_major({255, 255, 255});
    const DeviceTensor out = DeviceTensor::empty(Device::cuda(), cube.extents(), DType::u8);
    const DeviceTensor in = DeviceTensor::empty(Device::cuda(), cube.extents(), DType::u8);
    const ScalarKernel kernel("*x0 = *x1 * *x2 + *x3");
    const auto launches = [&] {
      driver.work.clear();
      kernel({out, in.permute({2, 0, 1}), in.permute({1, 2, 0}), in.permute({2, 1, 0})});
      return driver.work.size();
    };
    EXPECT_EQ(launches(), 2U);
    driver.should_fail = [](const std::string& call) { return call == "cuMemAllocAsync"; };
    driver.failure = CUDA_ERROR_OUT_OF_MEMORY;
    EXPECT_EQ(launches(), 1U);
  });
}

TEST(FakeSurroundings, AStreamOfAnotherGpuIsRefused) {
  test::with_fake_driver([](FakeDriver& driver) {
    const Flat memory(Device::cuda(0), test::counting(4));
    const Flat other(Device::cuda(0), test::counting(4));
    driver.work.clear();
    CUstream_st foreign{&driver.primary_contexts[1]};
    const std::string cause = "belongs to cuda:1, but the work is on cuda:0";
    EXPECT_ERROR(invalid_argument, cause, fill(memory, 1, &foreign));
    EXPECT_ERROR(invalid_argument, cause, copy_(memory, other, &foreign));
    EXPECT_ERROR(invalid_argument, cause, shift_up(memory, &foreign));
    EXPECT_TRUE(driver.work.empty());
    EXPECT_TRUE(FakeDriver::context_stack.empty());

    CUctx_st second_context{0};
    CUstream_st local{&second_context};
    fill(memory, 1, &local);
    EXPECT_EQ(driver.work.size(), 1U);
  });
}

TEST(FakeSurroundings, LargeParametersNameTheDriverThatTheyNeed) {
  test::with_fake_driver([](FakeDriver& driver) {
    driver.version = 12000;
    std::string text = "*x0 = 0";
    std::vector<int> order = test::counting(20);
    const Flat memory(Device::cuda(), Ints(2 << 20));
    const StridedShape cube = StridedShape::row_major(std::vector<std::int64_t>(20, 2));
    std::vector<TensorView> views = {memory.as({cube.extents(), cube.strides(), 1 << 20})};
    std::vector<Scalar> scalars(32, 0);
    for (int k = 1; k < 32; ++k) {
      text += fmt::format(" + *x{}", k);
      std::ranges::reverse(order.begin(), order.begin() + 20 - k % 7);
      views.push_back(memory.as(cube.permute(order)));
    }
    for (int axis = 0; axis < 20; ++axis) text += fmt::format(" + i{}", axis);
    const ScalarKernel kernel(text, {.scalars = std::vector(32, DType::c128),
                                     .tuning = {Schedule::direct, std::vector<std::int64_t>(20, 1)}});
    EXPECT_ERROR(unavailable, "a driver for CUDA 12.1", kernel(views, scalars));
    EXPECT_EQ(counters().compiles, 0U);
  });
}

TEST(FakeSurroundings, ADriverThatForkHasLeftUnusableIsNamed) {
  test::with_fake_driver([](FakeDriver& driver) {
    const Flat memory(Device::cuda(), test::counting(4));
    driver.failure = CUDA_ERROR_NOT_INITIALIZED;
    const pid_t child = test::start_child([&] {
      driver.should_fail = [](const std::string&) { return true; };
      return test::throws(ErrorCode::driver, "a child of fork", [&] { shift_up(memory); }) ? 0 : 1;
    });
    EXPECT_EQ(test::finish_child(child), 0);
  });
}

TEST_F(Surroundings, AChildOfForkIsToldWhyItCannotUseTheGpu) {
  const Flat memory(Device::cuda(), test::counting(4));
  const PreparedOp op = ScalarKernel("*x0 = 7").prepare(Device::cuda(), {{DType::i32, {4}}});
  const pid_t child = test::start_child([&] {
    const auto names_fork = [](const auto& action) {
      return bool(test::throws(ErrorCode::driver, "a child of fork", action));
    };
    return names_fork([&] { shift_up(memory); }) && names_fork([&] { op.run({{memory.data()}}); }) &&
                   names_fork([&] { ScalarKernel("*x0 = 8")({memory}); }) &&
                   names_fork([] { synchronize(Device::cuda()); })
               ? 0
               : 1;
  });
  EXPECT_EQ(test::finish_child(child), 0);
}

TEST_F(Surroundings, StagingLeavesAnotherThreadsCaptureWhole) {
  const Flat staged(Device::cuda(), test::counting(4));
  const Flat captured(Device::cuda(), Ints(4, 0));
  const ContextGuard context(Device::cuda());
  CUstream own = nullptr;
  cuda_driver().stream_create(&own, CU_STREAM_NON_BLOCKING);
  test::CudaGraph graph;
  graph.capture([&](Stream stream) {
    fill(captured, 5, stream);
    std::jthread([&] {
      Ints seen(4);
      EXPECT_NO_THROW(shift_up(staged, own));
      EXPECT_NO_THROW(copy_({seen.data(), DType::i32, {4}, Device::host()}, staged, own));
      EXPECT_EQ(seen, (Ints{0, 0, 1, 2}));
    }).join();
  });
  cuda_driver().stream_destroy(own);
  graph.replay();
  EXPECT_EQ(captured.read(), Ints(4, 5));
}

}  // namespace
}  // namespace scalarjit
