// Random reductions against a naive loop, through the planner's own choice and through every kind of plan.

#include <algorithm>
#include <set>

#include "conformance/group_calls.hpp"
#include "conformance/group_run.hpp"
#include "conformance/seeds.hpp"
#include "plan/chain.hpp"
#include "plan/normalize.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"

namespace scalarjit::test {
namespace {

std::set<std::string> features_of(const ReductionPlan& plan) {
  const ThreadGroupShape& thread_group = plan.thread_group;
  std::set<std::string> features;
  const auto note = [&](bool holds, const char* feature) {
    if (holds) features.insert(feature);
  };
  note(thread_group.size == 1, "thread");
  note(thread_group.size > 1 && thread_group.size <= thread_group.lanes_in_warp(), "lanes");
  note(thread_group.size > thread_group.lanes_in_warp(), "block");
  note(thread_group.cluster() > 1, "cluster");
  note(thread_group.splits, "split");
  note(thread_group.width > 1, "side by side");
  note(plan.whole.keep == Residence::in_registers, "registers");
  note(plan.whole.keep == Residence::in_shared, "shared memory");
  note(plan.whole.keep == Residence::in_memory, "stream");
  note(plan.tiling.has_value(), "tile");
  note(plan.group_count() > 1, "pack");
  note(plan.ragged_axis >= 0, "remainders");
  note(plan.anchor >= 0, "peeling");
  note(plan.overlap_axis >= 0, "overlap");
  return features;
}

class ReductionConformance : public OnEachDevice {
 protected:
  /// If `programs` is not 0, the trials share that many expressions.
  static void for_each_trial(int first_seed, int host_count,
                             const std::function<void(const GroupTrial&, Dice&)>& check, int programs = 0) {
    const bool on_host = !device().is_gpu();
    for_each_seed(first_seed, on_host ? host_count : 4 * host_count, [&](int k, int seed) {
      Dice dice(seed);
      Dice program(k % std::max(programs, 1));
      const GroupTrial trial = random_group_trial(dice, programs == 0 ? dice : program, 40'000);
      SCOPED_TRACE(describe(trial));
      check(trial, dice);
    });
  }

  /// Draws a trial, and checks one of its plans that has the feature. False if none has.
  static bool run_some_plan(Backend& backend, const std::string& feature, Dice& dice) {
    const GroupTrial trial = random_group_trial(dice, dice, 40'000);
    const GroupRun run(trial, device(), dice, true);
    const Call call = run.call();
    const Problem problem = normalize(call, machine_for(backend.architecture()));
    const Tuning tuning{.threads = 32 << dice.between(0, device().is_gpu() ? 5 : 2)};
    Shortlist<Plan> plans = search_plans(problem, {.tuning = tuning}, SearchEffort::wide);
    std::erase_if(plans, [&](const auto& each) {
      return !features_of(std::get<ReductionPlan>(each.plan)).contains(feature);
    });
    if (plans.empty()) return false;

    SCOPED_TRACE(describe(trial));
    const Plan plan = parse_plan(problem, to_string(problem, dice.pick(plans).plan));
    run.launch(device(), bind_plan(call, problem, plan, dice.one_in(2) ? Form::constant : Form::run_time));
    EXPECT_TRUE(run.matches()) << to_string(problem, plan);
    return true;
  }
};

using GpuReductionConformance = ReductionConformance;
using CpuReductionConformance = ReductionConformance;

TEST_P(CpuReductionConformance, EveryWayOfWalkingGroups) {
  for_each_seed(13'000'000, 16, [](int k, int seed) {
    Dice dice(seed);
    const bool lanes_are_groups = k % 2 == 0;
    const bool splits = k % 8 < 2;
    for (int tries = 0; tries < 1000; ++tries) {
      const GroupTrial trial = random_group_trial(dice, dice, splits ? 400'000 : 40'000);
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

TEST_P(GpuReductionConformance, EveryWayOfHoldingAGroup) {
  Backend& backend = backend_for(device());
  const Machine machine = machine_for(backend.architecture());
  std::vector<std::string> ways = {"thread",    "lanes",   "block",        "split", "side by side",
                                   "registers", "stream",  "tile",         "pack",  "remainders",
                                   "peeling",   "overlap", "shared memory"};
  if (machine.cluster_blocks > 1) ways.emplace_back("cluster");
  for_each_seed(5'000'000, device().is_gpu() ? 140 : 28, [&](int k, int seed) {
    Dice dice(seed);
    const std::string& way = ways[k % ways.size()];
    for (int tries = 0; !run_some_plan(backend, way, dice); ++tries)
      ASSERT_LT(tries, 1000) << "no plan has: " << way;
  });
}

TEST_P(GpuReductionConformance, ChainsOfKernels) {
  Backend& backend = backend_for(device());
  for_each_seed(8'000'000, device().is_gpu() ? 60 : 6, [&](int k, int seed) {
    Dice dice(seed);
    const ChainOptions wanted{.separates_passes = k % 3 != 0, .reorders_results = k % 3 == 0};
    for (int tries = 0; tries < 1000; ++tries) {
      const GroupTrial trial = random_group_trial(dice, dice, 80'000);
      const GroupRun run(trial, device(), dice, false);
      const PlanOptions options{backend.architecture(), dice.one_in(2) ? Form::constant : Form::run_time};
      const std::optional<BoundPlan> chain = plan_chain(run.call(), options, wanted);
      if (!chain) continue;
      run.launch(device(), *chain);
      EXPECT_TRUE(run.matches()) << describe(trial);
      return;
    }
    FAIL() << "no trial suits such a chain";
  });
}

TEST_P(GpuReductionConformance, SumsAcrossGroupsInTheSamePass) {
  for_each_seed(19'000'000, device().is_gpu() ? 100 : 6, [&](int k, int seed) {
    Dice dice(seed);
    for (int tries = 0; tries < 3000; ++tries) {
      const GroupTrial trial = random_group_trial(dice, dice, 40'000, GroupWork::crosses);
      if (trial.text.find("reduce(") != std::string::npos) continue;  // It cannot be split.
      const GroupRun run(trial, device(), dice, true);
      const Call call = run.call();
      const PlanOptions options{backend_for(device()).architecture(),
                                dice.one_in(2) ? Form::constant : Form::run_time};
      const std::vector<BoundPlan> chains =
          call.is_split ? plan_crossed_call(call, options) : std::vector<BoundPlan>();
      if (chains.empty()) continue;
      const auto features = features_of(std::get<ReductionPlan>(chains.back().chain[0].plan.binding->plan));
      if (!features.contains(std::array{"registers", "block", "peeling"}.at(k % 3))) continue;
      run.launch(device(), chains.back());
      EXPECT_TRUE(run.matches()) << describe(trial);
      return;
    }
    FAIL() << "no trial has such a plan";
  });
}

TEST_P(ReductionConformance, PreparedOps) {
  for_each_trial(6'000'000, 6,
                 [](const GroupTrial& trial, Dice& dice) { check_prepared_op(device(), trial, dice); });
}

TEST_P(ReductionConformance, DirectCallsThatShareKernels) {
  const auto check = [](const GroupTrial& trial, Dice& dice) { check_direct_call(device(), trial, dice); };
  for_each_trial(7'000'000, 10, check, 6);
}

TEST_P(ReductionConformance, Batches) {
  for_each_trial(10'000'000, 4,
                 [](const GroupTrial& trial, Dice& dice) { check_batch(device(), trial, dice); });
}

INSTANTIATE_ON_EACH_DEVICE(ReductionConformance);
INSTANTIATE_ON_EACH_GPU(GpuReductionConformance);
INSTANTIATE_ON(CpuReductionConformance, Device::host());

}  // namespace
}  // namespace scalarjit::test
