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
/// What a thread's loads may take of its registers: while it streams, and to hold its share of a pack.
constexpr std::int64_t streamed_bytes = 64;
constexpr std::int64_t held_bytes = 192;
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

/// Weighs the thread groups and loops for one kind of cell after another.
class Proposer {
 public:
  explicit Proposer(const Request& request)
      : request_(request), problem_(request.problem), is_wide_(request.search == SearchEffort::wide) {}

  [[nodiscard]] double best_cost() const { return best_cost_; }

  Shortlist<ReductionPlan> take_shortlist() {
    std::vector<std::pair<double, std::size_t>> order;
    for (const Weighed<ReductionPlan>& each : plans_) order.emplace_back(each.cost, order.size());
    std::ranges::sort(order);
    Shortlist<ReductionPlan> shortlist;
    for (const auto& [cost, k] : order) shortlist.push_back(std::move(plans_[k]));
    return shortlist;
  }

  void weigh_thread_groups(const CellGrouping& grouping, const std::optional<Tiling>& tiling = {}) {
    const Counts counts = grouping.count(problem_, tiling ? tiling->tile : problem_.extents, true);
    if (counts.items == 0 || grouping.most_unroll(problem_) == 0) return;
    own_cost_ = std::numeric_limits<double>::infinity();
    for (const int threads : block_sizes()) {
      if (!is_wide_ && std::isfinite(own_cost_) && own_cost_ > resizing_gain * best_cost_) break;
      for (const int width : widths(grouping, counts)) {
        for (int threads_per_group = 1;
             threads_per_group * width <= threads && threads_per_group < 2 * counts.items;
             threads_per_group *= 2) {
          // A thread group with one thread is the same at any width.
          if (threads_per_group == 1 && width > 1) continue;
          if (tiling && threads / threads_per_group >= 2 * counts.packs) continue;
          weigh_parts(grouping, tiling, counts, threads, {width, threads_per_group});
        }
      }
    }
  }

