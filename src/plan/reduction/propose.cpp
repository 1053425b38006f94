#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "plan/common/traffic.hpp"
#include "plan/reduction/plan.hpp"
#include "plan/reduction/tiles.hpp"

namespace scalarjit {
namespace {

constexpr int usual_block_size = 256;
/// What a thread's loads may take of its registers: while it streams, and to hold its share of a bundle.
constexpr std::int64_t streamed_bytes = 64;
constexpr std::int64_t held_bytes = 192;
/// The elements of a thread's code times the text's work. The time to compile follows it.
constexpr double most_code = 4000;
constexpr std::int64_t most_elements = 96;
/// To be worth its compile to a direct call, an unusual plan must save this share of the time, and the time
/// that this many bytes take.
constexpr double unusual_share = 0.04;
constexpr double unusual_bytes = 12e6;
/// A direct call that splits its groups waits on the host for scratch memory and for its later launches.
constexpr double splitting_bytes = 12e6;
/// About the most that another size of block takes off a cost.
constexpr double resizing_gain = 1.15;

int ceil_power(std::int64_t value) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(value, 1, 1 << 20))));
}

int floor_power(std::int64_t value) { return ceil_power(value + 1) / 2; }

/// Weighs the teams and ways for one kind of cell after another.
class Proposer {
 public:
  explicit Proposer(const Request& request)
      : request_(request), problem_(request.problem), is_wide_(request.search == Search::wide) {}

  [[nodiscard]] double best_cost() const { return best_cost_; }

  Shortlist<ReductionPlan> take_shortlist() {
    std::vector<std::pair<double, std::size_t>> order;
    for (const Weighed<ReductionPlan>& each : plans_) order.emplace_back(each.cost, order.size());
    std::ranges::sort(order);
    Shortlist<ReductionPlan> shortlist;
    for (const auto& [cost, k] : order) shortlist.push_back(std::move(plans_[k]));
    return shortlist;
  }

  void weigh_teams(const Bundling& bundling, const std::optional<Tiling>& tiling = {}) {
    const Counts counts = bundling.count(problem_, tiling ? tiling->tile : problem_.extents, true);
    if (counts.items == 0 || most_unroll(bundling) == 0) return;
    own_cost_ = std::numeric_limits<double>::infinity();
    for (const int threads : block_sizes()) {
      if (!is_wide_ && std::isfinite(own_cost_) && own_cost_ > resizing_gain * best_cost_) break;
      for (const int width : widths(bundling, counts)) {
        for (int mates = 1; mates * width <= threads && mates < 2 * counts.items; mates *= 2) {
          // A team with one mate is the same at any width.
          if (mates == 1 && width > 1) continue;
          if (tiling && threads / mates >= 2 * counts.bundles) continue;
          weigh_parts(bundling, tiling, counts, threads, {width, mates});
        }
      }
    }
  }

  /// The plans whose team follows from the extents alone.
  void weigh_general(const Bundling& bundling, bool is_plain) {
    const Counts counts = bundling.count(problem_, problem_.extents);
    Team team = ReductionPlan::general_team(problem_, counts, bundling.members());
    const std::int64_t rounds = divide_up(counts.items, team.mates);
    for (const int width : is_plain ? std::vector{1} : std::vector{1, 2, 4, 8, 32}) {
      team.width = width;
      if (width > 1 && !has(widths(bundling, counts), width) && width * team.mates != 1024) continue;
      const int threads = std::max(is_plain ? usual_block_size : 128, width * team.mates);
      for (const Keep keep : {Keep::in_memory, Keep::in_shared, Keep::in_registers}) {
        if (threads > 1024 || (keep != Keep::in_memory && is_plain)) break;
        if (keep == Keep::in_shared && (!rereads() || rounds <= 4)) continue;
        std::optional<ReductionPlan> plan = ReductionPlan::with(problem_, bundling, threads, team, {4, keep});
        if (!plan) continue;
        plan->make_general();
        if (plan->merging_bytes(problem_, true) + plan->shared_bytes(problem_) <= usual_shared_bytes)
          consider(*std::move(plan));
      }
    }
  }

