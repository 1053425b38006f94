// What keeps a caller's waiting short: few kernels for many shapes, and few copies of a long text.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "bench/case_kernel.hpp"
#include "bench/changing_shapes.hpp"
#include "bench/reference.hpp"
#include "bench/workbench.hpp"
#include "cases/case_file.hpp"
#include "conformance/seeds.hpp"
#include "conformance/trial.hpp"
#include "expression/expression.hpp"
#include "plan/broadcast.hpp"
#include "plan/compile_budget.hpp"
#include "plan/spec.hpp"
#include "support/devices.hpp"

namespace scalarjit {
namespace {

ChangingCall changing_call(std::string_view name) {
  const std::vector<ChangingCall> all = changing_calls();
  return *std::ranges::find(all, name, &ChangingCall::name);
}

TEST(ChangingShapes, TakeFewKernels) {
  EXPECT_LE(plan_calls(changing_call("f16 transpose"), 500).kernels, 12);
  EXPECT_LE(plan_calls(changing_call("u8 crop of one image"), 300).kernels, 8);
}

TEST(ChangingShapes, TakeFewKernelsAtRankThreeAndInReductions) {
  EXPECT_LE(plan_calls(changing_call("f16, last two axes swapped"), 600).kernels, 32);
  EXPECT_LE(plan_calls(changing_call("f32 sums of a slice's columns"), 400).kernels, 24);
}

TEST(ChangingShapes, TakeFewKernelsWhereShortAxesChange) {
  EXPECT_LE(plan_calls(changing_call("f16, five axes shuffled"), 400).kernels, 32);
}

TEST(ChangingShapes, GetTheirBestKernelsOnceTheyKeepComingBack) {
  const ChangingCall changing = changing_call("f16, last two axes swapped");
  const auto call_at = [&](std::int64_t channels) {
    return planner_input(changing.at({50, channels, 4096}));
  };
  const PlanOptions options{.form = Form::run_time};
  CompileBudget budget;
  const CompileBudget::Choice first = budget.choose(call_at(13), options);
  EXPECT_EQ(first.runs, 0);
  budget.spend(call_at(13), first.plan, 12);
  EXPECT_EQ(budget.choose(call_at(13), options).runs, 0);

  const CompileBudget::Choice later = budget.choose(call_at(7), options);
  EXPECT_EQ(later.runs, 64);
  EXPECT_NE(signatures_of(later.plan), signatures_of(make_plan(call_at(7), options)));
  // Another order of axes has a budget of its own.
  EXPECT_EQ(
      budget.choose(planner_input(changing_call("f32, channels moved last").at({50, 7, 64, 64})), options)
          .runs,
      0);
}

TEST(ChangingShapes, TakeFewKernelsInABatchThatGathersAndSums) {
  const auto expression = read_expression("*x0 = reduce_sum(x1(*x2) * *x3)", {.reduce_axes = {-1}});
  test::Dice dice(1);
  std::set<std::string> kernels;
  for (int item = 0; item < 207; ++item) {
    const std::int64_t rows = dice.between(1, 100);
    const std::int64_t columns = dice.between(1, 200);
    const auto any_layout = [&] {
      const std::int64_t gap = dice.between(0, 3);
      return dice.one_in(2) ? StridedShape({rows, columns}, {columns + gap, 1}, gap)
                            : StridedShape({rows, columns}, {1, rows + gap});
    };
    const std::vector<Layout> layouts = {{DType::f32, {rows, 1}},
                                         {DType::f32, {dice.between(2, 999)}},
                                         {DType::i32, any_layout()},
                                         {DType::f32, any_layout()}};
    const BoundPlan plan = make_plan(make_call(expression, layouts, {}, {{}, {-1}}),
                                     {.form = Form::general, .batch_bytes = max_parameter_bytes});
    kernels.insert(signature_of(*plan.spec));
  }
  EXPECT_LE(kernels.size(), 8U);
}

class SharedKernels : public test::OnEachDevice {
 protected:
  void expect_right(const Case& item) {
    Workbench bench(device());
    bench.set_up(item, CaseKernel(device(), reference_case(item)));
    EXPECT_EQ(bench.check(bench.bind(CaseKernel(device(), item))), std::nullopt) << case_text(item);
  }
};
INSTANTIATE_ON_EACH_GPU(SharedKernels);

TEST_P(SharedKernels, AreRightForExtentsShorterThanTheirTiles) {
  for (const ChangingCall& copy : {changing_call("f16 transpose"), changing_call("u8 crop of a border")}) {
    expect_right(copy.at({19, 1801}));
    expect_right(copy.at({1801, 19}));
  }
}

TEST_P(SharedKernels, AreRightAtRandomExtents) {
  const std::vector<ChangingCall> all = changing_calls();
  const std::int64_t most_elements = device().is_gpu() ? 1 << 23 : 1 << 16;
  test::for_each_seed(1, std::ssize(all), [&](int k, int seed) {
    test::Dice dice(seed);
    const ChangingCall& changing = all[k % all.size()];
    CallShape extents = changing.most;
    for (std::int64_t& extent : extents) extent = dice.between(1, extent);
    while (StridedShape::row_major(extents).count() > most_elements) *std::ranges::max_element(extents) /= 2;
    expect_right(changing.at(extents));
  });
}

TEST_P(SharedKernels, RunALongTextInALoop) {
  Case item = changing_call("f16 transpose").at({67, 45});
  item.expression = "float t = *x1; for (int k = 0; k < 10; ++k) t = sinf(t) + k; *x0 = t + i0;";
  item.options.tuning = {Schedule::direct, {2, 8}};
  EXPECT_NE(plan_of(item, {}).spec->config.members.find("inlined = 2;"), std::string::npos);
  expect_right(item);
}

}  // namespace
}  // namespace scalarjit
