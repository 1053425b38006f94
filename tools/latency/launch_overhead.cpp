#include <fmt/core.h>

#include <array>

#include "backend/cuda/driver.hpp"
#include "core/fail.hpp"
#include "latency/latency.hpp"
#include "runtime/kernel_store.hpp"
#include "runtime/prepared_op.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::latency {
namespace {

constexpr std::string_view sum_expression = "*x0 = *x1 + *x2";
constexpr int overhead_rounds = 301;
/// Few enough that the stream's queue never fills, which would time the GPU in place of the host.
constexpr int launches_in_round = 200;

/// cuLaunchKernelEx with everything worked out beforehand.
class BareLaunch {
 public:
  BareLaunch(const LoadedPlan& loaded, Span<TensorView> operands, Stream stream)
      : kernel_(static_cast<CUfunction>(loaded.kernel.handle)) {
    const Backend& backend = backend_for(Device::cuda());
    const Geometry geometry = bind_kernel(loaded.plan, {operands[0].data, operands[1].data, operands[2].data},
                                          {}, {}, parameters_.data());
    attribute_.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attribute_.value.programmaticStreamSerializationAllowed = 1;
    const bool is_dependent = backend.architecture().capability >= 90 && settings().dependent_launch;
    configuration_ = {geometry.blocks,
                      1,
                      1,
                      geometry.threads,
                      1,
                      1,
                      geometry.shared_bytes,
                      stream.handle(),
                      &attribute_,
                      is_dependent ? 1U : 0U};
  }

  void operator()() {
    void* parameters = parameters_.data();
    driver_.launch_kernel(&configuration_, kernel_, &parameters, nullptr);
  }

 private:
  alignas(16) std::array<std::byte, max_parameter_bytes> parameters_{};
  const Driver& driver_ = cuda_driver();
  CUfunction kernel_;
  CUlaunchAttribute attribute_{};
  CUlaunchConfig configuration_{};
};

/// What a direct call has just run for these operands.
LoadedPlan plan_of_direct_call(Span<TensorView> operands) {
  const BoundPlan plan = plan_like_the_library(sum_expression, operands);
  const std::uint64_t hits = counters().memory_hits;
  const LoadedKernel kernel = find_or_load(backend_for(Device::cuda()), *plan.spec);
  if (counters().memory_hits == hits) fail(ErrorCode::invalid_argument, "the library ran another kernel");
  return {plan, kernel};
}

/// The two take turns, each going first in half of the rounds, so that drift affects both alike.
template <class Launch>
void compare_with_bare(std::string_view label, const Launch& launch, const LoadedPlan& loaded,
                       Span<TensorView> operands, Stream stream) {
  BareLaunch bare(loaded, operands, stream);
  const auto time_round = [&](auto& action) {
    const double total = microseconds_of([&] {
      for (int k = 0; k < launches_in_round; ++k) action();
    });
    synchronize(Device::cuda(), stream);
    return total / launches_in_round;
  };

  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> extra;
  for (int round = 0; round < overhead_rounds; ++round) {
    if (round % 2 == 0) theirs.push_back(time_round(bare));
    ours.push_back(time_round(launch));
    if (round % 2 == 1) theirs.push_back(time_round(bare));
    extra.push_back(ours.back() - theirs.back());
  }
  fmt::print("{:<36}{:>10.3f}{:>10.3f}{:>+10.3f}\n", label, median_of(ours), median_of(theirs),
             median_of(extra));
}

}  // namespace

void report_launch_overhead(Stream stream) {
  fmt::print("\nHost time of a launch in us: medians of {} rounds of {}\n", overhead_rounds,
             launches_in_round);
  fmt::print("{:<36}{:>10}{:>10}{:>10}\n", sum_expression, "scalarjit", "bare", "extra");
  const ScalarKernel sum(sum_expression);
  for (const std::int64_t side : {32, 512}) {
    const Matrices matrices(side);
    const std::vector<TensorView>& operands = matrices.views;
    const Layout layout = operands[0].layout();
    const PreparedOp op = sum.prepare(Device::cuda(), {layout, layout, layout});
    const std::array pointers = {operands[0].data, operands[1].data, operands[2].data};
    compare_with_bare(
        fmt::format("PreparedOp::run, {0} x {0}", side), [&] { op.run({.pointers = pointers}, stream); },
        PreparedOp::State::of(op).step[0], operands, stream);
    sum(operands, {}, stream);
    compare_with_bare(
        fmt::format("direct call, {0} x {0}", side), [&] { sum(operands, {}, stream); },
        plan_of_direct_call(operands), operands, stream);
  }
}

}  // namespace scalarjit::latency
