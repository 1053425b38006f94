#include "runtime/call_cache.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "plan/broadcast.hpp"

namespace scalarjit {
namespace {

std::uint64_t hash_of_call(Span<TensorView> operands, const Domain& domain) {
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t value) { hash = (std::rotl(hash, 29) ^ value) * 0x9E3779B97F4A7C15; };
  for (const TensorView& view : operands) {
    mix(view.device.number());
    mix(aligned_start(view).offset << 16 | view.shape.rank() << 8 | static_cast<int>(view.dtype));
    for (const std::int64_t extent : view.shape.extents()) mix(extent);
    for (const std::int64_t stride : view.shape.strides()) mix(stride);
  }
  if (domain.extents) {
    mix(domain.extents->size() + 1);
    std::ranges::for_each(*domain.extents, mix);
  }
  std::ranges::for_each(domain.reduce_axes, mix);
  return hash;
}

bool was_planned_for(const PlannedCall& planned, Span<TensorView> operands, const Domain& domain) {
  if (planned.domain != domain) return false;
  return std::ranges::equal(planned.layouts, operands, [&](const Layout& layout, const TensorView& view) {
    return planned.device == view.device && layout.dtype == view.dtype &&
           layout.shape.offset() == aligned_start(view).offset &&
           std::ranges::equal(layout.shape.extents(), view.shape.extents()) &&
           std::ranges::equal(layout.shape.strides(), view.shape.strides());
  });
}

}  // namespace

AlignedStart aligned_start(const TensorView& view) {
  const int shift = std::countr_zero(static_cast<unsigned>(size_of(view.dtype)));
  const std::uintptr_t origin = reinterpret_cast<std::uintptr_t>(view.data) +
                                (static_cast<std::uintptr_t>(view.shape.offset()) << shift);
  const std::uintptr_t remainder = origin % useful_alignment;
  return {std::bit_cast<void*>(origin - remainder), static_cast<std::int64_t>(remainder >> shift)};
}

Layout aligned_layout(const TensorView& view) {
  return {view.dtype, {view.shape.extents(), view.shape.strides(), aligned_start(view).offset}};
}

std::shared_ptr<PlannedCall> validate_call(std::shared_ptr<const Expression> expression,
                                           Span<TensorView> operands, const Domain& domain) {
  std::vector<Layout> layouts;
  for (const TensorView& view : operands) layouts.push_back(aligned_layout(view));
  Call call = make_call(std::move(expression), layouts, {}, domain);
  return std::make_shared<PlannedCall>(
      PlannedCall{operands[0].device, domain, std::move(layouts), std::move(call)});
}

std::shared_ptr<const PlannedCall> CallCache::find(Span<TensorView> operands, const Domain& domain) const {
  const std::uint64_t hash = hash_of_call(operands, domain);
  const std::lock_guard lock(mutex_);
  const auto found = by_hash_.find(hash);
  return found != by_hash_.end() && was_planned_for(*found->second, operands, domain) ? found->second
                                                                                      : nullptr;
}

void CallCache::insert(Span<TensorView> operands, std::shared_ptr<const PlannedCall> planned) {
  const std::uint64_t hash = hash_of_call(operands, planned->domain);
  const std::lock_guard lock(mutex_);
  if (by_hash_.insert_or_assign(hash, std::move(planned)).second) by_age_.push_back(hash);
  if (by_age_.size() > capacity_) {
    by_hash_.erase(by_age_.front());
    by_age_.pop_front();
  }
}

}  // namespace scalarjit
