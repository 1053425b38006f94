// Measures the host's time for launches and for disk hits on the first GPU. It takes no arguments.

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "backend/cuda/driver.hpp"
#include "bench/timer.hpp"
#include "compile/files.hpp"
#include "latency/latency.hpp"
#include "runtime/backend.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::latency {

BoundPlan plan_like_the_library(std::string_view expression, Span<TensorView> operands, Form form) {
  Call call;
  call.expression = scan_expression(expression);
  for (const TensorView& operand : operands) call.operands.push_back({operand.dtype, operand.shape});
  call.extents.assign(operands[0].shape.extents().begin(), operands[0].shape.extents().end());
  return make_plan(call, {.architecture = backend_for(Device::cuda()).architecture(), .form = form});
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

void report_latencies() {
  const ScratchFolder cache;
  Settings changed = settings();
  changed.cache_dir = cache.path();
  set_settings(changed);

  const Timer queue(Device::cuda());
  fmt::print("{}, driver for CUDA {}\n", cuda_device_name(0), cuda_driver_version());
  report_launch_overhead(queue.stream());
  report_disk_hits(queue.stream());
}

}  // namespace
}  // namespace scalarjit::latency

int main() try {
  scalarjit::latency::report_latencies();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
