#include <cstdlib>
#include <optional>
#include <set>

#include "backend/cuda/context.hpp"
#include "support/expect_error.hpp"
#include "support/fake_driver.hpp"
#include "support/plain_kernel.hpp"
#include "support/processes.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

using test::FakeDriver;
using test::with_fake_driver;

void load_and_launch_on(Device device) {
  Backend& backend = backend_for(device);
  test::launch_plain(backend, backend.load(test::plain_kernel("")), {.blocks = 5, .threads = 32}, {});
}

TEST(FakeCuda, UsesTheCallersContextOnItsOwnDeviceAndThePrimaryOneElsewhere) {
  with_fake_driver([](FakeDriver& driver) {
    CUctx_st own{0};
    FakeDriver::context_stack = {&own};
    load_and_launch_on(Device::cuda(0));
    EXPECT_EQ(driver.work.back().context, &own);
    EXPECT_EQ(driver.retained_contexts, 0);

    for (const int index : {1, 0, 1}) {
      load_and_launch_on(Device::cuda(index));
      EXPECT_EQ(driver.work.back().context, index == 0 ? &own : &driver.primary_contexts[1]);
      EXPECT_EQ(FakeDriver::context_stack, std::vector{&own});
    }
    FakeDriver::context_stack.clear();
    load_and_launch_on(Device::cuda(0));
    EXPECT_EQ(driver.work.back().context, &driver.primary_contexts.front());
    EXPECT_TRUE(FakeDriver::context_stack.empty());
    EXPECT_EQ(driver.retained_contexts, 2);
    EXPECT_EQ(driver.libraries.back(), "\177ELF");
    EXPECT_ERROR(unavailable, "cuda:2; the driver shows 2", backend_for(Device::cuda(2)));
  });
}

TEST(FakeCuda, LaunchesDependentlyFromSm90UnlessSwitchedOff) {
  with_fake_driver([](FakeDriver& driver) {
    const auto is_dependent_on = [&](int index) {
      load_and_launch_on(Device::cuda(index));
      return driver.work.back().is_dependent;
    };
    const test::ScopedSettings scope;
    scope.set(&Settings::dependent_launch, true);
    EXPECT_TRUE(is_dependent_on(0));
    EXPECT_FALSE(is_dependent_on(1));
    scope.set(&Settings::dependent_launch, false);
    EXPECT_FALSE(is_dependent_on(0));
  });
}

TEST(FakeCuda, AsksForSharedMemoryOnlyPastTheUsual) {
  with_fake_driver([](FakeDriver& driver) {
    KernelSource source = test::plain_kernel("");
    // A fallback may have shared memory of its own, which the driver would add to the other's limit.
    source.fallback_name = source.name;
    for (const int limit : {usual_shared_bytes, 100'000}) {
      source.shared_limit = limit;
      backend_for(Device::cuda(1)).load(source);
    }
    EXPECT_EQ(driver.shared_limits, (std::vector<std::pair<CUdevice, int>>{{1, 100'000}}));
  });
}

/// Makes every kind of call that a backend has, and moves 1, 2, 3 from the host through both GPUs and back.
std::vector<int> use_both_gpus(int* first, int* second) {
  Backend& backend = backend_for(Device::cuda(0));
  std::vector values = {1, 2, 3};
  std::vector<int> result(3);
  load_and_launch_on(Device::cuda(0));
  backend.transfer({first, values.data(), 12}, Device::cuda(0), Device::host(), {});
  backend.copy({first + 3, first, 12}, {});
  backend.transfer({second, first + 3, 12}, Device::cuda(1), Device::cuda(0), {});
  backend_for(Device::cuda(1)).transfer({result.data(), second, 12}, Device::host(), Device::cuda(1), {});
  backend.synchronize({});
  return result;
}

TEST(FakeCuda, NamesEachCallThatFailsAndLeaksNothing) {
  with_fake_driver([](FakeDriver& driver) {
    CUctx_st own{1};
    FakeDriver::context_stack = {&own};
    std::array<int, 6> first{};
    std::array<int, 3> second{};
    std::set<std::string> failed;
    std::string failing;
    driver.should_fail = [&](const std::string& call) {
      if (failed.insert(call).second) failing = call;
      return failing == call;
    };
    for (bool done = false; !done; failing.clear()) {
      const auto libraries = [&] { return std::ssize(driver.libraries) - driver.unloaded_libraries; };
      const auto libraries_before = libraries();
      try {
        EXPECT_EQ(use_both_gpus(first.data(), second.data()), (std::vector{1, 2, 3}));
        EXPECT_EQ(failing, "") << "its error was dropped";
        done = true;
      } catch (const Error& error) {
        ASSERT_NE(std::string(error.what()).find(failing + " failed with FAKE_ERROR"), std::string::npos)
            << error.what();
        ASSERT_NE(failing, "");
      }
      if (failing == "cuLibraryGetKernel" || failing == "cuKernelGetFunction") {
        EXPECT_EQ(libraries(), libraries_before);
      }
      EXPECT_EQ(FakeDriver::context_stack, std::vector{&own});
      EXPECT_EQ(FakeDriver::capture_mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    }
    EXPECT_EQ(failed,
              (std::set<std::string>{"cuInit", "cuDeviceGetCount", "cuDeviceGet", "cuDeviceGetAttribute",
                                     "cuDriverGetVersion", "cuCtxGetCurrent", "cuCtxGetDevice",
                                     "cuDevicePrimaryCtxRetain", "cuCtxPushCurrent", "cuLibraryLoadData",
                                     "cuLibraryGetKernel", "cuKernelGetFunction", "cuLaunchKernelEx",
                                     "cuMemcpyHtoDAsync", "cuMemcpyDtoDAsync", "cuMemcpyPeerAsync",
                                     "cuMemcpyDtoHAsync", "cuStreamSynchronize"}));
    EXPECT_EQ(driver.retained_contexts, 1);
  });
}

TEST(FakeCuda, ReportsAFailedAllocationOrRelease) {
  with_fake_driver([](FakeDriver& driver) {
    Backend& backend = backend_for(Device::cuda(0));
    void* memory = backend.allocate(8, {});
    driver.should_fail = [](const std::string& call) { return call.starts_with("cuMem"); };
    EXPECT_ERROR(driver, "cuMemFreeAsync", backend.deallocate(memory, {}));
    driver.failure = CUDA_ERROR_OUT_OF_MEMORY;
    EXPECT_ERROR(out_of_memory, "cuMemAllocAsync", backend.allocate(8, {}));
    driver.should_fail = [](const std::string&) { return false; };
    backend.deallocate(memory, {});
    EXPECT_TRUE(driver.allocations.empty());
  });
}

TEST(FakeCuda, CallsNoDriverFromAnEarlyStaticsDestructor) {
  with_fake_driver([](FakeDriver& driver) {
    // This handler stands for the driver's own, after which any call fails and would end the process.
    static std::optional<test::BackendArray<int>> survivor;
    static FakeDriver& closing = driver;
    std::atexit([] { closing.should_fail = [](const std::string&) { return true; }; });
    survivor.emplace(Device::cuda(0), std::vector{1});
    EXPECT_EQ(driver.allocations.size(), 1U);
  });
}

}  // namespace
}  // namespace scalarjit
