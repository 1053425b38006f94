#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <random>
#include <thread>

#include "bench/timer.hpp"
#include "latency/latency.hpp"
#include "scalarjit/device_tensor.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::latency {
namespace {

constexpr std::size_t shapes_in_run = 2000;
constexpr std::int64_t longest_side = 4096;

using Operands = std::vector<TensorView>;

/// The input's strides, for its extents.
using InputStrides = std::function<std::vector<std::int64_t>(std::int64_t rows, std::int64_t columns)>;

std::vector<Operands> draw_calls(const DeviceTensor& output, const DeviceTensor& input,
                                 const InputStrides& strides, std::mt19937& random) {
  std::uniform_int_distribution<std::int64_t> side(longest_side / 4, longest_side);
  std::vector<Operands> calls(shapes_in_run);
  for (Operands& operands : calls) {
    const std::vector<std::int64_t> extents = {side(random), side(random)};
    operands = {{output.data(), output.dtype(), StridedShape::row_major(extents), output.device()},
                {input.data(), input.dtype(), {extents, strides(extents[0], extents[1])}, input.device()}};
  }
  return calls;
}

/// Each call's host time. As in a serving loop, the stream drains and a moment passes between calls.
std::vector<double> host_times(const ScalarKernel& kernel, const std::vector<Operands>& calls,
                               Stream stream) {
  std::vector<double> times;
  for (const Operands& operands : calls) {
    times.push_back(microseconds_of([&] { kernel(operands, {}, stream); }));
    synchronize(Device::cuda(), stream);
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return times;
}

/// The device's time for the first few calls.
double device_seconds(const ScalarKernel& kernel, const std::vector<Operands>& calls, const Timer& timer) {
  double seconds = 0;
  for (std::size_t k = 0; k < 100; ++k) {
    seconds += timer.seconds([&](Stream stream) { kernel(calls[k], {}, stream); });
  }
  return seconds;
}

void set_background_compile(bool is_on) {
  Settings changed = settings();
  changed.background_compile = is_on;
  set_settings(changed);
}

void report_run(std::string_view label, const std::string& text, const KernelOptions& options, DType dtype,
                const InputStrides& strides, const Timer& timer) {
  const auto new_tensor = [&] {
    return DeviceTensor::empty(Device::cuda(), {longest_side * longest_side}, dtype, timer.stream());
  };
  const DeviceTensor output = new_tensor();
  const DeviceTensor input = new_tensor();
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): every run has the same shapes.

  set_background_compile(true);
  const ScalarKernel kernel(text, options);
  kernel(draw_calls(output, input, strides, random).front(), {}, timer.stream());
  for (const std::string_view state : {"cold", "settled"}) {
    const std::uint64_t compiles = counters().compiles;
    std::vector<double> times =
        host_times(kernel, draw_calls(output, input, strides, random), timer.stream());
    std::ranges::sort(times);
    wait_for_compiles();
    fmt::print("{:<16}{:<10}{:>10.0f}{:>10.0f}{:>10.0f}{:>10}\n", label, state, median_of(times),
               times[times.size() * 99 / 100], times.back(), counters().compiles - compiles);
  }

  const std::vector<Operands> later = draw_calls(output, input, strides, random);
  const double when_new = device_seconds(kernel, later, timer);
  wait_for_compiles();
  const double when_seen = device_seconds(kernel, later, timer);
  set_background_compile(false);
  const double usual = device_seconds(ScalarKernel(text, options), later, timer);
  fmt::print(
      "{:<16}runs 100 more shapes at {:.3f} of the usual speed when they are new, and then at {:.3f}\n",
      label, usual / when_new, usual / when_seen);
}

}  // namespace

void report_changing_shapes() {
  fmt::print(
      "\n{} changing shapes with background_compile, after one call, in us of host time\n"
      "{:<26}{:>10}{:>10}{:>10}{:>10}\n",
      shapes_in_run, "", "median", "p99", "worst", "compiles");
  const Timer timer(Device::cuda());
  using Strides = std::vector<std::int64_t>;
  const auto dense = [](std::int64_t /*rows*/, std::int64_t columns) { return Strides{columns, 1}; };
  const auto transposed = [](std::int64_t rows, std::int64_t /*columns*/) { return Strides{1, rows}; };
  const auto cropped = [](std::int64_t /*rows*/, std::int64_t /*columns*/) {
    return Strides{longest_side, 1};
  };
  report_run("f16 transpose", "*x0 = *x1", {}, DType::f16, transposed, timer);
  report_run("u8 crop", "*x0 = *x1", {}, DType::u8, cropped, timer);
  report_run("f16 softmax", "auto e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e);",
             {.reduce_axes = {-1}}, DType::f16, dense, timer);
  report_run("f16 fast_math", "*x0 = tanh(*x1)", {.fast_math = true}, DType::f16, transposed, timer);
}

}  // namespace scalarjit::latency
