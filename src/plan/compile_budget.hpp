#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace scalarjit {

/// The planner cannot tell a shape that will come back from one that never will. This can: once direct calls
/// that differ only in their extents have taken many compiles, new ones get a kernel that knows less. It is
/// only for calls whose bits no plan changes. It is thread-safe.
class CompileBudget {
 public:
  struct Choice {
    BoundPlan plan;
    /// Unless it is the best plan, after how many runs the call has earned that.
    int runs = 0;
  };

  /// The options have no tuning that forces a plan.
  [[nodiscard]] Choice choose(const Call& call, PlanOptions options) const;

  /// Takes note of a plan's kernels, and of how many were in no cache.
  void spend(const Call& call, const BoundPlan& plan, std::size_t compiles);

 private:
  struct Spending {
    std::set<std::string> kernels;
    std::size_t compiles = 0;
  };

  [[nodiscard]] bool can_afford(const Call& call, const BoundPlan& plan, std::size_t most) const;

  mutable std::mutex mutex_;
  std::map<std::vector<int>, Spending> by_family_;
};

/// Those of a chain's links, or else the plan's own, if it launches a kernel.
std::set<std::string> signatures_of(const BoundPlan& plan);

}  // namespace scalarjit
