#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <vector>

#include "runtime/arguments.hpp"
#include "runtime/command.hpp"
#include "scalarjit/prepared_op.hpp"

namespace scalarjit {

/// What a workspace, and each buffer within it, is aligned to.
inline constexpr std::size_t workspace_alignment = 256;

/// The plans of one call, the best first. The last takes any arguments that a run may bring.
using PreparedStep = std::vector<LoadedPlan>;

/// The copy of one input into the workspace.
struct PreparedStage {
  std::size_t operand = 0;
  std::size_t workspace_offset = 0;
  /// The copy's dynamic axes: those of the op that the input does not broadcast along.
  std::vector<int> dynamic_axes;
  PreparedStep step;
};

struct PreparedBatch;

struct PreparedOp::State {
  static PreparedOp wrap(std::shared_ptr<const State> state) { return PreparedOp(std::move(state)); }
  static const State& of(const PreparedOp& op) { return *op.state_; }

  Device device;
  Backend* backend = nullptr;
  Call call;
  Form form = Form::constant;
  int promised_alignment = 0;
  PreparedStep step;

  /// For each operand, the inputs that it may overlap.
  std::vector<OperandSet> declared;
  /// If any declared overlap is real, all the stages run, and then `staged_step` in place of `step`.
  std::vector<PreparedStage> stages;
  PreparedStep staged_step;
  /// The workspace holds the stages' buffers, and from here on the scratch memory of any of the steps above.
  std::size_t scratch_offset = 0;
  std::size_t workspace_size = 0;
  /// The most commands that a run can take.
  std::size_t slots = 1;

  /// If the op is a batch, its items stand in for `call` and `step`, and it has no stages.
  std::shared_ptr<const PreparedBatch> batch;
};

/// Plans and loads one call of an op. `batch_bytes` is as in PlanOptions.
PreparedStep prepare_step(const PreparedOp::State& op, const Call& call, const Tuning& tuning,
                          std::size_t batch_bytes = 0);

/// Every prepared op but a batch is made here. `call` is what make_call gave for these options.
PreparedOp prepare_call(Backend& backend, Device device, Call call, const Tuning& tuning,
                        const PrepareOptions& options, Form form = Form::constant);

using ExtentArray = std::array<std::int64_t, max_rank>;

/// The call's whole shape in this run, kept in `storage`.
Span<std::int64_t> current_extents(const Call& call, Span<std::int64_t> dynamic, ExtentArray& storage);

void check_run_pointers(const PreparedOp::State& op, const Call& call, Span<void*> pointers,
                        Span<std::int64_t> extents);

/// The bytes of workspace that are enough for this run. With dynamic axes that may be far less than
/// `workspace_size`.
std::size_t workspace_used(const PreparedOp::State& op, const RunArguments& arguments);

/// `cause` says why the run needs a workspace, of which it uses the first `used` bytes.
void check_workspace(const PreparedOp::State& op, std::size_t used, const Call& call,
                     const RunArguments& arguments, Span<std::int64_t> extents, std::string_view cause,
                     Span<StridedShape> shapes = {});

/// The best of a step's plans that takes these arguments.
const LoadedPlan& plan_for(const PreparedStep& step, Span<void*> pointers, Span<StridedShape> shapes = {});

/// The sizes of cluster that the launches of a slot may have, whatever the arguments. There is at least one.
std::set<int> cluster_sizes(const PreparedOp::State& op, std::size_t slot);

/// Takes the commands of a run, each of which depends on those before. A stage's slot is its position in
/// `stages`, and the kernel's steps follow. A launch's parameters last only until the sink returns.
using CommandSink = std::function<void(std::size_t slot, const Command& command)>;

/// Checks a run's arguments and lists its work: nothing, the kernel's steps, or the stages too. Nothing
/// throws after the first command that writes to an operand.
void list_commands(const PreparedOp::State& op, const RunArguments& arguments, const CommandSink& sink);

}  // namespace scalarjit
