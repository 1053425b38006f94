// Measures the host's time on the first GPU. Its arguments pick among the reports, and the default is all.

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "backend/cuda/driver.hpp"
#include "bench/timer.hpp"
#include "compile/files.hpp"
#include "core/fail.hpp"
#include "latency/latency.hpp"
#include "plan/broadcast.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::latency {

BoundPlan plan_like_the_library(std::string_view expression, Span<TensorView> operands) {
  std::vector<Layout> layouts;
  for (const TensorView& operand : operands) layouts.push_back({operand.dtype, operand.shape});
  const Call call = make_call(read_expression(expression), layouts);
  return make_plan(call,
                   {.architecture = backend_for(Device::cuda()).architecture(), .form = Form::run_time});
}

Matrices::Matrices(std::int64_t side) {
  for (int k = 0; k < 3; ++k) {
    views.push_back(
        {backend_for(Device::cuda()).allocate(side * side * sizeof(float), {}), DType::f32, {side, side}});
  }
  synchronize(Device::cuda());
}

Matrices::~Matrices() {
  for (const TensorView& view : views) backend_for(Device::cuda()).deallocate(view.data, {});
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

namespace {

void report_latencies(const std::vector<std::string_view>& wanted) {
  const ScratchFolder cache;
  Settings changed = settings();
  changed.cache_dir = cache.path();
  set_settings(changed);

  const Timer queue(Device::cuda());
  fmt::print("{}, driver for CUDA {}\n", cuda_device_name(0), cuda_driver_version());
  const std::map<std::string_view, std::function<void()>> reports = {
      {"launches", [&] { report_launch_overhead(queue.stream()); }},
      {"changing-shapes", report_changing_shapes},
      {"loading", [&] { report_loading(queue.stream()); }},
      {"start-up", report_start_up},
      {"mixed-batch", report_mixed_batch},
      {"disk-hits", [&] { report_disk_hits(queue.stream()); }}};
  for (const std::string_view name : wanted) {
    const auto report = reports.find(name);
    if (report == reports.end()) {
      std::string known;
      for (const auto& each : reports) known.append(" ").append(each.first);
      fail(ErrorCode::invalid_argument, "there is no report '{}'; pick from{}", name, known);
    }
    report->second();
  }
}

}  // namespace
}  // namespace scalarjit::latency

int main(int argc, char** argv) try {
  std::vector<std::string_view> wanted(argv + 1, argv + argc);
  // The disk hits come last, because they crowd the cache.
  if (wanted.empty())
    wanted = {"launches", "start-up", "mixed-batch", "changing-shapes", "loading", "disk-hits"};
  scalarjit::latency::report_latencies(wanted);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
