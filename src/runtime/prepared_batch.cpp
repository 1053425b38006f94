#include "runtime/prepared_batch.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "cases/recorder.hpp"
#include "core/settings.hpp"
#include "plan/batch.hpp"
#include "plan/broadcast.hpp"
#include "runtime/all_cores.hpp"

namespace scalarjit {
namespace {

/// Equal exactly when the layouts of two items with the same types are.
std::vector<std::int64_t> key_of(Span<Layout> layouts) {
  std::vector<std::int64_t> key;
  for (const auto& [dtype, shape] : layouts) {
    key.insert(key.end(), {shape.rank(), shape.offset()});
    key.insert(key.end(), shape.extents().begin(), shape.extents().end());
    key.insert(key.end(), shape.strides().begin(), shape.strides().end());
  }
  return key;
}

/// Checks every item, and compiles nothing.
PreparedBatch sort_into_varieties(const BatchKernel& kernel, Span<std::vector<Layout>> items,
                                  const PrepareOptions& options) {
  PreparedBatch batch{kernel.expression};
  std::map<std::vector<std::int64_t>, std::size_t> varieties;
  for (std::size_t number = 0; number < items.size(); ++number) {
    const std::vector<Layout>& layouts = items[number];
    const std::size_t variety = varieties.try_emplace(key_of(layouts), varieties.size()).first->second;
    for_item(number, [&] {
      if (variety == batch.varieties.size())
        batch.varieties.push_back({make_call(kernel.expression, layouts, options, kernel.domain)});
      check_same_count(layouts.size(), items[0].size());
      for (std::size_t k = 0; k < layouts.size(); ++k)
        check_same_type(*kernel.expression, k, layouts[k].dtype, items[0][k].dtype);
    });
    batch.items.push_back({variety});
    batch.kinds.insert(batch.kinds.end(), batch.expression->kinds.begin(), batch.expression->kinds.end());
  }
  return batch;
}

/// Gives each item its scratch memory, and counts the launches of a run in which any item may take any plan.
void measure(PreparedBatch& batch, PreparedOp::State& op) {
  struct Use {
    const BoundPlan* plan = nullptr;
    std::size_t items = 0;
    std::int64_t blocks = 0;
    int steps = 1;
  };
  std::map<void*, Use> by_kernel;
  std::size_t launches = 0;
  for (PreparedBatch::Item& item : batch.items) {
    const PreparedStep& step = batch.varieties[item.variety].step;
    item.scratch_offset = op.workspace_size;
    for (const auto& [plan, kernel, chain] : step) {
      if (plan.schedule == Schedule::none) continue;
      op.workspace_size = std::max(op.workspace_size, item.scratch_offset + scratch_share(plan));
      if (!chain.empty()) {
        launches += plan.steps;
        continue;
      }
      Use& use = by_kernel[kernel.handle];
      use = {&plan, use.items + 1, use.blocks + most_blocks(plan), std::max(use.steps, plan.steps)};
    }
  }
  for (const auto& [kernel, use] : by_kernel)
    launches += use.steps * most_launches(*use.plan, use.items, use.blocks);
  op.slots = std::max<std::size_t>(launches, 1);
}

/// A thread's latest run. The next need not check the same operands again, and allocates only if it is
/// larger.
struct CheckedRun {
  std::uint64_t identity = 0;  ///< Of the batch, or 0 if the checks failed.
  std::vector<void*> pointers;
  std::vector<std::int64_t> dynamic_extents;
  void* workspace = nullptr;

  std::vector<BatchEntry> entries;
  std::vector<ExtentArray> extents;  ///< Of each variety.
  std::vector<Claim> claims;

