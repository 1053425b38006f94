#include "runtime/batch_call.hpp"

#include <algorithm>
#include <utility>

#include "cases/recorder.hpp"
#include "core/settings.hpp"
#include "plan/batch.hpp"
#include "plan/groups.hpp"
#include "runtime/all_cores.hpp"
#include "runtime/allocator.hpp"
#include "runtime/staging.hpp"

namespace scalarjit {

/// All that a direct batch works out from its views.
struct PlannedBatch {
  Domain domain;
  /// The numbers that describe() gives for the views.
  std::vector<std::int64_t> description{};
  Backend* backend = nullptr;
  std::vector<std::shared_ptr<const PlannedCall>> items{};
  std::vector<void*> bases{};
  /// They point into the two lists above.
  std::vector<BatchEntry> entries{};
  std::size_t scratch_bytes = 0;
};

namespace {

/// Shows `take` the numbers that tell these views from any others, for as long as it returns true.
template <class Take>
bool describe(Span<ItemView> items, const Take& take) {
  const auto describe_view = [&](const TensorView& view) {
    const int device = view.device.number();
    return take(reinterpret_cast<std::intptr_t>(view.data)) && take(view.shape.offset()) &&
           take(std::int64_t{device} * 65536 + view.shape.rank() * 256 + static_cast<int>(view.dtype)) &&
           std::ranges::all_of(view.shape.extents(), take) && std::ranges::all_of(view.shape.strides(), take);
  };
  return take(std::ssize(items)) && std::ranges::all_of(items, [&](const ItemView& item) {
           return take(std::ssize(item.operands)) && std::ranges::all_of(item.operands, describe_view);
         });
}

/// Checks every item before it plans any.
class BatchPlanner {
 public:
  BatchPlanner(const BatchKernel& kernel, CallCache& cache, Span<ItemView> items)
      : kernel_(kernel),
        cache_(cache),
        items_(items),
        operands_(items.empty() ? 0 : items[0].operands.size()) {
    batch_->domain = kernel.domain;
    batch_->bases.resize(items.size() * operands_);
    batch_->items.reserve(items.size());
    batch_->entries.reserve(items.size());
    for (std::size_t number = 0; number < items.size(); ++number) for_item(number, [&] { check(number); });
    std::vector<Claim> claims;
    check_independence(batch_->entries, claims);
  }

  /// The items that would overwrite their own inputs, each with those inputs.
  [[nodiscard]] Span<std::pair<std::size_t, OperandSet>> endangered() const { return endangered_; }

  std::shared_ptr<const PlannedBatch> plan() {
    if (!batch_->entries.empty()) batch_->backend = &backend_for(device());
    plan_new_items();
    for (BatchEntry& entry : batch_->entries) {
      const std::shared_ptr<const PlannedCall>& item = batch_->items[entry.number];
      entry = {entry.number,       &item->call,   entry.pointers,
               item->call.extents, &item->loaded, batch_->scratch_bytes};
      batch_->scratch_bytes += scratch_share(item->loaded.plan);
    }
    sort_by_kernel(batch_->entries);
    describe(items_, [&](std::int64_t number) {
      batch_->description.push_back(number);
      return true;
    });
    return batch_;
  }

 private:
  [[nodiscard]] Device device() const { return items_[0].operands[0].device; }

  void check(std::size_t number) {
    const auto [operands, scalars] = items_[number];
    std::shared_ptr<const PlannedCall> item = cache_.find(operands, kernel_.domain);
    if (!item) item = validate_call(kernel_.expression, operands, kernel_.domain);
    const Call& call = batch_->items.emplace_back(std::move(item))->call;
    check_same_count(operands.size(), operands_);

    void** const bases = &batch_->bases[number * operands_];
    for (std::size_t operand = 0; operand < operands_; ++operand) {
      const TensorView& view = operands[operand];
      if (view.device != device()) {
        fail_for(operand, ErrorCode::invalid_argument,
                 "{} is on {} and {} of item 0 on {}, but a batch has one device",
                 call.expression->name_of(operand), to_string(view.device), call.expression->name_of(0),
                 to_string(device()));
      }
      check_pointer(*call.expression, operand, view.data, view.dtype,
                    is_touched(call, operand, call.extents));
      bases[operand] = aligned_start(view).base;
    }
    const Span<void*> pointers(bases, operands_);
    const Findings findings = examine(call, pointers, scalars, call.extents);
    if (findings.endangered.any()) endangered_.emplace_back(number, findings.endangered);
    if (!findings.is_idle) batch_->entries.push_back({number, &call, pointers, call.extents});
  }

