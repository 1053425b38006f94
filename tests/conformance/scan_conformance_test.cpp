// Random scans against a naive loop, through the planner's own choice and through every kind of plan.

#include <algorithm>

#include "conformance/group_calls.hpp"
#include "conformance/group_run.hpp"
#include "conformance/seeds.hpp"
#include "plan/normalize.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"

namespace scalarjit::test {
namespace {

using ScanFeature = bool (*)(const Problem&, const ScanPlan&);

ScanCounts largest_counts(const Problem& problem, const ScanPlan& plan) {
  return plan.counts_for(problem, problem.extents);
}

const std::vector<std::pair<std::string_view, ScanFeature>> scan_features = {
    {"one thread", [](const Problem&, const ScanPlan& plan) { return plan.chunk.size == 1; }},
    {"several warps",
     [](const Problem&, const ScanPlan& plan) { return plan.chunk.size > plan.chunk.lanes_in_warp(); }},
    {"stripes", [](const Problem& problem, const ScanPlan& plan) { return plan.stripes(problem) > 1; }},
    {"side by side",
     [](const Problem&, const ScanPlan& plan) { return plan.chunk.width > 1 && plan.chunk.size > 1; }},
    {"a pack", [](const Problem&, const ScanPlan& plan) { return plan.group_count() > 1; }},
    {"clipped cells",
     [](const Problem&, const ScanPlan& plan) { return plan.ragged_axis >= 0 && plan.anchor < 0; }},
    {"peeling", [](const Problem&, const ScanPlan& plan) { return plan.anchor >= 0; }},
    {"several axes",
     [](const Problem& problem, const ScanPlan& plan) { return plan.order(problem, true).size() > 1; }},
    {"chunks in turn",
     [](const Problem& problem, const ScanPlan& plan) {
       return !plan.chunk.looks_back && largest_counts(problem, plan).chunks > 1;
     }},
    {"a look back", [](const Problem&, const ScanPlan& plan) { return plan.chunk.looks_back; }},
    {"a look back in each of several passes",
     [](const Problem&, const ScanPlan& plan) {
       return plan.chunk.looks_back && plan.state_bytes.size() > 1;
     }},
    {"a tree of parts",
     [](const Problem& problem, const ScanPlan& plan) {
       return largest_counts(problem, plan).parts > 3 * plan.chunk.size;
     }},
};

class ScanConformance : public OnEachDevice {
 protected:
  /// If `programs` is not 0, the trials share that many expressions.
  static void for_each_trial(int first_seed, int host_count,
                             const std::function<void(const GroupTrial&, Dice&)>& check, int programs = 0) {
    for_each_seed(first_seed, device().is_gpu() ? 4 * host_count : host_count, [&](int k, int seed) {
      Dice dice(seed);
      Dice program(k % std::max(programs, 1));
      const GroupTrial trial =
          random_group_trial(dice, programs == 0 ? dice : program, 40'000, GroupWork::scans);
      SCOPED_TRACE(describe(trial));
      check(trial, dice);
    });
  }

  /// Draws a trial, and checks one of its plans that has the feature. False if none has.
  static bool run_some_plan(ScanFeature has_feature, Dice& dice) {
    const GroupTrial trial =
        random_group_trial(dice, dice, device().is_gpu() ? 100'000 : 10'000, GroupWork::scans);
    const GroupRun run(trial, device(), dice, true);
    const Call call = run.call();
    const Problem problem = normalize(call, machine_for(backend_for(device()).architecture()));
    const Tuning tuning{.threads = 32 << dice.between(0, device().is_gpu() ? 5 : 2)};
    Shortlist<Plan> plans = search_plans(problem, {.tuning = tuning}, SearchEffort::wide);
    std::erase_if(plans,
                  [&](const auto& each) { return !has_feature(problem, std::get<ScanPlan>(each.plan)); });
    if (plans.empty()) return false;

    SCOPED_TRACE(describe(trial));
    const Plan plan = parse_plan(problem, to_string(problem, dice.pick(plans).plan));
    run.launch(device(), bind_plan(call, problem, plan, dice.one_in(2) ? Form::constant : Form::run_time));
    EXPECT_TRUE(run.matches()) << to_string(problem, plan);
    return true;
  }
};

using GpuScanConformance = ScanConformance;
using CpuScanConformance = ScanConformance;

TEST_P(GpuScanConformance, EveryWayOfHoldingAChunk) {
  for_each_seed(14'000'000, static_cast<int>(scan_features.size()) * (device().is_gpu() ? 10 : 1),
                [](int k, int seed) {
                  Dice dice(seed);
                  const auto& [name, has_feature] = scan_features[k % scan_features.size()];
                  for (int tries = 0; !run_some_plan(has_feature, dice); ++tries)
                    ASSERT_LT(tries, 1000) << "no plan has " << name;
                });
}

TEST_P(CpuScanConformance, EveryWayOfWalkingGroups) {
  for_each_seed(15'000'000, 6, [](int k, int seed) {
    Dice dice(seed);
    const bool lanes_are_groups = k % 2 == 0;
    const bool splits = k % 6 < 2;
    for (int tries = 0; tries < 1000; ++tries) {
      const GroupTrial trial = random_group_trial(dice, dice, splits ? 400'000 : 40'000, GroupWork::scans);
      const GroupRun run(trial, device(), dice, true);
      const BoundPlan bound =
          make_plan(run.call(), {Architecture::cpu(), dice.one_in(2) ? Form::constant : Form::run_time});
      const auto& plan = std::get<LoopPlan>(bound.binding->plan);
      if (plan.lanes_are_groups(bound.binding->sizing.problem) != lanes_are_groups ||
          (bound.steps > 1) != splits)
        continue;
      run.launch(device(), bound);
      EXPECT_TRUE(run.matches()) << describe(trial);
      return;
    }
    FAIL() << "no trial has such a plan";
  });
}

TEST_P(ScanConformance, PreparedOps) {
  for_each_trial(16'000'000, 3,
                 [](const GroupTrial& trial, Dice& dice) { check_prepared_op(device(), trial, dice); });
}

TEST_P(ScanConformance, DirectCallsThatShareKernels) {
  const auto check = [](const GroupTrial& trial, Dice& dice) { check_direct_call(device(), trial, dice); };
  for_each_trial(17'000'000, 4, check, 2);
}

TEST_P(ScanConformance, Batches) {
  for_each_trial(18'000'000, 2,
                 [](const GroupTrial& trial, Dice& dice) { check_batch(device(), trial, dice); });
}

INSTANTIATE_ON_EACH_DEVICE(ScanConformance);
INSTANTIATE_ON_EACH_GPU(GpuScanConformance);
INSTANTIATE_ON(CpuScanConformance, Device::host());

}  // namespace
}  // namespace scalarjit::test