 private:
  void consider(ReductionPlan plan) {
    double cost = cost_of(plan.demand(problem_), problem_.machine);
    if (is_frugal() && !is_usual(plan)) cost += unusual_share * cost + unusual_bytes / problem_.traffic;
    if (is_frugal() && plan.team.splits) cost += splitting_bytes / problem_.traffic;
    if (is_wide_ || cost < best_cost_) plans_.push_back({std::move(plan), cost});
    best_cost_ = std::min(best_cost_, cost);
    own_cost_ = std::min(own_cost_, cost);
  }

  /// Whether one block holds a bundle and moves it in whole vectors, as suits most shapes.
  [[nodiscard]] bool is_usual(const ReductionPlan& plan) const {
    for (std::size_t k = 0; k < problem_.operands.size(); ++k) {
      if (plan.roles[k] == Role::early && plan.cells.routes[k].access.word < chunk_bytes) return false;
    }
    return !plan.tiling && plan.team.cluster() == 1 && (plan.team.width == 1 || plan.group_count() > 1);
  }

  /// A direct call's kernel serves many shapes, so it chooses from few.
  [[nodiscard]] bool is_frugal() const { return request_.form == Form::run_time && !is_wide_; }

  [[nodiscard]] std::vector<int> block_sizes() const {
    if (request_.threads != 0) return {request_.threads};
    return is_frugal() ? std::vector{usual_block_size} : std::vector{usual_block_size, 512, 128};
  }

  /// Teams lie side by side along kept axes only where some operand does.
  [[nodiscard]] std::vector<int> widths(const Bundling& bundling, const Counts& counts) const {
    const Axes kept = bundling.order(problem_, false);
    const auto open =
        std::ranges::find_if(kept, [&](int axis) { return bundling.groups[axis] < problem_.extents[axis]; });
    const auto is_near = [&](const Problem::Operand& operand) {
      const std::int64_t stride = std::abs(operand.strides[*open]) * bundling.groups[*open];
      return !operand.per_group && is_large(problem_, operand) && stride != 0 && stride <= 128;
    };
    std::vector<int> widths = {1};
    if (open == kept.end() || std::ranges::none_of(problem_.operands, is_near)) return widths;
    for (int width = 2; width <= warp_lanes && width < 2 * counts.bundles; width *= 2)
      widths.push_back(width);
    return widths;
  }

  [[nodiscard]] bool rereads() const {
    const std::uint32_t all = finishes_all(problem_) ? ~0U : (1U << reducing_passes(problem_)) - 1;
    return std::ranges::any_of(problem_.operands, [&](const Problem::Operand& operand) {
      return !operand.per_group && is_large(problem_, operand) &&
             std::popcount(readers_of(problem_, operand) & all) > 1;
    });
  }

  [[nodiscard]] std::int64_t cell_bytes(const Bundling& bundling) const {
    std::int64_t bytes = 0;
    for (std::size_t k = 0; k < problem_.operands.size(); ++k) {
      if (bundling.roles[k] == Role::early)
        bytes += round_up(product_of(bundling.cells.cell) * problem_.operands[k].size, 4);
    }
    return std::max<std::int64_t>(bytes, 4);
  }

  [[nodiscard]] std::int64_t most_unroll(const Bundling& bundling) const {
    const double work = std::max(1.0, problem_.expression->work);
    const auto elements =
        std::clamp<std::int64_t>(static_cast<std::int64_t>(most_code / work), 1, most_elements);
    return std::min<std::int64_t>(16, elements / product_of(bundling.cells.cell));
  }

