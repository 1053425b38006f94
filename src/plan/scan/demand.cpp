#include "plan/scan/demand.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "plan/common/named_weights.hpp"
#include "plan/common/traffic.hpp"
#include "plan/scan/plan.hpp"

namespace scalarjit {
namespace {

/// Counts what one thread does for one chunk, and scales that to the whole problem. The instruction counts
/// are rough readings of the generated machine code.
class ScanCounter {
 public:
  ScanCounter(const ScanPlan& plan, const Problem& problem)
      : plan_(plan),
        problem_(problem),
        counts_(plan.counts_for(problem, problem.extents)),
        stripes_(plan.stripes(problem)),
        lanes_(std::min(counts_.size, plan.chunk.lanes_in_warp())),
        levels_(counts_.parts > 1 ? std::log2(real(counts_.parts)) / std::log2(counts_.size) : 0),
        elements_(real(product_of(plan.cells.cell))),
        busy_(real(round_up(counts_.items, lanes_)) / real(counts_.chunks * counts_.size)),
        box_(chunk_box()),
        traffic_(problem, plan,
                 plan.deal_to_warp(problem, problem.extents, plan.chunk.width, counts_.size,
                                   plan.chunk.unroll / stripes_),
                 box_) {
    static_cast<Demand&>(demand_) = memory_demand(problem, box_, plan.cells.lane_order);
    demand_.reordered = 0;
    demand_.blocks = real(counts_.batches * counts_.parts);
    demand_.threads = plan.cells.threads;
    demand_.block_bytes = problem.traffic / demand_.blocks;
    demand_.rounds = demand_.loops = real(counts_.chunks) / real(counts_.parts);
    per_byte_ = demand_.loops * demand_.threads / demand_.block_bytes;
    if (const int axis = plan.ragged_axis; axis >= 0)
      clipped_ =
          (plan.anchor >= 0 ? 1.5 : 1) / real(plan.covering_cells(problem, axis, problem.extents[axis]));
  }

  ScanDemand count() {
    for (int pass = 0; pass <= reducing_passes(problem_); ++pass) count_pass(pass);
    for (std::size_t k = 0; k < problem_.operands.size(); ++k) count_operand(k);
    count_parallelism();
    return demand_;
  }

 private:
  /// About the box that a block holds at a time.
  [[nodiscard]] Sizes chunk_box() const {
    Sizes box = problem_.extents;
    std::int64_t packs = plan_.cells.threads / counts_.size;
    std::int64_t items = std::int64_t{counts_.size} * plan_.chunk.unroll;
    for (const int axis : plan_.cells.lane_order) {
      std::int64_t& left = problem_.axes[axis].is_reduced() ? items : packs;
      box[axis] = std::min(box[axis], left * plan_.cells.cell[axis]);
      left = std::max<std::int64_t>(1, left / plan_.covering_cells(problem_, axis, problem_.extents[axis]));
    }
    return box;
  }

  void count_pass(int number) {
    const std::vector<Pass>& passes = problem_.expression->passes;
    double each = plan_.ragged_axis >= 0 ? 1 : 0;
    for (int earlier = 0; earlier <= number; ++earlier)
      each += passes[earlier].work + (earlier < number ? passes[earlier].merge_work : 0);
    demand_.group_instructions += per_byte_ * busy_ * elements_ * each;
    if (number == reducing_passes(problem_)) return;

    // Within a warp, across the block and across the blocks.
    const double words =
        plan_.group_count() * std::min(plan_.state_bytes[number], 2 * passes[number].state_bytes) / 4.0;
    const double merging = plan_.group_count() * passes[number].merge_work;
    const double shuffles = lanes_ > 1 ? std::log2(lanes_) + 2 : 0;
    const double warps = counts_.size > lanes_ ? real(counts_.size) / lanes_ : 0;
    const double moves = stripes_ * shuffles + warps + levels_ * (2 + std::log2(lanes_) + warps / lanes_);
    demand_.group_instructions += per_byte_ * (moves + 3 * stripes_) * (words + merging);
    demand_.shared_wavefronts += per_byte_ / warp_lanes * moves * words;
    demand_.sectors += per_byte_ * levels_ * words * 4 / sector_bytes;
    demand_.repeated += real(counts_.mailboxes) * words * 8 / problem_.traffic;
    demand_.shuffles += demand_.loops * shuffles + levels_ * std::log2(counts_.size);
    demand_.exchanges += warps > 0 ? 2 * (demand_.loops + levels_) : 0;
    demand_.look_backs += levels_;
  }

