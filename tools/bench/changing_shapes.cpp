#include "bench/changing_shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <random>
#include <set>

#include "bench/case_kernel.hpp"
#include "plan/compile_budget.hpp"

namespace scalarjit {
namespace {

Case direct_case(std::string text, DType dtype, const StridedShape& output, const StridedShape& input) {
  Case item;
  item.expression = std::move(text);
  item.direct = true;
  item.shape.assign(input.extents().begin(), input.extents().end());
  item.operands = {{dtype, output}, {dtype, input}};
  return item;
}

Case copy_of(DType dtype, const StridedShape& input) {
  return direct_case("*x0 = *x1", dtype, StridedShape::row_major(input.extents()), input);
}

std::function<Case(const CallShape&)> permuting(DType dtype, const std::vector<int>& order) {
  return [=](const CallShape& extents) {
    return copy_of(dtype, StridedShape::row_major(extents).permute(order));
  };
}

std::function<Case(const CallShape&)> reducing(const std::string& text, int axis, bool keeps_shape,
                                               std::int64_t pitch) {
  return [=](const CallShape& extents) {
    CallShape output = extents;
    if (!keeps_shape) output[axis] = 1;
    Case item = direct_case(text, DType::f32, StridedShape::row_major(output),
                            StridedShape(extents, {std::max(pitch, extents[1]), 1}));
    item.options.reduce_axes = {axis};
    return item;
  };
}

}  // namespace

std::vector<ChangingCall> changing_calls() {
  const std::string sum = "*x0 = reduce_sum(*x1)";
  const std::string softmax = "float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e)";
  return {{"f16 transpose", {4096, 4096}, permuting(DType::f16, {1, 0})},
          {"f32 transpose", {4096, 4096}, permuting(DType::f32, {1, 0})},
          {"u8 transpose", {4096, 4096}, permuting(DType::u8, {1, 0})},
          {"u8 crop of one image",
           {4096, 4096},
           [](const CallShape& extents) {
             return copy_of(DType::u8, {extents, {16384, 1}, extents[0] % 64});
           }},
          {"u8 crop of a border",
           {4096, 4096},
           [](const CallShape& extents) {
             return copy_of(DType::u8, {extents, {extents[1] + 10, 1}, 5 * extents[1] + 55});
           }},
          {"f16, last two axes swapped", {12, 2000, 400}, permuting(DType::f16, {0, 2, 1})},
          {"f16, middle axes swapped", {8, 600, 16, 128}, permuting(DType::f16, {0, 2, 1, 3})},
          {"f32, channels moved last", {16, 200, 60, 60}, permuting(DType::f32, {0, 2, 3, 1})},
          {"f16, five axes shuffled", {4, 12, 40, 40, 100}, permuting(DType::f16, {2, 0, 4, 1, 3})},
          {"f32 sums of a slice's columns", {4096, 64}, reducing(sum, 0, false, 64)},
          {"f32 sums of rows", {2000, 2000}, reducing(sum, 1, false, 0)},
          {"f32 softmax of rows", {2000, 2000}, reducing(softmax, 1, true, 0)}};
}

std::vector<ChangingCall> random_changing_calls(int count, std::uint32_t seed) {
  struct Task {
    std::string_view name, text;
    bool reduces, keeps_shape;
  };
  constexpr auto tasks = std::to_array<Task>(
      {{"copy", "*x0 = *x1", false, true},
       {"sum", "*x0 = reduce_sum(*x1)", true, false},
       {"softmax", "float e = exp(*x1 - reduce_max(*x1)); *x0 = e / reduce_sum(e)", true, true},
       {"scan", "*x0 = scan_sum(*x1)", true, true},
       {"gather", "*x0 = x2(*x1 > 0, i0)", false, true}});
  std::mt19937_64 engine(seed);
  std::vector<ChangingCall> calls;
  for (int number = 0; number < count; ++number) {
    const Task& task = tasks[number % tasks.size()];
    const int rank = 2 + number % 4;
    const DType dtype = engine() % 2 == 0 ? DType::f16 : DType::f32;
    const int axis = static_cast<int>(engine() % rank);
    std::vector<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    for (int k = task.reduces && engine() % 2 == 0 ? 0 : rank - 1; k > 0; --k)
      std::swap(order[k], order[engine() % (k + 1)]);
    // The largest call has about 2^25 elements.
    CallShape most(rank, 2);
    for (int bits = rank; bits < 25; ++bits) most[engine() % rank] *= 2;
    const std::uint64_t changing = 1 + engine() % ((1U << rank) - 1);

    const auto at = [=](CallShape extents) {
      for (int k = 0; k < rank; ++k) extents[k] = (changing >> k & 1) != 0 ? extents[k] : most[k];
      const StridedShape input = StridedShape::row_major(extents).permute(order);
      CallShape output(input.extents().begin(), input.extents().end());
      if (!task.keeps_shape) output[axis] = 1;
      Case item = direct_case(std::string(task.text), dtype, StridedShape::row_major(output), input);
      if (task.reduces) item.options.reduce_axes = {axis};
      if (task.name == "gather") item.operands.push_back({dtype, StridedShape::row_major({2, output[0]})});
      return item;
    };
    calls.push_back({fmt::format("{} {}, axes {:0{}b} of order {}", name_of(dtype), task.name, changing, rank,
                                 fmt::join(order, "")),
                     most, at});
  }
  return calls;
}

PlanningCost plan_calls(const ChangingCall& changing, int calls) {
  std::mt19937_64 engine;  // NOLINT(*-msc32-c, *-msc51-cpp): every run has the same shapes.
  std::set<std::string> kernels;
  CompileBudget budget;
  PlanningCost cost;
  for (int number = 0; number < calls; ++number) {
    CallShape extents = changing.most;
    for (std::int64_t& extent : extents) extent = 1 + static_cast<std::int64_t>(engine() % extent);
    const Case item = changing.at(extents);
    const Call call = planner_input(item);
    const auto start = std::chrono::steady_clock::now();
    const BoundPlan plan = budget.choose(call, plan_options(item, {})).plan;
    cost.milliseconds.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    const std::size_t before = kernels.size();
    kernels.merge(signatures_of(plan));
    budget.spend(call, plan, kernels.size() - before);
  }
  cost.kernels = kernels.size();
  std::ranges::sort(cost.milliseconds);
  return cost;
}

}  // namespace scalarjit
