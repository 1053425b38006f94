#pragma once

#include <gtest/gtest.h>

#include <string>

#include "scalarjit/device.hpp"

/// Leaves a test, or a fixture's SetUp, where there is no GPU.
#define SKIP_WITHOUT_GPU() \
  if (::scalarjit::cuda_device_count() == 0) GTEST_SKIP() << "needs a GPU"

namespace scalarjit::test {

/// A fixture whose TEST_Ps run on the CPU, the simulator or the first GPU:
///
///     using Copy = test::OnEachDevice;
///     TEST_P(Copy, Works) { ... device() ... }
///     INSTANTIATE_ON_EACH_DEVICE(Copy);
class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (!device().is_gpu()) return;
    SKIP_WITHOUT_GPU();
  }

  static Device device() { return GetParam(); }
};

/// A fixture whose tests all need a GPU.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }
};

inline std::string device_label(const testing::TestParamInfo<Device>& info) {
  return info.param.is_gpu() ? "cuda" : to_string(info.param);
}

}  // namespace scalarjit::test

namespace scalarjit {

inline void PrintTo(const Device& device, std::ostream* stream) { *stream << to_string(device); }

}  // namespace scalarjit

#define INSTANTIATE_ON(suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), ::scalarjit::test::device_label)

#define INSTANTIATE_ON_EACH_DEVICE(suite)                                              \
  INSTANTIATE_ON(suite, ::scalarjit::Device::host(), ::scalarjit::Device::simulator(), \
                 ::scalarjit::Device::cuda())

/// For tests of a GPU's plans, which the simulator runs where there is no GPU.
#define INSTANTIATE_ON_EACH_GPU(suite) \
  INSTANTIATE_ON(suite, ::scalarjit::Device::simulator(), ::scalarjit::Device::cuda())

/// For tests that need only a result, which the CPU gives sooner than the simulator.
#define INSTANTIATE_ON_CPU_AND_GPU(suite) \
  INSTANTIATE_ON(suite, ::scalarjit::Device::host(), ::scalarjit::Device::cuda())