  void count_operand(std::size_t k) {
    const Problem::Operand& operand = problem_.operands[k];
    const Access& access = plan_.cells.patterns[k].access;
    const bool is_early = plan_.roles[k] == LoadTime::early;
    const std::uint32_t readers = readers_of(problem_, operand);
    const double uses = readers == 0 ? 0 : reducing_passes(problem_) + 1 - std::countr_zero(readers);
    const double loads = is_early ? 1 : uses;
    const double stores = operand.writes ? 1 : 0;
    const double whole = busy_ * elements_ / real(product_of(access.run)) * access.words();
    // One clipped cell sends its whole warp through the elements, but only its own lane to memory.
    const double singles = busy_ * elements_ * std::min(1.0, clipped_ * warp_lanes);
    const double single_lanes = busy_ * elements_ * clipped_ / 2;
    const double directions = loads + stores + (is_early && plan_.chunk.looks_ahead ? 1 : 0);
    demand_.group_indexing +=
        per_byte_ * (directions * (whole * (access.shifted ? 2 : 1) + busy_ * (access.strays() ? 8 : 2)) +
                     (loads + stores) * singles * 2);
    demand_.group_instructions +=
        per_byte_ * busy_ * elements_ * (uses + stores) * (operand.size < 4 ? 1 : 0);
    traffic_.add_moves(k, loads, per_byte_ / warp_lanes * whole, per_byte_ / warp_lanes * whole, demand_);
    demand_.group_wavefronts += per_byte_ * (loads + stores) * single_lanes / 2;
    demand_.group_stores += per_byte_ * stores * single_lanes / 2;
    if (is_early)
      demand_.short_stretches += (demand_.loops > 1 ? 1 : 0) * operand.bytes / problem_.traffic * line_bytes /
                                 real(stretch_bytes(operand, box_));
    if (is_early) demand_.unstaged_reads += operand.bytes / problem_.traffic;
    if (!is_early && loads > 0)
      demand_.near_waits = std::max(demand_.near_waits, demand_.loops * busy_ * loads / 4);
  }

  void count_parallelism() {
    // Blocks that start this many apart are no longer loading at the same time.
    constexpr double near_blocks = 16;
    const double axes = real(std::ssize(plan_.order(problem_, true)));
    const double finding = 2 + 6 * std::max(axes - 1, 0.0) + (plan_.ragged_axis >= 0 ? 6 : 0);
    const double kept = real(std::ssize(plan_.order(problem_, false)));
    demand_.group_indexing +=
        per_byte_ * (plan_.chunk.unroll * finding * (plan_.chunk.looks_ahead ? 2 : 1) +
                     (12 + kept * (4 + real(std::ssize(problem_.operands)))) / demand_.loops);
    demand_.place_blocks(problem_.machine,
                         resident_blocks(problem_.machine, plan_.cells.threads,
                                         real(round_up(std::llround(plan_.registers(problem_)), 8)), 0));
    const bool asks = plan_.chunk.looks_ahead;
    demand_.asked = asks ? demand_.unstaged_reads : 0;
    demand_.scan_waits = 1;
    demand_.chunk_waits = demand_.loops - 1;
    if (counts_.parts > 1)
      (asks ? demand_.asked_look_backs : demand_.near_look_backs) =
          reducing_passes(problem_) * near_blocks / (near_blocks + real(counts_.batches));
    demand_.launches = plan_.chunk.looks_back ? 1 : 0;
  }

  const ScanPlan& plan_;
  const Problem& problem_;
  ScanCounts counts_;
  int stripes_;
  int lanes_;        // Of a thread group in one warp.
  double levels_;    // Of the tree of parts.
  double elements_;  // In a cell.
  double busy_;      // The cells of a chunk that a thread's warp does not skip, on average.
  Sizes box_;
  WarpTraffic traffic_;
  double clipped_ = 0;   // The share of the cells that are.
  double per_byte_ = 0;  // The chunks of all threads, for each byte of traffic.
  ScanDemand demand_;
};

}  // namespace

ScanDemand ScanPlan::demand(const Problem& problem) const { return ScanCounter(*this, problem).count(); }

double cost_of(const ScanDemand& demand, const Machine& machine) {
  const ScanDemand& d = demand;
  const NamedWeights w(machine.weights);
  ExtraCosts extra = d.extra_costs(machine);
  extra.life += w["scan_waits"] * d.scan_waits + w["look_backs"] * d.look_backs +
                w["near_look_backs"] * d.near_look_backs + w["chunk_waits"] * d.chunk_waits +
                w["asked_look_backs"] * d.asked_look_backs;
  extra.data_instructions *= w["scan_instructions"];
  extra.index_instructions *= w["scan_indexing"];
  extra.part_sectors *= w["scan_splits"];
  extra.slowdown += w["short_stretches"] * d.short_stretches + w["asked"] * d.asked;
  return cost_of(demand, machine, extra);
}

}  // namespace scalarjit
