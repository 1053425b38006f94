// Random problems against a naive loop, through the planner's own choice and through every kind of plan.
// SCALARJIT_TEST_PROBLEMS sets how many each test runs, and SCALARJIT_TEST_SEED the first seed.

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>

#include "conformance/batching.hpp"
#include "conformance/buffer.hpp"
#include "conformance/reference.hpp"
#include "conformance/seeds.hpp"
#include "conformance/trial.hpp"
#include "plan/bind.hpp"
#include "plan/broadcast.hpp"
#include "plan/normalize.hpp"
#include "runtime/kernel_store.hpp"
#include "scalarjit/scalar_kernel.hpp"
#include "support/devices.hpp"

namespace scalarjit::test {
namespace {

/// A trial's buffers on a device, perhaps with one axis dynamic and run short.
struct TrialRun {
  TrialRun(const Trial& source, Device device, Dice& dice, bool may_be_dynamic = true)
      : trial(source), extents(source.extents) {
    for (const std::vector<std::byte>& bytes : trial.buffers)
      pointers.push_back(buffers.emplace_back(device, bytes).data());
    scalars.assign(trial.scalars.begin(), trial.scalars.end());
    if (!may_be_dynamic || extents.empty() || !dice.one_in(4)) return;
    const int axis = dice.between(0, static_cast<int>(extents.size()) - 1);
    options.dynamic = {{axis, extents[axis]}};
    extents[axis] = dice.between(1, static_cast<int>(extents[axis]));
    dynamic_extents = {extents[axis]};
  }

  [[nodiscard]] testing::AssertionResult matches() const {
    const auto expected = expected_buffers(trial, extents);
    for (std::size_t k = 0; k < buffers.size(); ++k) {
      const std::vector<std::byte> actual = buffers[k].bytes();
      const DType dtype = trial.layouts[k].dtype;
      for (std::size_t byte = 0; actual != expected[k] && byte < actual.size(); byte += size_of(dtype)) {
        const std::byte* wanted = &expected[k][byte];
        const bool was_computed =
            !trial.moves_bits && std::memcmp(wanted, &trial.buffers[k][byte], size_of(dtype)) != 0;
        if (was_computed ? same_value(dtype, &actual[byte], wanted)
                         : std::memcmp(&actual[byte], wanted, size_of(dtype)) == 0)
          continue;
        return testing::AssertionFailure() << "x" << k << " differs at element " << byte / size_of(dtype)
                                           << " with extents " << testing::PrintToString(extents);
      }
    }
    return testing::AssertionSuccess();
  }

  const Trial& trial;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> dynamic_extents;
  PrepareOptions options;
  std::deque<Buffer> buffers;
  std::vector<void*> pointers;
  std::vector<Scalar> scalars;
};

/// The mechanisms that a plan uses.
std::set<std::string> features_of(const Problem& problem, const Plan& plan) {
  const Cells& cells = cells_of(plan);
  const auto* tiled = std::get_if<TiledPlan>(&plan);
  std::set<std::string> features;
  const auto note = [&](bool holds, const char* feature) {
    if (holds) features.insert(feature);
  };
  note(cells.wraps(), "wrapping cell");
  note(tiled != nullptr && tiled->tiling.halo_axis >= 0, "halo");
  note(!cells.ragged.empty(), "ragged cell");
  note(tiled != nullptr && !tiled->tiling.partial.empty(), "partial tile");
  for (std::size_t k = 0; k < cells.patterns.size(); ++k) {
    const auto& [access, prefetches, rows, adapts, looks_ahead] = cells.patterns[k];
    note(prefetches, "prefetch");
    note(access.shifted, "shifted words");
    note(access.crossing, "crossing");
    note(access.word == chunk_bytes && access.word > problem.operands[k].size, "vector");
    note(std::ranges::min(access.steps) < 0, "reversed run");
    note(std::ssize(access.steps) - std::ranges::count(access.steps, 0) > 1, "interleaved run");
    note(rows && rows->alignment >= chunk_bytes, "exact rows");
    note(rows && rows->alignment < chunk_bytes && problem.operands[k].reads, "skewed input");
    note(rows && rows->alignment < chunk_bytes && problem.operands[k].writes, "skewed output");
  }
  return features;
}

class Conformance : public OnEachDevice {
 protected:
  /// If `programs` is not 0, the trials share that many expressions.
  static void for_each_trial(int first_seed, int host_count,
                             const std::function<void(const Trial&, Dice&)>& check, int programs = 0) {
    for_each_seed(first_seed, device().is_gpu() ? 4 * host_count : host_count, [&](int k, int seed) {
      Dice dice(seed);
      Dice program(k % std::max(programs, 1));
      const Trial trial = random_trial(dice, programs == 0 ? dice : program);
      SCOPED_TRACE(describe(trial));
      check(trial, dice);
    });
  }

