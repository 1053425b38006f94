#include <fmt/core.h>

#include <random>

#include "latency/latency.hpp"
#include "scalarjit/scalarjit.hpp"

namespace scalarjit::latency {

void report_mixed_batch() {
  constexpr std::int64_t count = 207;
  constexpr std::int64_t most_rows = 100;
  constexpr std::int64_t most_columns = 200;
  const Device gpu = Device::cuda();
  const DeviceTensor sums = DeviceTensor::empty(gpu, {count * most_rows}, DType::f32);
  // Zeros serve as values and as coordinates.
  const DeviceTensor zeros = DeviceTensor::empty(gpu, {2 * most_rows * most_columns}, DType::i32);
  fill(zeros, 0);

  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): every run has the same shapes.
  const auto between = [&](std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  std::vector<BatchItem> items;
  for (std::int64_t k = 0; k < count; ++k) {
    const std::int64_t rows = between(1, most_rows);
    const std::int64_t columns = between(1, most_columns);
    const auto any_layout = [&] {
      const std::int64_t gap = between(0, 3);
      return between(0, 1) == 0 ? StridedShape({rows, columns}, {columns + gap, 1}, gap)
                                : StridedShape({rows, columns}, {1, rows + gap});
    };
    items.push_back({{{sums.data(), DType::f32, {{rows, 1}, {1, 1}, k * most_rows}, gpu},
                      {zeros.data(), DType::f32, {between(2, 999)}, gpu},
                      {zeros.data(), DType::i32, any_layout(), gpu},
                      {zeros.data(), DType::f32, any_layout(), gpu}}});
  }

  const ScalarKernel kernel("*x0 = reduce_sum(x1(*x2) * *x3)", {.reduce_axes = {-1}});
  const std::uint64_t compiles = counters().compiles;
  const double microseconds = microseconds_of([&] {
    kernel.batch(items);
    synchronize(gpu);
  });
  fmt::print("\nA batch of {} items in varied layouts takes {:.2f} s to its first result, with {} compiles\n",
             count, microseconds / 1e6, counters().compiles - compiles);
}

}  // namespace scalarjit::latency
