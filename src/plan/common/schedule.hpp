#pragma once

#include <concepts>
#include <string>

#include "plan/common/blueprint.hpp"
#include "plan/common/choices.hpp"
#include "plan/common/numbers.hpp"
#include "plan/common/request.hpp"

namespace scalarjit {

inline constexpr std::int64_t scratch_alignment = 256;

/// The shape of one launch, and what all of a plan's launches need together.
struct Grid {
  std::int64_t blocks = 0;
  std::int64_t shared_bytes = 0;
  int steps = 1;  ///< The launches, each of the same kernel.
  std::int64_t scratch_bytes = 0;
};

/// What a schedule is: a plain struct of its own decisions, with these members.
template <class T>
concept SchedulePlan = requires(const T& plan, const Problem& problem, const Request& request,
                                const Choices& choices, NumberLister& lister) {
  { T::schedule } -> std::convertible_to<Schedule>;
  { plan.cells } -> std::convertible_to<Cells>;

  // Its four jobs. It proposes nothing for a problem that it cannot run.
  { T::propose(request) } -> std::same_as<Shortlist<T>>;
  // A schedule with weights of its own extends Demand, and overloads cost_of() for that.
  { plan.demand(problem) } -> std::derived_from<Demand>;
  { plan.list_numbers(lister) } -> std::same_as<Grid>;
  { plan.render(problem) } -> std::same_as<Blueprint>;

  // Printing and parsing, and for `explain` its tile and why such a plan wins.
  { plan.choices(problem) } -> std::same_as<Choices>;
  { T::from(problem, choices) } -> std::same_as<T>;
  { plan.owned_box() } -> std::convertible_to<Sizes>;
  { plan.reason(problem) } -> std::convertible_to<std::string>;
};

}  // namespace scalarjit
