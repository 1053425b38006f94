#include "plan/search.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "plan/common/typical.hpp"

namespace scalarjit {
namespace {

/// Calls visit.operator()<T>() for each schedule T.
template <class Visit, class... Schedules>
void for_each_schedule(const Visit& visit, const std::variant<Schedules...>* /*list*/) {
  (visit.template operator()<Schedules>(), ...);
}

template <class Visit>
void for_each_schedule(const Visit& visit) {
  for_each_schedule(visit, static_cast<const Plan*>(nullptr));
}

/// The CPU has one schedule, and the others are for GPUs.
template <class T>
bool can_run(const Problem& problem) {
  return (T::schedule == Schedule::loops) == problem.machine.is_cpu && T::accepts(problem);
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

/// The greatest limits of the schedules that accept the problem, or of those among them that have one name.
ScheduleLimits limits_for(const Problem& problem, std::optional<Schedule> schedule = {}) {
  ScheduleLimits most;
  for_each_schedule([&]<class T> {
    if (schedule.value_or(T::schedule) != T::schedule || !can_run<T>(problem)) return;
    most.plain_elements = std::max(most.plain_elements, T::limits.plain_elements);
    most.tile_elements = std::max(most.tile_elements, T::limits.tile_elements);
  });
  return most;
}

void check_schedule(const Problem& problem, Schedule schedule) {
  std::set<std::string_view> accepting;
  for_each_schedule([&]<class T> {
    if (can_run<T>(problem)) accepting.insert(name_of(T::schedule));
  });
  if (!accepting.contains(name_of(schedule))) {
    fail(ErrorCode::invalid_argument, "schedule '{}' cannot run this call; give '{}'", name_of(schedule),
         fmt::to_string(fmt::join(accepting, "' or '")));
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
  const std::int64_t most = limits_for(problem, tuning.schedule).tile_elements;
  if (most == 0)
    fail(ErrorCode::invalid_argument,
         "this call's schedule takes no tile but (1), which asks for its plain kernel");
  if (std::ssize(tuning.tile) != problem.rank() || std::ranges::min(tuning.tile) < 1) {
    const Sizes extents(problem.extents.rbegin(), problem.extents.rend());
    fail(ErrorCode::invalid_argument, "tile {} needs one positive extent for each of the merged axes {}",
         tuple_text(tuning.tile), tuple_text(extents));
  }
  Sizes box(tuning.tile.rbegin(), tuning.tile.rend());
  for (int axis = 0; axis < problem.rank(); ++axis) box[axis] = std::min(box[axis], problem.extents[axis]);
  if (product_of(box) > most) {
    fail(ErrorCode::invalid_argument, "tile {} has {} elements, and this schedule takes at most {}",
         tuple_text(tuning.tile), product_of(box), most);
  }
  return box;
}

Request request_for(const Problem& problem, const PlanOptions& options, SearchEffort search) {
  const Tuning& tuning = options.tuning;
  check_threads(tuning.threads);
  Request request{problem, search == SearchEffort::quick ? form_for(problem, options) : options.form, search};
  if (problem.machine.is_cpu) request.schedule = Schedule::loops;
  if (request.form == Form::plain || problem.machine.is_cpu) return request;
  if (tuning.schedule && launches_kernel(*tuning.schedule)) check_schedule(problem, *tuning.schedule);
  request.box = forced_box(problem, tuning);
  request.threads = tuning.threads;
  if (!request.box.empty()) request.schedule = Schedule::tiled;
  if (tuning.schedule && launches_kernel(*tuning.schedule)) request.schedule = tuning.schedule;
  return request;
}

Shortlist<Plan> propose_plans(Request request) {
  Shortlist<Plan> shortlist;
  bool is_settled = false;
  for_each_schedule([&]<class T> {
    if (request.schedule.value_or(T::schedule) != T::schedule || !can_run<T>(request.problem)) return;
    if (is_settled) return;
    for (auto& [plan, cost] : T::propose(request)) add_to(shortlist, {std::move(plan), cost});
    if (shortlist.empty()) return;
    request.rival = std::min(request.rival, shortlist.front().cost);
    // The model does not see the loads within other schedules' loops, nor how their atomics collide.
    const Cells& best = cells_of(shortlist.front().plan);
    is_settled = request.form == Form::general || best.edge == Edge::overlaps || best.private_tables != 0;
  });
  return shortlist;
}

/// The plan that the problem shares with others of about its size, if there is one.
std::optional<Weighed<Plan>> shared_plan(const Problem& problem) {
  const std::optional<Problem> symbolic = with_symbolic_extents(problem);
  if (!symbolic) return std::nullopt;
  const Problem typical = typical_of(*symbolic);
  try {
    Plan plan =
        parse_plan(*symbolic, to_string(typical, propose_plans({typical, Form::run_time}).front().plan));
    const double cost = cost_of(problem, plan);
    return Weighed<Plan>{std::move(plan), cost};
  } catch (const Error&) {
    return std::nullopt;  // Its tile just fits for the typical problem, say, and not for this one.
  }
}

/// Whether going from one cost to another is worth a kernel of the problem's own: it must save this share of
/// the time, and at least the time that this many bytes take.
bool is_worth_a_kernel(const Problem& problem, double shared, double own, double share) {
  constexpr double least_saved_bytes = 12e6;
  return shared - own > std::max(share * own, least_saved_bytes / problem.traffic);
}

}  // namespace

Schedule schedule_of(const Plan& plan) {
  return std::visit([](const auto& own) { return own.schedule; }, plan);
}

const Cells& cells_of(const Plan& plan) {
  return std::visit([](const auto& own) -> const Cells& { return own.cells; }, plan);
}

double cost_of(const Problem& problem, const Plan& plan) {
  return cost_model_of(problem, plan)(problem.machine);
}

CostModel cost_model_of(const Problem& problem, const Plan& plan) {
  const auto model_of = [&](const auto& own) -> CostModel {
    return [demand = own.demand(problem)](const Machine& machine) { return cost_of(demand, machine); };
  };
  return std::visit(model_of, plan);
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
    if (text.substr(0, text.find(' ')) != plan_name<T>()) return;
    choices.require(can_run<T>(problem), "schedule");
    plan = T::from(problem, choices);
  });
  choices.require(plan && to_string(problem, *plan) == text, "words and their order");
  return *std::move(plan);
}

Form form_for(const Problem& problem, const PlanOptions& options) {
  const Tuning& tuning = options.tuning;
  const bool is_tuned =
      (tuning.schedule && launches_kernel(*tuning.schedule)) || !tuning.tile.empty() || tuning.threads != 0;
  const ScheduleLimits limits = limits_for(problem);
  if (limits.tile_elements == 0 && tuning.tile == Sizes{1}) return Form::plain;
  if (options.form == Form::general && !is_tuned && can_run<SkewedPlan>(problem)) return Form::general;
  if (problem.is_empty || (problem.count() <= limits.plain_elements && !is_tuned)) return Form::plain;
  return options.form == Form::general ? Form::run_time : options.form;
}

Shortlist<Plan> search_plans(const Problem& problem, const PlanOptions& options, SearchEffort search) {
  constexpr double own_kernel_share = 0.15;
  Request request = request_for(problem, options, search);
  const bool may_share = request.form == Form::run_time && search == SearchEffort::quick &&
                         !request.schedule && request.threads == 0;
  std::optional<Weighed<Plan>> shared = may_share ? shared_plan(problem) : std::nullopt;
  if (shared && !is_worth_a_kernel(problem, shared->cost, streaming_cost(problem), 2 * own_kernel_share))
    return {*std::move(shared)};
  if (shared) request.rival = shared->cost / (1 + own_kernel_share);
  Shortlist<Plan> shortlist = propose_plans(request);
  if (shared && !is_worth_a_kernel(problem, shared->cost, shortlist.front().cost, own_kernel_share))
    return {*std::move(shared)};
  return shortlist;
}

}  // namespace scalarjit
