#pragma once

#include "plan/bind.hpp"

// Some calls are quicker as several kernels, which hand their results on through scratch memory.

namespace scalarjit {

/// A plan's time, as the bytes that a memcpy would move meanwhile.
double time_of(const BoundPlan& plan);

/// The time of a call with the same traffic and dense operands.
double streaming_time(const BoundPlan& plan);

/// The places of a call's own operands.
std::vector<LinkOperand> own_places(const Call& call);

/// A dense shape whose axes lie in the order of `model`'s.
StridedShape dense_like(Span<std::int64_t> extents, const StridedShape& model);

/// Plans the kernels of one call that has elements, one after another.
class Chain {
 public:
  Chain(const Call& whole, PlanOptions options);

  /// Room for a dense operand in scratch memory.
  LinkOperand reserve(const Call::Operand& operand);

  /// `places` has one for each of the call's operands. `job` says what the kernel is for, in a clause.
  void add(const Call& call, std::vector<LinkOperand> places, std::string job);
  void add_copy(Call::Operand to, LinkOperand to_place, Call::Operand from, LinkOperand from_place,
                std::string job);

  /// The plan of the whole, which shows as link number `main`.
  [[nodiscard]] BoundPlan joined(std::size_t main) const;

  [[nodiscard]] std::size_t size() const { return links_.size(); }

 private:
  std::size_t reserve_bytes(std::size_t bytes);
  void add(const Call& call, const PlanOptions& options, std::vector<LinkOperand> places, std::string job);

  PlanOptions options_;
  std::vector<Link> links_;
  std::vector<int> alignment_;
  std::size_t scratch_bytes_ = 0;
};

/// Keeps whichever is quicker, where a rival must take at most `share` of the time.
void prefer_quicker(BoundPlan& best, std::optional<BoundPlan> rival, double share = 1);

}  // namespace scalarjit