  void weigh_parts(const Bundling& bundling, const std::optional<Tiling>& tiling, const Counts& counts,
                   int threads, Team team) {
    const std::int64_t rounds = divide_up(counts.items, team.mates);
    const std::int64_t bytes = cell_bytes(bundling);
    const bool fills_block = team.mates * team.width == threads;
    // A thread with little to load cannot keep DRAM busy, unless the problem is too small for that anyway.
    const double thread_share = problem_.traffic / problem_.machine.multiprocessors / 2048;
    if (!tiling && team.mates > 1 && real(rounds * bytes) < std::min(24.0, thread_share / 4)) return;
    // While a team could have more mates, it need not loop for long.
    if (!fills_block && 2 * team.mates < counts.items && rounds > (tiling ? 64 : 32)) return;

    weigh_ways(bundling, tiling, threads, team, rounds);
    if (tiling || !fills_block) return;
    for (team.parts = 2; team.parts <= problem_.machine.cluster_blocks && 2 * team.parts <= rounds;
         team.parts *= 2) {
      if (!is_frugal() || team.parts > 2)
        weigh_ways(bundling, {}, threads, team, divide_up(rounds, team.parts));
    }
    const auto batches = real(divide_up(counts.bundles, team.width));
    const double places = problem_.machine.multiprocessors * 1024 / threads;
    team.splits = true;
    int last = 1;
    for (const double waves : {0.25, 1.0, 2.0, 4.0, 8.0, 16.0}) {
      team.parts = static_cast<int>(std::min(waves * places / batches, real(rounds / 2)));
      if (team.parts > last) weigh_ways(bundling, {}, threads, team, divide_up(rounds, last = team.parts));
    }
  }

  void weigh_ways(const Bundling& bundling, const std::optional<Tiling>& tiling, int threads, Team team,
                  std::int64_t rounds) {
    const auto weigh_way = [&](std::int64_t unroll, Keep keep) {
      auto plan =
          ReductionPlan::with(problem_, bundling, threads, team, {static_cast<int>(unroll), keep}, tiling);
      if (!plan) return false;
      consider(*std::move(plan));
      return true;
    };
    const std::int64_t bytes = cell_bytes(bundling);
    const std::int64_t most = most_unroll(bundling);
    const std::int64_t held = is_frugal() && !tiling
                                  ? std::max(ceil_power(rounds), floor_power(std::min(most, 32 / bytes)))
                                  : rounds;
    const bool holds = !team.splits && held <= most && (held == 1 || held * bytes <= held_bytes);
    if (holds) weigh_way(held, Keep::in_registers);
    if (holds && (tiling || held * bytes <= streamed_bytes || !rereads())) return;

    const int unroll = floor_power(std::clamp<std::int64_t>(streamed_bytes / bytes, 1, most));
    const bool stashes = !tiling && !team.splits && rereads() && weigh_way(unroll, Keep::in_shared);
    if (stashes && !is_wide_) return;
    weigh_way(unroll, Keep::in_memory);
    if (!tiling && !is_frugal() && 2 * unroll <= std::min(most, rounds) && bytes <= streamed_bytes)
      weigh_way(std::int64_t{2} * unroll, Keep::in_memory);
  }

  const Request& request_;
  const Problem& problem_;
  bool is_wide_;
  std::vector<Weighed<ReductionPlan>> plans_;
  double best_cost_ = std::numeric_limits<double>::infinity();
  double own_cost_ = 0;  // The best with the cell that is being weighed.
};

/// Whether peeling would give some operand wider words.
bool gains_from_peeling(const Bundling& plain, const Bundling& peeled) {
  const Access& access = plain.cells.routes[peeled.lead].access;
  return access.shifted || access.word < peeled.peeled_bytes;
}

void weigh_unstaged(const Problem& problem, const std::set<Sizes>& cells, const Axes& order,
                    Proposer& proposer) {
  for (const Sizes& cell : cells) {
    const std::optional<Bundling> plain = Bundling::of(problem, cell, order, false);
    if (!plain) continue;
    proposer.weigh_teams(*plain);
    const std::optional<Bundling> peeled = Bundling::of(problem, cell, order, true);
    if (peeled && gains_from_peeling(*plain, *peeled)) proposer.weigh_teams(*peeled);
  }
}

