// Random gathers, scatters, windows and histograms against a naive loop, a tenth of them with bad
// coordinates, through every kind of plan. SCALARJIT_TEST_PROBLEMS sets how many run, SCALARJIT_TEST_PROGRAMS
// how many texts they share, and SCALARJIT_TEST_SEED the first seed.

#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <deque>
#include <mutex>

#include "conformance/batching.hpp"
#include "conformance/buffer.hpp"
#include "conformance/indexed_trial.hpp"
#include "conformance/reference.hpp"
#include "conformance/seeds.hpp"
#include "plan/bind.hpp"
#include "plan/broadcast.hpp"
#include "plan/normalize.hpp"
#include "runtime/index_faults.hpp"
#include "runtime/kernel_store.hpp"
#include "scalarjit/error.hpp"
#include "support/devices.hpp"

namespace scalarjit::test {
namespace {

/// The mechanisms by which a plan reaches the table.
std::set<std::string> mechanisms_of(const Problem& problem, const Plan& plan) {
  const Cells& cells = cells_of(plan);
  const Access& access = cells.patterns.back().access;
  const std::string use = problem.operands.back().writes ? "written " : "read ";
  if (access.run[0] == 1) return {use + "elements"};
  if (const std::optional<TableRamp>& ramp = problem.operands.back().lookup()->ramp)
    return {ramp->divisor > 1 ? "ramps that divide" : "ramps"};
  std::set<std::string> found = {use + (access.shifted ? "shifted rows" : "aligned rows")};
  if (cells.breaks()) found.insert("wrapping rows");
  if (cells.shares) found.insert(cells.peels() ? "peeled rows" : "shared cells");
  if (cells.edge == Edge::masked) found.insert("rows in tiles");
  return found;
}

/// Whether it is worth searching the problem's plans for a mechanism.
bool may_have(const Problem& problem, const std::string& mechanism) {
  const Problem::Operand& operand = problem.operands.back();
  if (mechanism.starts_with(operand.writes ? "read" : "written")) return false;
  if (mechanism.ends_with("elements")) return true;
  const std::optional<TableRamp>& ramp = operand.lookup()->ramp;
  if (mechanism.starts_with("ramps")) return ramp && (ramp->divisor > 1) == mechanism.ends_with("divide");
  return operand.lookup()->moving >= 0 && (operand.writes || mechanism != "peeled rows");
}

/// Favours the plans with the most mechanisms and the longest rows, which have the most ways to go wrong.
Plan choose_plan(const Problem& problem, Dice& program) {
  const bool is_tiled = program.one_in(problem.operands.back().lookup()->ramp ? 8 : 4);
  const Tuning tuning{is_tiled ? Schedule::tiled : Schedule::direct};
  const Shortlist<Plan> shortlist =
      search_plans(problem, {.tuning = tuning}, program.one_in(2) ? SearchEffort::wide : SearchEffort::quick);
  const auto interest = [&](const Plan& plan) {
    const Access& access = cells_of(plan).patterns.back().access;
    return std::pair(access.run[0] == 1 ? 0 : mechanisms_of(problem, plan).size(),
                     std::min(access.length, chunk_bytes));
  };
  Plan plan = program.pick(shortlist).plan;
  for (int tries = program.between(0, 8); tries > 0; --tries) {
    const Plan other = program.pick(shortlist).plan;
    if (interest(other) > interest(plan)) plan = other;
  }
  return plan;
}

testing::AssertionResult has_expected_bytes(const IndexedTrial& trial, const std::deque<Buffer>& buffers) {
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    const std::vector<std::byte> actual = buffers[k].bytes();
    const DType dtype = trial.layouts[k].dtype;
    const std::int64_t size = size_of(dtype);
    const bool is_same = std::memcmp(actual.data(), trial.expected[k].data(), actual.size()) == 0;
    for (std::int64_t at = 0; !is_same && at * size < std::ssize(actual); ++at) {
      if (std::memcmp(&actual[at * size], &trial.expected[k][at * size], size) == 0) continue;
      const long double found = read_element(dtype, &actual[at * size]).real;
      if (k == 0 && found == static_cast<int>(found) && trial.rivals.contains({at, static_cast<int>(found)}))
        continue;
      return testing::AssertionFailure()
             << "x" << k << " has " << found << " at position " << at << ", but should have "
             << read_element(dtype, &trial.expected[k][at * size]).real;
    }
  }
  return testing::AssertionSuccess();
}

std::string describe(const IndexedTrial& trial) {
  std::string trace = trial.text + " with s0 = " + std::to_string(trial.scalar);
  for (const auto& [dtype, shape] : trial.layouts)
    trace += "\n  " + std::string(name_of(dtype)) + " " + to_string(shape);
  return trace;
}

/// What a plan does about a text's loops and atomics.
std::set<std::string> loop_mechanisms_of(const BoundPlan& bound) {
  std::set<std::string> found;
  const KernelSpec& spec = *bound.spec;
  const Cells& cells = cells_of(bound.binding->plan);
  if (cells.private_tables != 0) found.insert("private tables");
  if (spec.config.cell_program && !cells.ragged.empty()) found.insert("overlapping cells");
  for (const ir::Instruction& own :
       (spec.config.cell_program ? *spec.config.cell_program : spec.expression->program).code) {
    if (own.op == ir::Op::load && own.number == ir::sure_load) found.insert("sure loads");
    if (own.op == ir::Op::loop && spec.config.cell_program) found.insert("shared loops");
    if (own.is(ir::Op::call, "sj_load") && own.number > size_of(spec.dtypes[0])) found.insert("words");
    if (own.is(ir::Op::call, "sj_expect")) found.insert("declined cells");
  }
  return found;
}

int shared_programs() { return number_from_environment("SCALARJIT_TEST_PROGRAMS", 0); }

Dice program_dice(int k, int seed) {
  return Dice(1'000'000 + (shared_programs() > 0 ? seed - k + k % shared_programs() : seed));
}

class IndexedConformance : public OnEachDevice {
 protected:
  /// False if a mechanism is wanted and the plan lacks it.
  bool check(const IndexedTrial& trial, Dice& program, const std::optional<std::string>& wanted) {
    Backend& backend = backend_for(device());
    const Call call =
        make_call(read_expression(trial.text, trial.options), trial.layouts, {}, {trial.extents});
    const Problem problem = normalize(call, machine_for(backend.architecture()));
    if (wanted && !may_have(problem, *wanted)) return false;
    const Plan plan = choose_plan(problem, program);
    if (wanted && !mechanisms_of(problem, plan).contains(*wanted)) return false;
    const Form form = program.one_in(wanted ? 2 : 40) ? Form::constant : Form::run_time;
    check(trial, call, bind_plan(call, problem, plan, form), mechanisms_of(problem, plan));
    return true;
  }

