// Measures what the planner decides about a caller's waiting: its own time, the kernels that changing shapes
// take, and the time to compile long texts. It takes no arguments and needs no GPU.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>
#include <random>

#include "bench/case_kernel.hpp"
#include "bench/changing_shapes.hpp"
#include "cases/random_cases.hpp"
#include "codegen/render.hpp"
#include "compile/nvrtc.hpp"
#include "core/text.hpp"

namespace scalarjit {
namespace {

template <class Action>
double milliseconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void report_planning() {
  fmt::print("Planning 1,000 random cases in ms, each the least of 3\n{:<40}{:>10}{:>10}{:>10}\n", "",
             "median", "99th", "worst");
  for (const bool direct : {false, true}) {
    std::vector<double> times;
    for (Case& item : random_cases(1000, 7)) {
      item.direct = direct;
      const Call call = planner_input(item);
      const auto time = [&] { return milliseconds_of([&] { make_plan(call, plan_options(item, {})); }); };
      times.push_back(std::min({time(), time(), time()}));
    }
    std::ranges::sort(times);
    fmt::print("{:<40}{:>10.2f}{:>10.2f}{:>10.2f}\n", direct ? "direct call" : "prepared op", times[499],
               times[989], times[999]);
  }
}

void report_kernel_counts() {
  fmt::print("\n{:<72}{:>10}{:>10}{:>10}", "2,000 direct calls, with extents from 1 up to those shown",
             "kernels", "median ms", "99th");
  std::vector<ChangingCall> all = changing_calls();
  std::ranges::move(random_changing_calls(40, 1), std::back_inserter(all));
  for (const ChangingCall& changing : all) {
    const PlanningCost cost = plan_calls(changing, 2000);
    fmt::print("\n{:<72}{:>10}{:>10.2f}{:>10.2f}",
               fmt::format("{} {}", changing.name, tuple_text(changing.most)), cost.kernels,
               cost.milliseconds[999], cost.milliseconds[1979]);
  }
}

Case sines_on_a_transpose(int sines, DType dtype) {
  Case item;
  item.name = fmt::format("{} sines on a transposed {} matrix", sines, name_of(dtype));
  item.expression =
      fmt::format("float t = *x1; for (int k = 0; k < {}; ++k) t = sinf(t) + k; *x0 = t;", sines);
  item.shape = {4099, 4097};
  item.operands = {{dtype, StridedShape::row_major(item.shape)},
                   {dtype, StridedShape(item.shape, {1, 4099})}};
  return item;
}

Case sum_at_the_limits(DType dtype, bool direct) {
  Case item;
  item.name = fmt::format("rank 32, 32 {} operands, {}", name_of(dtype), direct ? "direct" : "prepared");
  item.expression = "*x0 = 0";
  item.direct = direct;
  item.shape.assign(max_rank, 2);
  item.operands = {{dtype, StridedShape::row_major(item.shape)}};
  std::vector<int> order(max_rank);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 engine;  // NOLINT(*-msc32-c, *-msc51-cpp): every run has the same case.
  for (int k = 1; k < 32; ++k) {
    std::ranges::shuffle(order, engine);
    item.expression += fmt::format(" + *x{}", k);
    item.operands.push_back({dtype, item.operands[0].shape.permute(order)});
  }
  return item;
}

void report_compiles() {
  fmt::print("\n\nPlanning and compiling for sm_90, in ms\n");
  for (const Case& item : {sines_on_a_transpose(10, DType::f16), sines_on_a_transpose(10, DType::u8),
                           sines_on_a_transpose(100, DType::f16), sines_on_a_transpose(100, DType::u8),
                           sum_at_the_limits(DType::u8, false), sum_at_the_limits(DType::u8, true),
                           sum_at_the_limits(DType::f32, true)}) {
    fmt::print("{:<40}{:>10.0f}\n", item.name,
               milliseconds_of([&] { compile(nvrtc_recipe(render(*plan_of(item, {}).spec), {})); }));
  }
}

}  // namespace
}  // namespace scalarjit

int main() try {
  scalarjit::report_planning();
  scalarjit::report_kernel_counts();
  scalarjit::report_compiles();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