  void plan_new_items() {
    std::vector<std::size_t> numbers;
    for (const BatchEntry& entry : batch_->entries) {
      if (batch_->items[entry.number]->backend == nullptr) numbers.push_back(entry.number);
    }
    auto planned = make_on_all_cores(
        numbers.size(), [&](std::size_t k) { return plan_item(*batch_->items[numbers[k]], numbers[k]); });
    for (std::size_t k = 0; k < numbers.size(); ++k)
      for_item(numbers[k], [&] { batch_->items[numbers[k]] = planned[k].get(); });
  }

  std::shared_ptr<const PlannedCall> plan_item(const PlannedCall& validated, std::size_t number) {
    // An earlier item may have had the same layouts.
    if (auto known = cache_.find(items_[number].operands, kernel_.domain)) return known;
    Backend& backend = *batch_->backend;
    auto item = std::make_shared<PlannedCall>(validated);
    item->backend = &backend;
    item->loaded = load_plan(backend, item->call, Form::general, kernel_.tuning,
                             batch_bytes_for(items_.size(), backend.parameter_limit()));
    if (recording_enabled())
      record_item(item->call, kernel_.tuning, useful_alignment, items_.size(), item->loaded.plan);
    cache_.insert(items_[number].operands, item);
    return item;
  }

  const BatchKernel& kernel_;
  CallCache& cache_;
  Span<ItemView> items_;
  std::size_t operands_;
  std::shared_ptr<PlannedBatch> batch_ = std::make_shared<PlannedBatch>();
  std::vector<std::pair<std::size_t, OperandSet>> endangered_;
};

/// Copies the endangered inputs aside, and calls again on the copies.
void call_staged_batch(const BatchKernel& kernel, BatchCache& cache, std::vector<ItemView> items,
                       Span<std::pair<std::size_t, OperandSet>> endangered, Stream stream) {
  std::vector<StagedInputs> staged;
  staged.reserve(endangered.size());
  for (const auto& [number, inputs] : endangered) {
    Span<TensorView>& operands = items[number].operands;
    operands = staged.emplace_back(stage_inputs(kernel.expression, inputs, operands, stream)).views;
  }
  call_batch(kernel, cache, items, stream);
}

}  // namespace

CallCache& BatchCache::items(std::size_t batch_size) {
  return is_large_batch(batch_size) ? of_large_batches_ : of_small_batches_;
}

std::shared_ptr<const PlannedBatch> BatchCache::find(Span<ItemView> items, const Domain& domain) const {
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<const PlannedBatch>& planned : recent_) {
    // Each count comes before what it counts, so a match never runs past the end.
    auto next = planned->description.begin();
    if (planned->domain == domain && describe(items, [&](std::int64_t number) { return number == *next++; }))
      return planned;
  }
  return nullptr;
}

void BatchCache::insert(std::shared_ptr<const PlannedBatch> planned) {
  const std::lock_guard lock(mutex_);
  recent_.push_front(std::move(planned));
  if (recent_.size() > batch_capacity) recent_.pop_back();
}

void call_batch(const BatchKernel& kernel, BatchCache& cache, Span<ItemView> items, Stream stream) {
  BatchRun run{[&](std::size_t number) { return items[number].scalars; }};
  check_item_scalars(*kernel.expression, items.size(), run);
  std::shared_ptr<const PlannedBatch> planned = cache.find(items, kernel.domain);
  if (!planned) {
    BatchPlanner planner(kernel, cache.items(items.size()), items);
    if (!planner.endangered().empty())
      return call_staged_batch(kernel, cache, {items.begin(), items.end()}, planner.endangered(), stream);
    planned = planner.plan();
    cache.insert(planned);
  }
  const std::shared_ptr<void> scratch =
      planned->scratch_bytes == 0
          ? nullptr
          : allocate_scratch(items[0].operands[0].device, planned->scratch_bytes, stream);
  run.scratch = scratch.get();
  list_launches(planned->entries, run,
                [&](const Launch& launch) { planned->backend->launch(launch, stream); });
  if (planned->backend != nullptr) planned->backend->end_call();
}

}  // namespace scalarjit
