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
  request.is_batch_item = options.batch_bytes > 0;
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
std::optional<Weighed<Plan>> shared_plan(const Problem& problem, Knowledge knowledge) {
  const std::optional<Problem> symbolic = with_symbolic_extents(problem, knowledge);
  if (!symbolic) return std::nullopt;
  const Problem typical = typical_of(*symbolic);
  try {
    Plan plan = parse_plan(*symbolic, remembered_choices(typical, [&] {
      const Shortlist<Plan> plans = propose_plans({typical, Form::run_time});
      if (plans.empty()) fail(ErrorCode::limit, "no plan can keep the typical problem's partial sums");
      return to_string(typical, plans.front().plan);
    }));
    const double cost = cost_of(problem, plan);
    return Weighed<Plan>{std::move(plan), cost};
  } catch (const Error&) {
    return std::nullopt;  // Its tile just fits for the typical problem, say, and not for this one.
  }
}

/// What a kernel that knows more must save: this share of the time, and the time that this many bytes take.
struct Saving {
  double share;
  double bytes;

  [[nodiscard]] bool is_made(const Problem& problem, double before, double after) const {
    return before - after > std::max(share * after, bytes / problem.traffic);
  }
  /// Whether any plan is likely to make it.
  [[nodiscard]] bool is_in_reach(const Problem& problem, double before) const {
    return Saving{2 * share, bytes}.is_made(problem, before, streaming_cost(problem));
  }
};

constexpr Saving great{0.15, 12e6};

/// The best plan of a map, unless one that knows only its long axes' alignment is nearly as good.
Shortlist<Plan> propose_sparingly(Request request) {
  const Problem& problem = request.problem;
  std::optional<Weighed<Plan>> shared = shared_plan(problem, Knowledge::channels);
  if (!shared) return propose_plans(request);
  if (!great.is_in_reach(problem, shared->cost)) return {*std::move(shared)};
  request.rival = shared->cost / (1 + great.share);
  Shortlist<Plan> shortlist = propose_plans(request);
  if (!great.is_made(problem, shared->cost, shortlist.front().cost)) return {*std::move(shared)};
  return shortlist;
}

/// The plan of a reduction or a scan, which is a shared one unless its own saves much.
Shortlist<Plan> propose_for_groups(const Request& request) {
  const Problem& problem = request.problem;
  const bool is_batch_item = request.is_batch_item;
  // Any plan of a small one mostly waits on latency. What the items of a batch lose adds up.
  const bool is_small = problem.traffic <= (is_batch_item ? 2.5e5 : 1.5e6);
  if (is_batch_item) return propose_plans(is_small ? Request{problem, Form::plain} : request);
  const bool is_aligned = has_aligned_rows(problem);
  std::optional<Weighed<Plan>> shared =
      shared_plan(problem, is_aligned ? Knowledge::alignment : Knowledge::order);
  if (!shared) return propose_plans(request);
  const Saving wanted = is_aligned ? Saving{0.03, 6e6} : Saving{0.08, 16e6};
  if (is_small || !wanted.is_in_reach(problem, shared->cost)) return {*std::move(shared)};
  Shortlist<Plan> own = propose_plans(request);
  if (!own.empty() && wanted.is_made(problem, shared->cost, own.front().cost)) return own;
  return {*std::move(shared)};
}

/// Of the plans that are about as good as any, the one that knows least, and so is shared most.
Shortlist<Plan> propose_shared(const Request& request, const PlanOptions& options) {
  const Problem& problem = request.problem;
  if (problem.reduces) return propose_for_groups(request);
  // The model does not see what the plain kernel costs a lookup in a loop.
  if (!problem.tables.empty()) return propose_plans(request);

  const Saving slight{0.03, request.is_batch_item ? 2.5e5 : 1.5e6};
  if (options.shares_widely) {
    Shortlist<Plan> plain = propose_plans({problem, Form::plain});
    std::optional<Weighed<Plan>> shared = shared_plan(problem, Knowledge::order);
    const bool gains = shared && great.is_made(problem, plain.front().cost, shared->cost);
    return gains ? Shortlist<Plan>{*std::move(shared)} : plain;
  }
  Shortlist<Plan> best = propose_sparingly(request);
  const auto serves = [&](const std::optional<Weighed<Plan>>& shared, const Saving& saving) {
    return shared && !saving.is_made(problem, shared->cost, best.front().cost);
  };
  // A design seldom has odd rows, so these are the likelier to change.
  const bool is_aligned = has_aligned_rows(problem);
  const Saving allowed = is_aligned ? slight : Saving{2 * slight.share, 2 * slight.bytes};
  if (!is_aligned) {
    Shortlist<Plan> plain = propose_plans({problem, Form::plain});
    if (serves(plain.front(), slight)) return plain;
    if (auto shared = shared_plan(problem, Knowledge::order); serves(shared, allowed))
      return {*std::move(shared)};
  }
  if (auto shared = shared_plan(problem, Knowledge::alignment); serves(shared, allowed))
    return {*std::move(shared)};
  return best;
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
  const bool has_general =
      can_run<SkewedPlan>(problem) || (options.batch_bytes > 0 && can_run<BandedPlan>(problem));
  if (options.form == Form::general && !is_tuned && has_general) return Form::general;
  if (problem.is_empty || (problem.count() <= limits.plain_elements && !is_tuned)) return Form::plain;
  return options.form == Form::general ? Form::run_time : options.form;
}

Shortlist<Plan> search_plans(const Problem& problem, const PlanOptions& options, SearchEffort search) {
  const Request request = request_for(problem, options, search);
  const bool may_share = request.form == Form::run_time && search == SearchEffort::quick &&
                         !request.schedule && request.threads == 0;
  return may_share ? propose_shared(request, options) : propose_plans(request);
}

}  // namespace scalarjit
