#pragma once

#include <concepts>
#include <string>

#include "plan/common/choices.hpp"
#include "plan/common/kernel_config.hpp"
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

/// What the search must know of a schedule before it asks for plans.
struct ScheduleLimits {
  /// Up to this many elements its plain kernel serves, since a better one would save little and cost a
  /// compile. With 0 it has none.
  std::int64_t plain_elements = 0;
  /// The most elements in a tile that a caller forces. With 0 it takes no tile but (1), for its plain kernel.
  std::int64_t tile_elements = 0;
};

/// What a schedule is: a plain struct of its own decisions, with these members.
template <class T>
concept SchedulePlan = requires(const T& plan, const Problem& problem, const Request& request,
                                const Choices& choices, NumberLister& lister) {
  { T::schedule } -> std::convertible_to<Schedule>;
  { T::limits } -> std::convertible_to<ScheduleLimits>;
  { plan.cells } -> std::convertible_to<Cells>;

  // Whether it can run the problem. If not, nothing below is asked of it.
  { T::accepts(problem) } -> std::same_as<bool>;

  // Its four jobs.
  { T::propose(request) } -> std::same_as<Shortlist<T>>;
  // A schedule with weights of its own extends Demand, and overloads cost_of() for that.
  { plan.demand(problem) } -> std::derived_from<Demand>;
  { plan.list_numbers(lister) } -> std::same_as<Grid>;
  { plan.render(problem) } -> std::same_as<KernelConfig>;

  // Printing and parsing, and for `explain` its tile and why such a plan wins.
  { plan.choices(problem) } -> std::same_as<Choices>;
  { T::from(problem, choices) } -> std::same_as<T>;
  { plan.owned_box() } -> std::convertible_to<Sizes>;
  { plan.reason(problem) } -> std::convertible_to<std::string>;
};

}  // namespace scalarjit
