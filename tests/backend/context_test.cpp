#include "backend/cuda/context.hpp"

#include <latch>
#include <optional>
#include <thread>

#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/fake_driver.hpp"
#include "support/plain_kernel.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

using Contexts = test::OnGpu;
using Lifetimes = test::OnEachDevice;
using test::BackendArray;
using test::FakeDriver;

constexpr int cold_threads = 16;

/// Each new thread adds to its own element, with a kernel of its own of the same new text.
void call_cold_from_new_threads(const BackendArray<int>& values) {
  std::latch start(cold_threads);
  std::vector<std::jthread> threads;
  threads.reserve(cold_threads);
  for (int k = 0; k < cold_threads; ++k) {
    threads.emplace_back([&, k] {
      start.arrive_and_wait();
      ScalarKernel("*x0 += 7002")({values.view({cold_threads}).slice(0, k, k + 1)});
    });
  }
}

TEST_P(Lifetimes, NewThreadsShareOneCompile) {
  const test::ScopedSettings scope;
  const BackendArray<int> values(device(), std::vector(cold_threads, 1));
  const Counters before = counters();
  call_cold_from_new_threads(values);
  EXPECT_EQ(values.read(), std::vector(cold_threads, 7003));
  EXPECT_EQ(counters().compiles, before.compiles + 1);
  EXPECT_EQ(counters().memory_hits, before.memory_hits + cold_threads - 1);
  EXPECT_EQ(counters().disk_hits, before.disk_hits);
}

TEST_P(Lifetimes, ExitIsCleanWithKernelsAndMemoryInStaticObjects) {
  static std::optional<BackendArray<int>> values;
  static const ScalarKernel kernel("*x0 += 7003");
  test::in_fresh_process([] {
    values.emplace(device(), std::vector{1});
    kernel({values->view({1})});
    EXPECT_EQ(values->read(), std::vector{7004});
  });
}

INSTANTIATE_ON_EACH_GPU(Lifetimes);

TEST_F(Contexts, AKernelRunsInEachAndLeavesTheCurrentOneAlone) {
  const Driver& driver = cuda_driver();
  const DriverCall<PFN_cuCtxCreate_v3020> create(driver.lookup, "cuCtxCreate", 3020);
  const DriverCall<PFN_cuCtxDestroy_v4000> destroy(driver.lookup, "cuCtxDestroy", 4000);
  const BackendArray<int> values(Device::cuda(), {0, 1});
  const ScalarKernel add("*x0 += 10");
  const auto add_in = [&](CUcontext expected) {
    add({values.view({2})});
    synchronize(Device::cuda());
    CUcontext current = nullptr;
    driver.context_current(&current);
    EXPECT_EQ(current, expected);
  };

  // A new thread, because this one may have a current context already.
  std::jthread([&] {
    add_in(nullptr);
    CUcontext own = nullptr;
    create(&own, 0, gpu_for(Device::cuda()).handle());
    add_in(own);
    driver.context_pop(&own);
    add_in(nullptr);
    driver.context_push(own);
    add_in(own);
    destroy(own);
    add_in(nullptr);
  }).join();
  EXPECT_EQ(values.read(), (std::vector{50, 51}));
}

TEST(FakeContexts, NewThreadsNeedNone) {
  test::with_fake_driver([](FakeDriver& driver) {
    const BackendArray<int> values(Device::cuda(), std::vector(cold_threads, 1));
    driver.work.clear();
    call_cold_from_new_threads(values);
    EXPECT_EQ(driver.work.size(), cold_threads);
    EXPECT_EQ(driver.libraries.size(), 1U);
    EXPECT_EQ(driver.retained_contexts, 1);
  });
}

TEST(FakeContexts, AKernelRunsOnEachDeviceInTurn) {
  test::with_fake_driver([](FakeDriver& driver) {
    const ScalarKernel add("*x0 += 1");
    for (const int index : {0, 1, 0, 1}) {
      const BackendArray<int> values(Device::cuda(index), {1, 2});
      add({values.view({2})});
      EXPECT_EQ(driver.work.back().context->device, index);
      EXPECT_EQ(driver.work.back().kernel, &driver.libraries.at(index));
      EXPECT_TRUE(FakeDriver::context_stack.empty());
    }
    EXPECT_EQ(counters().compiles, 2U);
  });
}

TEST(FakeContexts, AFailedCallFreesItsStagingAndTheNextOneWorks) {
  test::with_fake_driver([](FakeDriver& driver) {
    const BackendArray<int> matrix(Device::cuda(), {0, 1, 2, 3});
    const ScalarKernel add("*x0 += *x1");
    const auto add_transpose = [&] { add({matrix.view({2, 2}), matrix.view({2, 2}).permute({1, 0})}); };
    for (const std::string failing :
         {"cuLibraryLoadData", "cuKernelGetFunction", "cuMemAllocAsync", "cuLaunchKernelEx"}) {
      driver.should_fail = [=](const std::string& call) { return call == failing; };
      EXPECT_ERROR(driver, failing, add_transpose());
      EXPECT_EQ(driver.allocations.size(), 1U) << failing;
    }
    driver.should_fail = [](const std::string&) { return false; };
    driver.work.clear();
    add_transpose();
    EXPECT_EQ(driver.work.size(), 2U);
    EXPECT_EQ(driver.allocations.size(), 1U);
  });
}

}  // namespace
}  // namespace scalarjit