  /// The plans whose thread group follows from the extents alone.
  void weigh_general(const CellGrouping& grouping, bool is_plain) {
    const Counts counts = grouping.count(problem_, problem_.extents);
    ThreadGroupShape thread_group = ReductionPlan::general_thread_group(problem_, counts, grouping.members());
    const std::int64_t rounds = divide_up(counts.items, thread_group.size);
    for (const int width : is_plain ? std::vector{1} : std::vector{1, 2, 4, 8, 32}) {
      thread_group.width = width;
      if (width > 1 && !has(widths(grouping, counts), width) && width * thread_group.size != 1024) continue;
      const int threads = std::max(is_plain ? usual_block_size : 128, width * thread_group.size);
      for (const Residence keep : {Residence::in_memory, Residence::in_shared, Residence::in_registers}) {
        if (threads > 1024 || (keep != Residence::in_memory && is_plain)) break;
        if (keep == Residence::in_shared && (!rereads() || rounds <= 4)) continue;
        std::optional<ReductionPlan> plan =
            ReductionPlan::with(problem_, grouping, threads, thread_group, {4, keep});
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
    if (is_frugal() && plan.thread_group.splits) cost += splitting_bytes / problem_.traffic;
    if (is_wide_ || cost < best_cost_) plans_.push_back({std::move(plan), cost});
    best_cost_ = std::min(best_cost_, cost);
    own_cost_ = std::min(own_cost_, cost);
  }

  /// Whether one block holds a pack and moves it in whole vectors, as suits most shapes.
  [[nodiscard]] bool is_usual(const ReductionPlan& plan) const {
    for (std::size_t k = 0; k < problem_.operands.size(); ++k) {
      if (plan.roles[k] == LoadTime::early && plan.cells.patterns[k].access.word < chunk_bytes) return false;
    }
    return !plan.tiling && plan.thread_group.cluster() == 1 &&
           (plan.thread_group.width == 1 || plan.group_count() > 1);
  }

  /// A direct call's kernel serves many shapes, so it chooses from few. Spare room for partial sums would
  /// cost too much.
  [[nodiscard]] bool is_frugal() const {
    return request_.form == Form::run_time && !is_wide_ && !problem_.has_partial_sums();
  }

  [[nodiscard]] std::vector<int> block_sizes() const {
    if (request_.threads != 0) return {request_.threads};
    return is_frugal() ? std::vector{usual_block_size} : std::vector{usual_block_size, 512, 128};
  }

  /// Thread groups lie side by side along kept axes only where some operand does.
  [[nodiscard]] std::vector<int> widths(const CellGrouping& grouping, const Counts& counts) const {
    const Axes kept = grouping.order(problem_, false);
    const auto open =
        std::ranges::find_if(kept, [&](int axis) { return grouping.groups[axis] < problem_.extents[axis]; });
    const auto is_near = [&](const Problem::Operand& operand) {
      const std::int64_t stride = std::abs(operand.strides[*open]) * grouping.groups[*open];
      return !operand.per_group && is_large(problem_, operand) && stride != 0 && stride <= 128;
    };
    std::vector<int> widths = {1};
    if (open == kept.end() || std::ranges::none_of(problem_.operands, is_near)) return widths;
    for (int width = 2; width <= warp_lanes && width < 2 * counts.packs; width *= 2) widths.push_back(width);
    return widths;
  }

  [[nodiscard]] bool rereads() const {
    const std::uint32_t all = finishes_all(problem_) ? ~0U : (1U << reducing_passes(problem_)) - 1;
    return std::ranges::any_of(problem_.operands, [&](const Problem::Operand& operand) {
      return !operand.per_group && is_large(problem_, operand) &&
             std::popcount(readers_of(problem_, operand) & all) > 1;
    });
  }

  void weigh_parts(const CellGrouping& grouping, const std::optional<Tiling>& tiling, const Counts& counts,
                   int threads, ThreadGroupShape thread_group) {
    const std::int64_t rounds = divide_up(counts.items, thread_group.size);
    const std::int64_t bytes = grouping.early_bytes(problem_);
    const bool fills_block = thread_group.size * thread_group.width == threads;
    // A thread with little to load cannot keep DRAM busy, unless the problem is too small for that anyway.
    const double thread_share = problem_.traffic / problem_.machine.multiprocessors / 2048;
    if (!tiling && thread_group.size > 1 && real(rounds * bytes) < std::min(24.0, thread_share / 4)) return;
    // While a thread group could have more threads, it need not loop for long.
    if (!fills_block && 2 * thread_group.size < counts.items && rounds > (tiling ? 64 : 32)) return;

    weigh_loops(grouping, tiling, threads, thread_group, rounds);
    if (tiling || !fills_block) return;
    for (thread_group.parts = 2;
         thread_group.parts <= problem_.machine.cluster_blocks && 2 * thread_group.parts <= rounds;
         thread_group.parts *= 2) {
      if (!is_frugal() || thread_group.parts > 2)
        weigh_loops(grouping, {}, threads, thread_group, divide_up(rounds, thread_group.parts));
    }
    const auto batches = real(divide_up(counts.packs, thread_group.width));
    const double places = problem_.machine.multiprocessors * 1024 / threads;
    thread_group.splits = true;
    int last = 1;
    for (const double waves : {0.25, 1.0, 2.0, 4.0, 8.0, 16.0}) {
      thread_group.parts = static_cast<int>(std::min(waves * places / batches, real(rounds / 2)));
      if (thread_group.parts > last)
        weigh_loops(grouping, {}, threads, thread_group, divide_up(rounds, last = thread_group.parts));
    }
  }

  void weigh_loops(const CellGrouping& grouping, const std::optional<Tiling>& tiling, int threads,
                   ThreadGroupShape thread_group, std::int64_t rounds) {
    const auto weigh_loop = [&](std::int64_t unroll, Residence keep) {
      auto plan = ReductionPlan::with(problem_, grouping, threads, thread_group,
                                      {static_cast<int>(unroll), keep}, tiling);
      if (!plan) return false;
      consider(*std::move(plan));
      return true;
    };
    const std::int64_t bytes = grouping.early_bytes(problem_);
    const std::int64_t most = grouping.most_unroll(problem_);
    const std::int64_t held = is_frugal() && !tiling
                                  ? std::max(ceil_power(rounds), floor_power(std::min(most, 32 / bytes)))
                                  : rounds;
    const bool holds = !thread_group.splits && held <= most && (held == 1 || held * bytes <= held_bytes);
    if (holds) weigh_loop(held, Residence::in_registers);
    if (holds && (tiling || held * bytes <= streamed_bytes || !rereads())) return;

    const int unroll = floor_power(std::clamp<std::int64_t>(streamed_bytes / bytes, 1, most));
    const bool stashes =
        !tiling && !thread_group.splits && rereads() && weigh_loop(unroll, Residence::in_shared);
    if (stashes && !is_wide_) return;
    weigh_loop(unroll, Residence::in_memory);
    if (!tiling && !is_frugal() && 2 * unroll <= std::min(most, rounds) && bytes <= streamed_bytes)
      weigh_loop(std::int64_t{2} * unroll, Residence::in_memory);
  }

  const Request& request_;
  const Problem& problem_;
  bool is_wide_;
  std::vector<Weighed<ReductionPlan>> plans_;
  double best_cost_ = std::numeric_limits<double>::infinity();
  double own_cost_ = 0;  // The best with the cell that is being weighed.
};

void weigh_unstaged(const Problem& problem, const std::set<Sizes>& cells, const Axes& order,
                    Proposer& proposer) {
  for (const Sizes& cell : cells) {
    const std::optional<CellGrouping> plain = CellGrouping::of(problem, cell, order, false);
    if (!plain) continue;
    proposer.weigh_thread_groups(*plain);
    const std::optional<CellGrouping> peeled = CellGrouping::of(problem, cell, order, true);
    if (peeled && gains_from_peeling(*plain, *peeled)) proposer.weigh_thread_groups(*peeled);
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
      const std::vector<std::optional<StagedRows>> rows = rows_of_staged(problem, tiling, wanted);
      if (std::ranges::none_of(rows, &std::optional<StagedRows>::has_value)) continue;
      for (const Sizes& cell : cells) {
        bool fits = true;
        for (const int axis : tiling.block_order) fits &= tile[axis] % cell[axis] == 0;
        const auto grouping = fits ? CellGrouping::of(problem, cell, order, false, rows) : std::nullopt;
        if (grouping) proposer.weigh_thread_groups(*grouping, tiling);
      }
    }
  }
}

void weigh_invariant(const Problem& problem, const Axes& order, bool is_plain, Proposer& proposer) {
  Sizes cell = problem.batch_invariant ? invariant_cell(problem, order) : Sizes(problem.rank(), 1);
  for (const int groups : {1, 2, 4}) {
    if (groups > 1 && (is_plain || problem.axes[order[0]].is_reduced())) break;
    if (groups > 1) cell[order[0]] = groups;
    if (const auto grouping = CellGrouping::of(problem, cell, order, false))
      proposer.weigh_general(*grouping, is_plain);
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
    const bool may_stage = problem.count() < (1 << 30) && !problem.has_partial_sums() &&
                           std::ranges::none_of(problem.axes, &Problem::Axis::varies);
    if ((!is_good || request.search == SearchEffort::wide) && may_stage) {
      for (const Axes& order : orders) weigh_staged(problem, cells, order, proposer);
    }
  }
  if (problem.has_partial_sums()) return proposer.take_shortlist();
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