  void check(const IndexedTrial& trial, const Call& call, BoundPlan bound, std::set<std::string> mechanisms) {
    Backend& backend = backend_for(device());
    set_fault_sink(bound, {backend.fault_record(OutOfRange::report), number_for_faults(*call.expression)});
    SCOPED_TRACE(to_string(bound.binding->sizing.problem, bound.binding->plan));
    const LoadedKernel kernel = find_or_load(backend, *bound.spec);

    std::deque<Buffer> buffers;
    std::vector<void*> pointers;
    for (const std::vector<std::byte>& bytes : trial.buffers)
      pointers.push_back(buffers.emplace_back(device(), bytes).data());
    std::vector<std::byte> parameters(max_parameter_bytes);
    const Geometry geometry = bind_kernel(bound, pointers, {Scalar(trial.scalar)}, {}, parameters.data());
    std::string fault;
    {
      const std::scoped_lock lock(mutex_);  // A GPU has one record of faults.
      try {
        backend.launch({kernel, geometry, parameters.data()}, {});
        check_indices(device());
      } catch (const Error& error) {
        fault = error.what();
      }
      used_.merge(mechanisms);
      faults_ += fault.empty() ? 0 : 1;
    }
    EXPECT_TRUE(fault.empty() ? trial.faults.empty()
                              : trial.faults.contains(fault.substr(0, fault.find(", in '"))))
        << "fault: " << fault;
    EXPECT_TRUE(has_expected_bytes(trial, buffers));
  }

