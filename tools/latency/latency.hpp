#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include "plan/plan.hpp"
#include "scalarjit/device.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit::latency {

/// The host time of a launch, against the driver's own for the same kernel and parameters.
void report_launch_overhead(Stream stream);

/// The host time of a first call whose kernel is on disk, in a small folder and in one of 10,000 entries.
void report_disk_hits(Stream stream);

/// The time to prepare a large graph's ops, with an empty cache and with a warm one.
void report_start_up();

/// The time to the first result of a batch that gathers and sums, whose small items all differ in layout.
void report_mixed_batch();

/// The host time of direct calls whose shapes keep changing, with background compiles.
void report_changing_shapes();

/// Whether loading a kernel waits for work on the GPU, or holds up other launches.
void report_loading(Stream stream);

/// The plan that a direct call makes for these operands, which must be aligned and of one shape.
BoundPlan plan_like_the_library(std::string_view expression, Span<TensorView> operands);

/// Three f32 matrices on the first GPU.
class Matrices {
 public:
  explicit Matrices(std::int64_t side);
  Matrices(const Matrices&) = delete;
  Matrices& operator=(const Matrices&) = delete;
  ~Matrices();

  std::vector<TensorView> views;
};

double median_of(std::vector<double> values);

template <class Action>
double microseconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace scalarjit::latency
