#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "plan/common/cost.hpp"
#include "plan/form.hpp"
#include "scalarjit/options.hpp"

namespace scalarjit {

/// How hard to look.
enum class SearchEffort : std::uint8_t {
  quick,  ///< Skip what cannot be the cheapest.
  wide,   ///< Keep all that a quick search would consider, and more, to test and to fit weights with.
};

/// What a schedule is asked to propose plans for.
struct Request {
  const Problem& problem;
  Form form = Form::constant;
  SearchEffort search = SearchEffort::quick;
  bool is_batch_item = false;

  /// The caller's overrides: the one schedule that may answer, its box in the problem's order, and the
  /// threads.
  std::optional<Schedule> schedule{};
  Sizes box{};
  int threads = 0;

  /// The cost that a plan must beat to be of use, such as that of an earlier schedule's best.
  double rival = std::numeric_limits<double>::infinity();
};

/// A plan of one schedule, with the model's estimate of its time.
template <class SchedulePlan>
struct Weighed {
  SchedulePlan plan;
  double cost = 0;
};

/// Plans, the cheapest first and among equals the earliest.
template <class SchedulePlan>
using Shortlist = std::vector<Weighed<SchedulePlan>>;

template <class SchedulePlan>
void add_to(Shortlist<SchedulePlan>& shortlist, Weighed<SchedulePlan> weighed) {
  const auto place = std::ranges::upper_bound(shortlist, weighed.cost, {}, &Weighed<SchedulePlan>::cost);
  shortlist.insert(place, std::move(weighed));
}

/// Weighs a plan and adds it.
template <class SchedulePlan>
void weigh(const Problem& problem, SchedulePlan plan, Shortlist<SchedulePlan>& shortlist) {
  const double cost = cost_of(plan.demand(problem), problem.machine);
  add_to(shortlist, {std::move(plan), cost});
}

}  // namespace scalarjit