  std::mutex mutex_;
  std::set<std::string> used_;
  int faults_ = 0;
};

using GpuIndexedConformance = IndexedConformance;
using CpuIndexedConformance = IndexedConformance;

TEST_P(CpuIndexedConformance, RandomProblems) {
  for_each_seed(14'000'000, 24, [&](int /*k*/, int seed) {
    Dice dice(seed);
    const IndexedTrial trial = random_indexed_trial(dice, dice);
    SCOPED_TRACE(trial.text);
    check(trial, dice, std::nullopt);
  });
}

TEST_P(GpuIndexedConformance, RandomProblems) {
  constexpr int first_seed = 5'000'000;
  const std::vector<std::string> mechanisms = {"read elements",
                                               "written elements",
                                               "read aligned rows",
                                               "written aligned rows",
                                               "read shifted rows",
                                               "written shifted rows",
                                               "wrapping rows",
                                               "rows in tiles",
                                               "shared cells",
                                               "peeled rows",
                                               "ramps",
                                               "ramps that divide"};
  for_each_seed(first_seed, device().is_gpu() ? 200 : 36, [&](int k, int seed) {
    Dice dice(seed);
    Dice program = program_dice(k, seed);
    // Problems that share programs take them as they come, and so share kernels too.
    const auto wanted =
        shared_programs() > 0 ? std::nullopt : std::optional(mechanisms[k % mechanisms.size()]);
    for (int tries = 0; tries < 1000; ++tries) {
      const IndexedTrial trial = random_indexed_trial(dice, program);
      if (k == 0 && wanted && trial.faults.empty()) continue;  // So that even a short run has a fault.
      SCOPED_TRACE(describe(trial));
      if (check(trial, program, wanted)) return;
    }
    FAIL() << "no plan has: " << wanted.value_or("");
  });
  RecordProperty("problems_with_faults", faults_);
  EXPECT_GT(faults_, 0);
  for (const std::string& mechanism : mechanisms)
    EXPECT_TRUE(used_.contains(mechanism)) << "no trial used: " << mechanism;
}

TEST_P(IndexedConformance, LoopsWindowsAndHistograms) {
  for_each_seed(17'000'000, device().is_gpu() ? 200 : 20, [&](int k, int seed) {
    Dice dice(seed);
    Dice program = program_dice(k, seed);
    const IndexedTrial trial = random_window_trial(dice, program);
    SCOPED_TRACE(describe(trial));
    const Call call =
        make_call(read_expression(trial.text, trial.options), trial.layouts, {}, {trial.extents});
    PlanOptions options{backend_for(device()).architecture(),
                        program.one_in(3) ? Form::constant : Form::run_time,
                        {Schedule::direct}};
    // So small a problem would mostly get a cell of one element.
    const int rank = program.one_in(5) ? 0 : normalize(call, machine_for(options.architecture)).rank();
    for (int axis = 0; axis < rank; ++axis) {
      options.tuning.tile.push_back(axis + 1 == rank  ? 1 << program.between(0, 3)
                                    : axis + 3 < rank ? 1
                                                      : program.between(1, 2));
    }
    const BoundPlan bound = make_plan(call, options);
    check(trial, call, bound, loop_mechanisms_of(bound));
  });
  RecordProperty("problems_with_faults", faults_);
  EXPECT_GT(faults_, 0);
  EXPECT_THAT(used_, testing::IsSupersetOf({"private tables", "sure loads"}));
  if (device() != Device::host()) {
    EXPECT_THAT(used_,
                testing::IsSupersetOf({"overlapping cells", "shared loops", "words", "declined cells"}));
  }
}

TEST_P(IndexedConformance, Batches) {
  for_each_seed(11'000'000, device().is_gpu() ? 40 : 4, [](int k, int seed) {
    Dice dice(seed);
    IndexedTrial trial = random_indexed_trial(dice, dice);
    while (!trial.faults.empty()) trial = random_indexed_trial(dice, dice);
    std::array<std::deque<Buffer>, 2> buffers;
    std::vector<BatchItem> items;
    for (std::deque<Buffer>& own : buffers) {
      std::vector<void*> pointers;
      for (const std::vector<std::byte>& bytes : trial.buffers)
        pointers.push_back(own.emplace_back(device(), bytes).data());
      items.push_back({views_of(trial.layouts, pointers, device()), {trial.scalar}});
    }
    run_batch(ScalarKernel(trial.text, trial.options).with_shape(trial.extents), items, k % 2 == 0);
    for (const std::deque<Buffer>& own : buffers) EXPECT_TRUE(has_expected_bytes(trial, own)) << trial.text;
  });
}

INSTANTIATE_ON_EACH_DEVICE(IndexedConformance);
INSTANTIATE_ON_EACH_GPU(GpuIndexedConformance);
INSTANTIATE_ON(CpuIndexedConformance, Device::host());

}  // namespace
}  // namespace scalarjit::test
