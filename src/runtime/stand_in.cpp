#include "runtime/stand_in.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "core/immortal.hpp"
#include "scalarjit/error.hpp"

namespace scalarjit {
namespace {

/// A kernel may depend on the value of a small size, but only on the alignment of a large one.
std::int64_t class_of_size(std::int64_t size) {
  constexpr std::int64_t large = useful_alignment;
  if (std::abs(size) < large) return size;
  return (size < 0 ? -large : large) << std::countr_zero(static_cast<std::uint64_t>(size | large));
}

/// Calls that are alike in this usually have the same best kernel. It is only a hint.
using Likeness = std::tuple<const Backend*, std::size_t, std::vector<std::int64_t>>;

Likeness likeness_of(const Backend& backend, const Call& call) {
  std::vector<std::int64_t> classes = {call.reduces ? 1 : 0};
  for (const std::int64_t extent : call.extents) classes.push_back(class_of_size(extent));
  for (const Call::Operand& operand : call.operands) {
    classes.insert(classes.end(), {static_cast<std::int64_t>(operand.dtype), operand.shape.offset()});
    const Span<std::int64_t> strides = operand.shape.strides();
    for (const std::int64_t stride : strides) {
      const auto is_faster = [&](std::int64_t other) { return std::abs(other) < std::abs(stride); };
      classes.insert(classes.end(), {class_of_size(stride), std::ranges::count_if(strides, is_faster)});
    }
  }
  return {&backend, std::hash<std::string_view>{}(call.expression->text), std::move(classes)};
}

class EarlierPlans {
 public:
  std::optional<LoadedPlan> find(const Likeness& likeness) {
    const std::lock_guard lock(mutex_);
    const auto found = plans_.find(likeness);
    return found == plans_.end() ? std::nullopt : std::optional(found->second);
  }

  void insert(Likeness likeness, const LoadedPlan& plan) {
    const std::lock_guard lock(mutex_);
    if (plans_.size() == capacity) plans_.erase(plans_.begin());
    plans_.insert_or_assign(std::move(likeness), plan);
  }

 private:
  /// Trades a few kilobytes an entry against one more call of the plain kernel.
  static constexpr std::size_t capacity = 4096;

  std::mutex mutex_;
  std::map<Likeness, LoadedPlan> plans_;
};

}  // namespace

bool may_stand_in(const Call& call, const Domain& domain, const Tuning& tuning) {
  const bool is_tuned = tuning.schedule || !tuning.tile.empty() || tuning.threads != 0;
  return !is_tuned && !call.is_split && !(call.expression->fast_math && domain.batch_invariant);
}

std::optional<LoadedPlan> find_stand_in(Backend& backend, const Call& call) {
  if (const auto earlier = immortal<EarlierPlans>().find(likeness_of(backend, call))) {
    if (std::optional<BoundPlan> plan = reuse_plan(earlier->plan, call)) {
      report_faults_to(backend, *plan);
      return LoadedPlan{*std::move(plan), earlier->kernel};
    }
  }
  try {
    return load_plan(backend, call, Form::plain, {});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::cache_miss) throw;
    return std::nullopt;
  }
}

void offer_as_stand_in(const Backend& backend, const Call& call, const LoadedPlan& best) {
  // An invariant reduction's order follows from its extents, so a plan for others might round differently.
  if (launches_kernel(best.plan.schedule) && best.plan.chain.empty() && !call.batch_invariant)
    immortal<EarlierPlans>().insert(likeness_of(backend, call), best);
}

}  // namespace scalarjit
