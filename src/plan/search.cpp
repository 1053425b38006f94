#include "plan/search.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace scalarjit {
namespace {

/// Up to here the plain kernel is one block a multiprocessor, so a better one would save little and cost a
/// compile.
constexpr std::int64_t small_problem = 32768;
/// A reduction has fewer threads for its elements.
constexpr std::int64_t small_reduction = 2048;
constexpr std::int64_t max_tile_elements = 1 << 20;

/// Calls visit.operator()<T>() for each schedule T.
template <class Visit, class... Schedules>
void for_each_schedule(const Visit& visit, const std::variant<Schedules...>* /*list*/) {
  (visit.template operator()<Schedules>(), ...);
}

template <class Visit>
void for_each_schedule(const Visit& visit) {
  for_each_schedule(visit, static_cast<const Plan*>(nullptr));
}

/// What a plan's text starts with: its schedule's name, unless it shares that with another kind of plan.
template <class T>
std::string_view plan_name() {
  if constexpr (requires { T::name; }) {
    return T::name;
  } else {
    return name_of(T::schedule);
  }
}

void check_threads(std::int64_t threads) {
  if (threads < 0 || threads > 1024 || threads % warp_lanes != 0) {
    fail(ErrorCode::invalid_argument, "a block cannot have {} threads; give a multiple of 32 up to 1024",
         threads);
  }
}

/// The tuning's tile in the problem's axis order, cut to the extents.
Sizes forced_box(const Problem& problem, const Tuning& tuning) {
  if (tuning.tile.empty()) return {};
  if (std::ssize(tuning.tile) != problem.rank() || std::ranges::min(tuning.tile) < 1) {
    const Sizes extents(problem.extents.rbegin(), problem.extents.rend());
    fail(ErrorCode::invalid_argument, "tile {} needs one positive extent for each of the merged axes {}",
         tuple_text(tuning.tile), tuple_text(extents));
  }
  Sizes box(tuning.tile.rbegin(), tuning.tile.rend());
  for (int axis = 0; axis < problem.rank(); ++axis) box[axis] = std::min(box[axis], problem.extents[axis]);
  const std::int64_t most = tuning.schedule == Schedule::direct ? max_cell_elements : max_tile_elements;
  if (product_of(box) > most) {
    fail(ErrorCode::invalid_argument, "tile {} has {} elements, and this schedule takes at most {}",
         tuple_text(tuning.tile), product_of(box), most);
  }
  return box;
}

Request request_for(const Problem& problem, const PlanOptions& options, Search search) {
  const Tuning& tuning = options.tuning;
  check_threads(tuning.threads);
  Request request{problem, search == Search::quick ? form_for(problem, options) : options.form, search};
  if (problem.reduces) request.schedule = Schedule::reduction;
  if (request.form == Form::plain) return request;
  if (tuning.schedule && (*tuning.schedule == Schedule::reduction) != problem.reduces)
    fail(ErrorCode::invalid_argument,
         "schedule 'reduction' runs the expressions that reduce, and no other does");
  if (problem.reduces && !tuning.tile.empty())
    fail(ErrorCode::invalid_argument, "a reduction takes no tile but (1), which asks for its plain kernel");
  request.box = forced_box(problem, tuning);
  request.threads = tuning.threads;
  if (!request.box.empty()) request.schedule = Schedule::tiled;
  if (tuning.schedule && launches_kernel(*tuning.schedule)) request.schedule = tuning.schedule;
  return request;
}

}  // namespace

Schedule schedule_of(const Plan& plan) {
  return std::visit([](const auto& own) { return own.schedule; }, plan);
}

const Cells& cells_of(const Plan& plan) {
  return std::visit([](const auto& own) -> const Cells& { return own.cells; }, plan);
}

Demand demand_of(const Problem& problem, const Plan& plan) {
  return std::visit([&](const auto& own) { return own.demand(problem); }, plan);
}

std::string to_string(const Problem& problem, const Plan& plan) {
  return std::visit(
      [&]<class T>(const T& own) { return std::string(plan_name<T>()) + own.choices(problem).text(); }, plan);
}

Plan parse_plan(const Problem& problem, std::string_view text) {
  const Choices choices(problem.rank(), text);
  check_threads(choices.number("threads"));
  choices.require(choices.number("threads") > 0, "threads");
  std::optional<Plan> plan;
  for_each_schedule([&]<class T> {
    if (text.substr(0, text.find(' ')) == plan_name<T>()) plan = T::from(problem, choices);
  });
  choices.require(plan && to_string(problem, *plan) == text, "words and their order");
  return *std::move(plan);
}

Form form_for(const Problem& problem, const PlanOptions& options) {
  const Tuning& tuning = options.tuning;
  const bool is_tuned =
      (tuning.schedule && launches_kernel(*tuning.schedule)) || !tuning.tile.empty() || tuning.threads != 0;
  if (problem.reduces && tuning.tile == Sizes{1}) return Form::plain;
  const std::int64_t small = problem.reduces ? small_reduction : small_problem;
  if (options.form == Form::general && !is_tuned && SkewedPlan::suits(problem)) return Form::general;
  if (problem.is_empty || (problem.count() <= small && !is_tuned)) return Form::plain;
  return options.form == Form::general ? Form::run_time : options.form;
}

Shortlist<Plan> search_plans(const Problem& problem, const PlanOptions& options, Search search) {
  Request request = request_for(problem, options, search);
  Shortlist<Plan> shortlist;
  for_each_schedule([&]<class T> {
    if (request.schedule.value_or(T::schedule) != T::schedule) return;
    if (request.form == Form::general && !shortlist.empty()) return;
    for (auto& [plan, cost] : T::propose(request)) add_to(shortlist, {std::move(plan), cost});
    if (!shortlist.empty()) request.rival = shortlist.front().cost;
  });
  return shortlist;
}

}  // namespace scalarjit
