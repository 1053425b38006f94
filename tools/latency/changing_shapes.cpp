#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <random>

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

/// Each call's host time. The stream is drained after each, as a step of a serving loop does.
std::vector<double> host_times(const ScalarKernel& kernel, const std::vector<Operands>& calls,
                               Stream stream) {
  std::vector<double> times;
  for (const Operands& operands : calls) {
    times.push_back(microseconds_of([&] { kernel(operands, {}, stream); }));
    synchronize(Device::cuda(), stream);
  }
  return times;
}

/// The device's time for the first few calls.
double device_seconds(const std::string& text, const std::vector<Operands>& calls, const Timer& timer) {
  const ScalarKernel kernel(text);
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

void report_run(std::string_view label, DType dtype, const InputStrides& strides, const Timer& timer) {
  const auto new_tensor = [&] {
    return DeviceTensor::empty(Device::cuda(), {longest_side * longest_side}, dtype, timer.stream());
  };
  const DeviceTensor output = new_tensor();
  const DeviceTensor input = new_tensor();
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): every run has the same shapes.
  const std::string text = "*x0 = *x1";

  set_background_compile(true);
  const std::uint64_t compiles = counters().compiles;
  std::vector<double> times =
      host_times(ScalarKernel(text), draw_calls(output, input, strides, random), timer.stream());
  const double first = times.front();
  times.erase(times.begin());
  std::ranges::sort(times);
  const double settling = microseconds_of(wait_for_compiles);
  const std::uint64_t compiled = counters().compiles - compiles;

  const std::vector<Operands> later = draw_calls(output, input, strides, random);
  const double settled = device_seconds(text, later, timer);
  wait_for_compiles();
  set_background_compile(false);
  fmt::print("{:<16}{:>10.0f}{:>10.0f}{:>10.0f}{:>10.0f}{:>10}{:>12.0f}{:>10.3f}\n", label, first,
             median_of(times), times[times.size() * 99 / 100], times.back(), compiled, settling,
             device_seconds(text, later, timer) / settled);
}

}  // namespace

void report_changing_shapes() {
  fmt::print(
      "\n{} changing shapes with background_compile and a cold cache, in us of host time.\n"
      "The speed is the device's over 100 more shapes, where 1 is that without the setting.\n"
      "{:<16}{:>10}{:>10}{:>10}{:>10}{:>10}{:>12}{:>10}\n",
      shapes_in_run, "", "first", "median", "p99", "worst", "compiles", "to settle", "speed");
  const Timer timer(Device::cuda());
  report_run(
      "f16 transpose", DType::f16,
      [](std::int64_t rows, std::int64_t) {
        return std::vector<std::int64_t>{1, rows};
      },
      timer);
  report_run(
      "u8 crop", DType::u8,
      [](std::int64_t, std::int64_t) {
        return std::vector<std::int64_t>{longest_side, 1};
      },
      timer);
}

}  // namespace scalarjit::latency