  [[nodiscard]] bool is_of(const PreparedBatch& batch, const RunArguments& arguments) const {
    return identity == batch.identity && workspace == arguments.workspace &&
           std::ranges::equal(pointers, arguments.pointers) &&
           std::ranges::equal(dynamic_extents, arguments.extents);
  }
};

void check_item(const PreparedOp::State& op, std::size_t number, Span<Scalar> scalars, CheckedRun& run) {
  const PreparedBatch::Item& item = op.batch->items[number];
  const auto& [call, step] = op.batch->varieties[item.variety];
  const Span<void*> pointers(&run.pointers[number * call.operands.size()], call.operands.size());
  const Span<std::int64_t> extents = current_extents(call, run.dynamic_extents, run.extents[item.variety]);
  check_run_pointers(op, call, pointers, extents);
  if (examine(call, pointers, scalars, extents, op.declared).is_idle) return;
  if (op.workspace_size > 0)
    check_workspace(op, op.workspace_size, call, {pointers, {}, {}, run.workspace}, extents,
                    "the batch keeps partial results");
  run.entries.push_back({number, &call, pointers, extents, &plan_for(step, pointers), item.scratch_offset});
}

void check_items(const PreparedOp::State& op, const RunArguments& arguments, const BatchRun& given,
                 CheckedRun& run) {
  run.identity = 0;
  run.pointers.assign(arguments.pointers.begin(), arguments.pointers.end());
  run.dynamic_extents.assign(arguments.extents.begin(), arguments.extents.end());
  run.workspace = arguments.workspace;
  run.entries.clear();
  run.extents.resize(std::max(run.extents.size(), op.batch->varieties.size()));
  for (std::size_t number = 0; number < op.batch->items.size(); ++number) {
    for_item(number, [&] { check_item(op, number, given.scalars_of(number), run); });
  }
  check_independence(run.entries, run.claims);
  sort_by_kernel(run.entries);
  run.identity = op.batch->identity;
}

void check_counts(const PreparedBatch& batch, const RunArguments& arguments) {
  const std::size_t items = batch.items.size();
  const std::size_t scalars = batch.expression->scalars.size();
  if (arguments.pointers.size() != batch.kinds.size()) {
    fail(ErrorCode::invalid_argument,
         "the batch has {} item(s) of {} operand(s), but the run gives {} pointer(s)", items,
         batch.expression->kinds.size(), arguments.pointers.size());
  }
  if (!arguments.strides.empty()) fail(ErrorCode::invalid_argument, "a batch takes no strides at a run");
  if (arguments.scalars.size() != scalars && arguments.scalars.size() != scalars * items) {
    fail(ErrorCode::invalid_argument,
         "the batch takes {} scalar(s) for all items or {} for one item after another, but the run gives {}",
         scalars, scalars * items, arguments.scalars.size());
  }
}

}  // namespace

PreparedOp prepare_items(Backend& backend, Device device, const BatchKernel& kernel,
                         Span<std::vector<Layout>> items, const PrepareOptions& options,
                         std::size_t batch_size) {
  if (!options.overlap.empty() || !options.strides.empty()) {
    fail(ErrorCode::invalid_argument,
         "a prepared batch takes no declared overlap or strides; prepare such an item alone");
  }
  auto batch = std::make_shared<PreparedBatch>(sort_into_varieties(kernel, items, options));
  auto op = std::make_shared<PreparedOp::State>();
  op->device = device;
  op->backend = &backend;
  op->promised_alignment = options.alignment;
  op->declared.resize(batch->expression->kinds.size());
  const std::size_t bytes = batch_bytes_for(batch_size, backend.parameter_limit());
  auto steps = make_on_all_cores(batch->varieties.size(), [&](std::size_t variety) {
    return prepare_step(*op, batch->varieties[variety].call, kernel.tuning, bytes);
  });
  for (std::size_t number = 0; number < items.size(); ++number) {
    const std::size_t own = batch->items[number].variety;
    PreparedBatch::Variety& variety = batch->varieties[own];
    if (!variety.step.empty()) continue;
    for_item(number, [&] { variety.step = steps[own].get(); });
    if (!recording_enabled()) continue;
    record_item(variety.call, kernel.tuning, options.alignment, batch_size, variety.step[0].plan,
                variety.step.size() > 1 ? &variety.step.back().plan : nullptr);
  }
  static std::atomic<std::uint64_t> batches = 0;
  batch->identity = ++batches;
  measure(*batch, *op);
  op->batch = std::move(batch);
  return PreparedOp::State::wrap(std::move(op));
}

void list_batch_commands(const PreparedOp::State& op, const RunArguments& arguments,
                         const CommandSink& sink) {
  const PreparedBatch& batch = *op.batch;
  check_counts(batch, arguments);
  const auto scalars_of = [&](std::size_t number) {
    const std::size_t count = batch.expression->scalars.size();
    return Span<Scalar>(arguments.scalars.data() + (arguments.scalars.size() == count ? 0 : number * count),
                        count);
  };
  const BatchRun run{scalars_of, arguments.extents, arguments.workspace};
  check_item_scalars(*batch.expression, batch.items.size(), run);

  thread_local CheckedRun latest;
  if (!latest.is_of(batch, arguments)) check_items(op, arguments, run, latest);
  std::size_t slot = 0;
  list_launches(latest.entries, run, [&](const Launch& launch) { sink(slot++, launch); });
}

}  // namespace scalarjit
