// A kernel that stops takes its GPU's context with it, so each of these tests has a process of its own.

#include <gmock/gmock.h>

#include "scalarjit/scalarjit.hpp"
#include "support/cuda_graph.hpp"
#include "support/devices.hpp"
#include "support/expect_error.hpp"
#include "support/processes.hpp"
#include "support/tensors.hpp"

namespace scalarjit::test {
namespace {

struct Gather {
  void run(Stream stream = {}) const { kernel({out, table, at}, {}, stream); }

  ScalarKernel kernel{"*x0 = x1(*x2)"};
  Flat<> table{Device::cuda(), counting(40)};
  Flat<> at{Device::cuda(), {1, -1205}};
  Flat<> out{Device::cuda(), Ints(2)};
};

constexpr const char* bad_coordinate =
    "coordinate -1205 is out of range for axis 0 of x1, whose extent is 40";

class Stop : public OnGpu {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    OnGpu::SetUp();
  }
};

TEST_F(Stop, OurNextWaitThrowsTheFault) {
  in_fresh_process([] {
    const Gather gather;
    gather.run();
    EXPECT_ERROR(index, bad_coordinate, gather.out.read());
    EXPECT_ERROR(index, "in '*x0 = x1(*x2)'", check_indices(Device::cuda()));
  });
}

TEST_F(Stop, AnotherLibrarysWaitPrintsTheFault) {
  const auto wait_without_us = [](const char* text) {
    const Gather gather{ScalarKernel(text)};
    gather.run();
    const ContextGuard context(Device::cuda());
    _exit(cuda_driver().context_synchronize.unchecked() == CUDA_ERROR_ASSERT ? 7 : 0);
  };
  EXPECT_EXIT(wait_without_us("*x0 = x1(*x2)"), testing::ExitedWithCode(7), bad_coordinate);
  EXPECT_EXIT(wait_without_us("*x0 = x1[*x2 > 0 ? x1.size() - 1 : INT64_MIN]"), testing::ExitedWithCode(7),
              "position -9223372036854775808 is out of range for x1, whose size is 40");
}

TEST_F(Stop, AProgramsLastCallFailsItsExit) {
  const auto call_and_exit = [] {
    const Gather gather;
    gather.run();
    std::exit(0);
  };
  EXPECT_EXIT(call_and_exit(), testing::ExitedWithCode(1), bad_coordinate);
}

TEST_F(Stop, AReplayStops) {
  in_fresh_process([] {
    const Gather gather;
    gather.at.write({1, 2});
    CudaGraph graph;
    graph.capture([&](Stream stream) { gather.run(stream); });
    graph.replay();
    EXPECT_EQ(gather.out.read(), (Ints{1, 2}));
    gather.at.write({1, -1205});
    EXPECT_ERROR(index, bad_coordinate, graph.replay());
  });
}

TEST_F(Stop, AFaultThatWaitsToBeReportedHidesNone) {
  in_fresh_process([] {
    const Gather reporting{ScalarKernel("*x0 = x1(*x2)", {.out_of_range = OutOfRange::report})};
    reporting.run();
    EXPECT_EQ(reporting.out.read(), (Ints{1, 0}));
    const Gather gather;
    gather.run();
    EXPECT_ERROR(index, "stops all work", synchronize(Device::cuda()));
  });
}

}  // namespace
}  // namespace scalarjit::test