void weigh_staged(const Problem& problem, const std::set<Sizes>& cells, const Axes& order,
                  Proposer& proposer) {
  for (const Sizes& tile : promising_group_tiles(problem)) {
    const Tiling tiling = tiling_of_groups(problem, tile);
    std::set<std::vector<bool>> stagings;
    for (const auto& [inputs, outputs] : {std::pair{true, true}, {true, false}, {false, true}}) {
      std::vector<bool> wanted;
      for (const Problem::Operand& operand : problem.operands)
        wanted.push_back(is_large(problem, operand) && (operand.writes ? outputs : inputs));
      if (std::ranges::count(wanted, true) > 0) stagings.insert(wanted);
    }
    for (const std::vector<bool>& wanted : stagings) {
      const std::vector<std::optional<Rows>> rows = rows_of_staged(problem, tiling, wanted);
      if (std::ranges::none_of(rows, &std::optional<Rows>::has_value)) continue;
      for (const Sizes& cell : cells) {
        bool fits = true;
        for (const int axis : tiling.block_order) fits &= tile[axis] % cell[axis] == 0;
        const auto bundling = fits ? Bundling::of(problem, cell, order, false, rows) : std::nullopt;
        if (bundling) proposer.weigh_teams(*bundling, tiling);
      }
    }
  }
}

/// For the same bits in every shape, a cell has as many members as the types decide, along the last reduced
/// axis.
Sizes invariant_cell(const Problem& problem, const Axes& order) {
  Sizes cell(problem.rank(), 1);
  int widest = 2;
  for (const Problem::Operand& operand : problem.operands)
    widest = std::max(widest, operand.reads ? operand.size : 1);
  const auto last = std::ranges::find_if(order, [&](int axis) { return problem.axes[axis].is_reduced(); });
  if (last != order.end() && problem.expression->work * 8 * 4 <= most_code)
    cell[*last] = chunk_bytes / widest;
  return cell;
}

void weigh_invariant(const Problem& problem, const Axes& order, bool is_plain, Proposer& proposer) {
  Sizes cell = problem.batch_invariant ? invariant_cell(problem, order) : Sizes(problem.rank(), 1);
  for (const int groups : {1, 2, 4}) {
    if (groups > 1 && (is_plain || problem.axes[order[0]].is_reduced())) break;
    if (groups > 1) cell[order[0]] = groups;
    if (const auto bundling = Bundling::of(problem, cell, order, false))
      proposer.weigh_general(*bundling, is_plain);
  }
}

}  // namespace

Shortlist<ReductionPlan> ReductionPlan::propose(const Request& request) {
  const Problem& problem = request.problem;
  Proposer proposer(request);
  const std::set<Axes> orders = promising_orders(problem);
  if (request.form != Form::plain && !problem.batch_invariant) {
    const std::set<Sizes> cells = promising_cells(problem);
    for (const Axes& order : orders) weigh_unstaged(problem, cells, order, proposer);
    const bool is_good = proposer.best_cost() < 1.12 * streaming_cost(problem);
    if ((!is_good || request.search == Search::wide) && problem.count() < (1 << 30)) {
      for (const Axes& order : orders) weigh_staged(problem, cells, order, proposer);
    }
  }
  for (const Axes& order : orders) {
    if (std::isinf(proposer.best_cost()) || (problem.batch_invariant && request.form != Form::plain))
      weigh_invariant(problem, order, request.form == Form::plain, proposer);
  }
  if (std::isinf(proposer.best_cost())) {
    fail(ErrorCode::limit,
         "the states of the expression's reductions do not fit in shared memory; use fewer");
  }
  return proposer.take_shortlist();
}

}  // namespace scalarjit
