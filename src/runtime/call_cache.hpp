#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "runtime/command.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit {

/// A direct call sees an operand from the last aligned address at or before its element (0, 0, ...), so views
/// that differ only in where they start share a plan.
struct AlignedStart {
  void* base;
  std::int64_t offset;
};

AlignedStart aligned_start(const TensorView& view);

/// The view's layout as seen from its aligned start.
Layout aligned_layout(const TensorView& view);

/// Which plan a direct call has so far.
enum class Readiness : std::uint8_t { none, stand_in, best };

/// All that a direct call works out from its operands' layouts.
struct PlannedCall {
  Device device;
  Domain domain;
  std::vector<Layout> layouts;  ///< From the aligned starts, before broadcasting.
  Call call;
  Backend* backend = nullptr;
  LoadedPlan loaded{};
  Readiness readiness = Readiness::none;
  /// Set if the best plan is put off until the call has run this many more times.
  std::shared_ptr<std::atomic<int>> runs_left{};
};

/// The first half of a miss, which is all that it takes to find a call wrong, idle or in need of staging.
std::shared_ptr<PlannedCall> validate_call(std::shared_ptr<const Expression> expression,
                                           Span<TensorView> operands, const Domain& domain);

/// The latest direct calls of one text, over any domains. It is thread-safe, and finding allocates nothing.
class CallCache {
 public:
  /// Trades a few kilobytes an entry against planning again, which compiles nothing.
  static constexpr std::size_t capacity = 1024;

  explicit CallCache(std::size_t most = capacity) : capacity_(most) {}

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<const PlannedCall> find(Span<TensorView> operands,
                                                        const Domain& domain) const;
  /// Past the capacity, the oldest entry goes.
  void insert(Span<TensorView> operands, std::shared_ptr<const PlannedCall> planned);

 private:
  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::shared_ptr<const PlannedCall>> by_hash_;
  std::deque<std::uint64_t> by_age_;
};

}  // namespace scalarjit