  /// Runs one of the schedule's plans for each trial, favouring rare mechanisms, and returns those used.
  static std::set<std::string> run_plans(Schedule schedule, int first_seed, int host_count) {
    std::mutex mutex;
    std::set<std::string> used;
    for_each_trial(first_seed, host_count, [&](const Trial& trial, Dice& dice) {
      Backend& backend = backend_for(device());
      const TrialRun run(trial, device(), dice);
      const Call call = make_call(read_expression(trial.text, trial.options), trial.layouts, run.options);
      const Problem problem = normalize(call, machine_for(backend.architecture()));
      const Tuning tuning{schedule, {}, dice.one_in(4) ? warp_lanes * dice.between(1, 5) : 0};
      const Shortlist<Plan> shortlist = search_plans(problem, {.tuning = tuning}, SearchEffort::wide);
      Plan plan = dice.pick(shortlist).plan;
      for (int tries = dice.between(0, 6); tries > 0; --tries) {
        const Plan other = dice.pick(shortlist).plan;
        if (features_of(problem, other).size() > features_of(problem, plan).size()) plan = other;
      }
      const BoundPlan bound =
          bind_plan(call, problem, plan, dice.one_in(2) ? Form::constant : Form::run_time);

      std::vector<std::byte> parameters(max_parameter_bytes);
      const Geometry geometry =
          bind_kernel(bound, run.pointers, run.scalars, run.dynamic_extents, parameters.data());
      backend.launch({find_or_load(backend, *bound.spec), geometry, parameters.data()}, {});
      EXPECT_TRUE(run.matches()) << to_string(problem, plan);
      const std::scoped_lock lock(mutex);
      used.merge(features_of(problem, plan));
    });
    return used;
  }

  static void expect_features(const std::set<std::string>& used,
                              std::initializer_list<const char*> features) {
    for (const char* feature : features) EXPECT_TRUE(used.contains(feature)) << "no trial used: " << feature;
  }
};

using GpuConformance = Conformance;
using CpuConformance = Conformance;

TEST_P(CpuConformance, Loops) { run_plans(Schedule::direct, 12'000'000, 30); }

TEST_P(GpuConformance, DirectSchedule) {
  expect_features(run_plans(Schedule::direct, 1'000'000, 50),
                  {"vector", "reversed run", "interleaved run", "shifted words", "wrapping cell", "crossing",
                   "ragged cell"});
}

TEST_P(GpuConformance, TiledSchedule) {
  expect_features(run_plans(Schedule::tiled, 2'000'000, 50),
                  {"vector", "reversed run", "interleaved run", "shifted words", "ragged cell",
                   "partial tile", "exact rows", "skewed input", "skewed output", "halo"});
}

TEST_P(Conformance, PreparedOps) {
  for_each_trial(3'000'000, 16, [](const Trial& trial, Dice& dice) {
    const TrialRun run(trial, device(), dice);
    const PreparedOp op =
        ScalarKernel(trial.text, trial.options).prepare(device(), trial.layouts, run.options);
    op.run({run.pointers, run.scalars, run.dynamic_extents});
    EXPECT_TRUE(run.matches());
  });
}

TEST_P(Conformance, DirectCallsThatShareKernels) {
  const auto check = [](const Trial& trial, Dice& dice) {
    const TrialRun run(trial, device(), dice, false);
    ScalarKernel(trial.text, trial.options)(views_of(trial.layouts, run.pointers, device()), run.scalars);
    EXPECT_TRUE(run.matches());
  };
  for_each_trial(4'000'000, 40, check, 8);
}

TEST_P(Conformance, Batches) {
  for_each_seed(9'000'000, device().is_gpu() ? 40 : 4, [](int k, int seed) {
    Dice dice(seed);
    std::deque<Trial> trials;
    std::deque<TrialRun> runs;
    std::vector<BatchItem> items;
    while (items.size() < 3) {
      Dice program(seed);
      // The first two are alike, so that they surely share a launch. The text can depend on the rank.
      if (items.size() != 1) trials.push_back(random_trial(dice, program));
      if (trials.back().text != trials[0].text) continue;
      const TrialRun& run = runs.emplace_back(trials.back(), device(), dice, false);
      items.push_back({views_of(run.trial.layouts, run.pointers, device()), run.scalars});
    }
    run_batch(ScalarKernel(trials[0].text, trials[0].options), items, k % 2 == 0);
    for (const TrialRun& run : runs) EXPECT_TRUE(run.matches()) << describe(run.trial);
  });
}

INSTANTIATE_ON_EACH_DEVICE(Conformance);
INSTANTIATE_ON_EACH_GPU(GpuConformance);
INSTANTIATE_ON(CpuConformance, Device::host());

}  // namespace
}  // namespace scalarjit::test
