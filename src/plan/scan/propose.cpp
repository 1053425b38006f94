#include <algorithm>
#include <bit>
#include <cstdlib>

#include "plan/scan/plan.hpp"

namespace scalarjit {
namespace {

/// The packs and their cells, which no other decision changes.
ScanCounts counts_of(const Problem& problem, const CellGrouping& grouping) {
  ScanPlan plan{grouping, {}};
  plan.cells.threads = 1;
  return plan.counts_for(problem, problem.extents);
}

/// Weighs the ways to hold chunks of one kind of cell.
class ChunkProposer {
 public:
  ChunkProposer(const Request& request, const CellGrouping& grouping, int threads,
                Shortlist<ScanPlan>& shortlist)
      : request_(request),
        problem_(request.problem),
        grouping_(grouping),
        shortlist_(shortlist),
        counts_(counts_of(problem_, grouping)),
        threads_(threads),
        most_unroll_(static_cast<int>(
            std::min({grouping.most_unroll(problem_), std::int64_t{ChunkShape::max_unroll},
                      std::max<std::int64_t>(1, held_bytes / grouping.early_bytes(problem_))}))) {}

  void weigh_all() {
    for (int width = 1; width <= std::min(most_width(), threads_); width *= 2) {
      for (int unroll = 1; unroll <= most_unroll_; unroll *= 2) weigh_sizes(width, unroll);
    }
  }

 private:
  /// What a thread's cells may take of its registers.
  static constexpr std::int64_t held_bytes = 128;
  /// A sum that is carried through more chunks than this would lose too many digits.
  static constexpr std::int64_t most_chunks_in_turn = 2048;

  /// Thread groups lie side by side along kept axes only where some operand does.
  [[nodiscard]] int most_width() const {
    const Axes kept = grouping_.order(problem_, false);
    const auto open =
        std::ranges::find_if(kept, [&](int axis) { return grouping_.groups[axis] < problem_.extents[axis]; });
    const auto is_near = [&](const Problem::Operand& operand) {
      const std::int64_t stride = std::abs(operand.strides[*open]) * grouping_.groups[*open];
      return is_large(problem_, operand) && stride != 0 && stride <= line_bytes;
    };
    if (open == kept.end() || std::ranges::none_of(problem_.operands, is_near)) return 1;
    return static_cast<int>(
        std::min<std::int64_t>(std::max(warp_lanes, threads_ / 4), 2 * counts_.packs - 1));
  }

  void weigh_sizes(int width, int unroll) {
    const auto needed = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(divide_up(counts_.items, unroll))));
    const int largest = threads_ / width;
    if (needed <= largest) {
      // A direct call's kernel serves many shapes, so it does not fit its cells to the row.
      const auto fitted = static_cast<int>(divide_up(counts_.items, needed));
      if (2 * fitted > unroll)
        weigh_chunk({width, static_cast<int>(needed), request_.form == Form::constant ? fitted : unroll});
    }
    // A thread that takes several chunks, or waits for other blocks, must have much to load at once.
    if (4 * unroll <= most_unroll_ && request_.search == SearchEffort::quick) return;
    const int in_warp = ChunkShape{width}.lanes_in_warp();
    if (needed > in_warp && in_warp < largest) weigh_chunk({width, in_warp, unroll});
    if (needed <= largest) return;
    weigh_chunk({width, largest, unroll});
    weigh_chunk({width, largest, unroll, true});
    weigh_chunk({width, largest, unroll, true, true});
  }

  void weigh_chunk(ChunkShape chunk) {
    if (!chunk.looks_back && counts_.items > most_chunks_in_turn * chunk.cells()) return;
    if (std::optional<ScanPlan> plan = ScanPlan::with(problem_, grouping_, threads_, chunk)) {
      const double cost = cost_of(plan->demand(problem_), problem_.machine);
      if (request_.search == SearchEffort::wide || shortlist_.empty() || cost < shortlist_.front().cost)
        add_to(shortlist_, {*std::move(plan), cost});
    }
  }

  const Request& request_;
  const Problem& problem_;
  const CellGrouping& grouping_;
  Shortlist<ScanPlan>& shortlist_;
  ScanCounts counts_;
  int threads_;
  int most_unroll_;
};

void weigh_cell(const Request& request, const CellGrouping& grouping, Shortlist<ScanPlan>& shortlist) {
  // Other sizes of block gain less than the model's error.
  std::vector<int> block_sizes = {request.threads != 0 ? request.threads : 256};
  if (request.threads == 0 && request.search == SearchEffort::wide) block_sizes = {256, 512, 128};
  for (const int threads : block_sizes) ChunkProposer(request, grouping, threads, shortlist).weigh_all();
}

}  // namespace

Shortlist<ScanPlan> ScanPlan::propose(const Request& request) {
  const Problem& problem = request.problem;
  Shortlist<ScanPlan> shortlist;
  if (request.form != Form::plain && !problem.batch_invariant) {
    const std::set<Sizes> promising = promising_cells(problem);
    for (const Axes& axes : promising_orders(problem)) {
      for (const Sizes& cell : promising) {
        const std::optional<CellGrouping> plain = CellGrouping::of(problem, cell, axes, false);
        if (!plain) continue;
        weigh_cell(request, *plain, shortlist);
        const std::optional<CellGrouping> peeled = CellGrouping::of(problem, cell, axes, true);
        if (peeled && gains_from_peeling(*plain, *peeled)) weigh_cell(request, *peeled, shortlist);
      }
    }
  }
  if (shortlist.empty()) weigh(problem, general(problem), shortlist);
  return shortlist;
}

}  // namespace scalarjit
