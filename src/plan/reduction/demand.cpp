#include "plan/reduction/demand.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "plan/common/traffic.hpp"
#include "plan/reduction/plan.hpp"

namespace scalarjit {
namespace {

double bits(std::int64_t count) { return std::log2(real(count)); }

/// Counts what one thread does for one pack, and scales that to the whole problem. The instruction counts
/// are rough readings of the generated machine code.
class ReductionCounter {
 public:
  ReductionCounter(const ReductionPlan& plan, const Problem& problem)
      : plan_(plan),
        problem_(problem),
        thread_group_(plan.thread_group),
        passes_(reducing_passes(problem) + (finishes_all(problem) ? 1 : 0)),
        counts_(plan.count(problem, plan.tiling ? plan.tiling->tile : problem.extents)),
        elements_(real(product_of(plan.cells.cell))),
        rounds_(real(plan.rounds(counts_.items))),
        loops_(std::max(1.0, real(divide_up(plan.rounds(counts_.items), plan.whole.unroll)))),
        remainders_(real(plan.rounds(counts_.remainders))),
        box_(block_box()),
        traffic_(problem, plan, plan.first_warp(problem), box_) {
    const std::int64_t batches = divide_up(counts_.packs, plan.cells.threads / thread_group_.size);
    sweeps_ = plan.tiling ? real(batches) : plan.blocks > 0 ? real(divide_up(batches, plan.blocks)) : 1;
    static_cast<Demand&>(demand_) =
        memory_demand(problem, box_, plan.tiling ? plan.tiling->block_order : plan.order(problem, false));
    demand_.blocks = plan.tiling ? box_count(problem, box_)
                                 : real(plan.blocks > 0 ? plan.blocks : batches) * thread_group_.parts;
    demand_.threads = plan.cells.threads;
    demand_.block_bytes = problem.traffic / demand_.blocks;
    per_byte_ = sweeps_ * demand_.threads / demand_.block_bytes;
    // A warp that has no cell in the last round skips it.
    const double threads_per_group = thread_group_.size * thread_group_.parts;
    const double step = std::min(thread_group_.size, thread_group_.lanes_in_warp());
    busy_ = std::ceil(real(counts_.items) / step) * step / threads_per_group;
    busy_remainders_ = std::ceil(real(counts_.remainders) / step) * step / threads_per_group;
  }

  ReductionDemand count() {
    for (int pass = 0; pass < passes_; ++pass) count_pass(pass);
    for (std::size_t k = 0; k < problem_.operands.size(); ++k) count_operand(k);
    count_parallelism();
    return demand_;
  }

 private:
  /// About the box that a block works on.
  [[nodiscard]] Sizes block_box() const {
    if (plan_.tiling) return plan_.tiling->tile;
    Sizes box = problem_.extents;
    std::int64_t thread_groups = plan_.cells.threads / thread_group_.size;
    for (const int axis : plan_.cells.lane_order) {
      if (problem_.axes[axis].is_reduced()) continue;
      box[axis] = std::min(box[axis], thread_groups * plan_.groups[axis]);
      thread_groups =
          std::max<std::int64_t>(1, thread_groups / plan_.cells_along(axis, problem_.extents[axis]));
    }
    return box;
  }

  void count_pass(int number) {
    const Pass& pass = problem_.expression->passes[number];
    const double groups = plan_.group_count();
    double axes = 0;
    for (int axis = 0; axis < problem_.rank(); ++axis)
      axes += problem_.axes[axis].is_reduced() && plan_.cells.cell[axis] < problem_.extents[axis] ? 1 : 0;
    const double finding = 2 + 6 * std::max(axes - 1, 0.0) + (plan_.anchor >= 0 ? (axes > 1 ? 8 : 2) : 0);
    const bool finds_again =
        plan_.whole.keep != Residence::in_registers || number == 0 || number == reducing_passes(problem_);
    const double merging = groups * pass.merge_work;
    demand_.group_indexing +=
        per_byte_ * (finds_again ? loops_ * (plan_.whole.unroll * finding + 3) : rounds_);
    demand_.group_instructions += per_byte_ * busy_ * elements_ * pass.work;
    demand_.group_merges += per_byte_ * busy_ * merging;
    demand_.edge_instructions +=
        per_byte_ * (remainders_ * 10 + busy_remainders_ * (groups * pass.work + merging));
    if (number == reducing_passes(problem_)) return;

    // Merging within a warp, across the block and across the blocks.
    const double words = groups * pass.state_bytes / 4;
    const std::int64_t in_warp = thread_group_.lanes_in_warp();
    double shuffles = bits(std::min<std::int64_t>(thread_group_.size, in_warp));
    double reads = 0;
    for (const std::int64_t rows : {thread_group_.size / in_warp, std::int64_t{thread_group_.cluster()}}) {
      if (rows <= 1) continue;
      shuffles += bits(std::min(rows, in_warp));
      reads += 1 + real(std::max<std::int64_t>(1, rows / in_warp));
      demand_.exchanges += sweeps_;
    }
    const double repeats = thread_group_.splits && finishes_all(problem_) ? passes_ - number : 1;
    const double folds = thread_group_.splits ? real(divide_up(thread_group_.parts, thread_group_.size)) : 0;
    demand_.group_instructions +=
        per_byte_ * (repeats * (shuffles + reads) + (repeats - 1) * folds) * (words + merging);
    demand_.group_instructions += per_byte_ * groups * 10;
    demand_.shared_wavefronts += per_byte_ / warp_lanes * repeats * (shuffles + reads) * words;
    demand_.sectors += per_byte_ * (repeats - 1) * folds * words * 4 / sector_bytes;
    demand_.near_waits += (repeats - 1) * folds / 4;
    demand_.shuffles += sweeps_ * shuffles;
    demand_.cluster_waits += thread_group_.cluster() > 1 ? 1 : 0;
  }

  void count_operand(std::size_t k) {
    const Problem::Operand& operand = problem_.operands[k];
    if (operand.is_partial_sum) {
      demand_.repeated += real(plan_.partial_sums()) * operand.bytes / problem_.traffic;
      return;
    }
    const AccessPattern& pattern = plan_.cells.patterns[k];
    const Access& access = pattern.access;
    const double accesses =
        (operand.per_group ? plan_.group_count() : elements_) / real(product_of(access.run)) * access.words();
    if (operand.per_group) {
      const double share =
          operand.writes
              ? std::min(1.0, real(thread_group_.lanes_in_warp()) / thread_group_.size) / thread_group_.parts
              : 1;
      demand_.group_indexing += per_byte_ * share * (6 + 2 * accesses);
      if (pattern.rows) {
        const SharedLayout& layout = plan_.tiling->layouts[k];  // NOLINT(bugprone-unchecked-optional-access)
        demand_.shared_wavefronts += per_byte_ / warp_lanes * share * plan_.group_count() * layout.wavefronts;
        return count_staging(k, *pattern.rows, *plan_.tiling);  // NOLINT(*-optional-access)
      }
      const WarpFootprint footprint = traffic_.footprint_of(k);
      const double warp_accesses = per_byte_ / warp_lanes * share * accesses;
      demand_.group_wavefronts += warp_accesses * footprint.wavefronts;
      demand_.sectors += warp_accesses * footprint.word_sectors;
      if (operand.writes) traffic_.add_stores(operand, footprint, warp_accesses, demand_);
      return;
    }

    const double uses = std::popcount(readers_of(problem_, operand) & ((1U << passes_) - 1));
    const bool is_kept = plan_.roles[k] == LoadTime::early && plan_.whole.keep != Residence::in_memory;
    const double loads = is_kept ? std::min(uses, 1.0) : uses;
    const double stores = operand.writes ? 1 : 0;
    const double moves = busy_ * accesses + busy_remainders_ * plan_.group_count();
    const double checks = access.strays() && !pattern.rows ? 6 : 0;
    demand_.group_indexing +=
        per_byte_ * (loads + stores) * (moves * (access.shifted ? 2 : 1) + busy_ * (2 + checks));
    demand_.group_instructions +=
        per_byte_ * busy_ * elements_ * (uses + stores) * (operand.size < 4 ? 1 : 0);
    if (plan_.whole.keep == Residence::in_shared && uses > 1 && is_kept)
      demand_.shared_wavefronts += per_byte_ * busy_ * uses * elements_ * operand.size / 128;
    if (pattern.rows) {
      const SharedLayout& layout = plan_.tiling->layouts[k];  // NOLINT(bugprone-unchecked-optional-access)
      demand_.shared_wavefronts += per_byte_ / warp_lanes * (loads + stores) * moves * layout.wavefronts;
      return count_staging(k, *pattern.rows, *plan_.tiling);  // NOLINT(*-optional-access)
    }

    traffic_.add_moves(k, loads, per_byte_ / warp_lanes * moves, per_byte_ / warp_lanes * busy_ * accesses,
                       demand_);
    if (loads == 0) return;
    if (plan_.roles[k] == LoadTime::late) {
      near_loads_ = std::max(near_loads_, loads);
    } else {
      demand_.unstaged_reads += operand.bytes / problem_.traffic;
      far_loads_ = std::max(far_loads_, loads);
      reread_ += (loads - 1) * operand.bytes / problem_.traffic;
    }
  }

  void count_staging(std::size_t k, const StagedRows& rows, const Tiling& tiling) {
    const Problem::Operand& operand = problem_.operands[k];
    const SharedLayout& layout = tiling.layouts[k];
    const double directions = (operand.reads ? 1 : 0) + (operand.writes ? 1 : 0);
    const double times = directions / demand_.block_bytes;
    const bool is_exact = rows.alignment >= (operand.writes ? sector_bytes : chunk_bytes);
    const double decode = 6 + 5 * real(std::ssize(rows.across)) + (is_exact ? 0 : operand.writes ? 14 : 8);
    const double chunks = real(layout.rows * layout.chunks);
    demand_.group_indexing += times * walk_of(plan_.cells, tiling, k).instructions(operand, rows);
    demand_.shared_wavefronts += times * chunks / 8;
    demand_.group_wavefronts += times * real(layout.rows * divide_up(layout.chunks, 8));
    demand_.sectors += times * chunks / 2;
    (operand.writes ? demand_.group_stores : demand_.group_requests) +=
        real(layout.rows * divide_up(layout.chunks, 8)) / demand_.block_bytes;
    stages_inputs_ |= operand.reads;
    if (!operand.writes || is_exact) return;
    demand_.edge_instructions +=
        times * real(round_up(layout.rows, warp_lanes)) * (decode + 16 * bits(sector_bytes / rows.alignment));
    demand_.split_by_blocks += times * real(layout.rows);
  }

  void count_parallelism() {
    const Machine& machine = problem_.machine;
    const double shared_bytes = real(plan_.shared_bytes(problem_) + plan_.merging_bytes(problem_, false));
    const double fit =
        resident_blocks(machine, plan_.cells.threads,
                        real(round_up(std::llround(plan_.registers(problem_)), 8)), shared_bytes);
    const double places = fit * machine.multiprocessors;
    demand_.loops = plan_.tiling ? 1 : sweeps_ * loops_;
    demand_.place_blocks(machine, fit);
    demand_.shared_bytes = demand_.resident * shared_bytes;
    const double kept = real(std::ssize(plan_.order(problem_, false)));
    const double launches = thread_group_.splits ? passes_ : 1;
    demand_.group_indexing += per_byte_ * launches * (12 + kept * (4 + real(std::ssize(problem_.operands))));
    if (plan_.tiling) demand_.group_indexing += per_byte_ / sweeps_ * 30;
    // With partial sums few warps are resident, so little hides what each pack waits for. This is timed.
    if (plan_.blocks > 0) demand_.group_instructions += per_byte_ * 150;
    demand_.around_l1 = stages_inputs_ && !plan_.tiling->through_l1 ? 1 : 0;  // NOLINT(*-optional-access)

    // What a pass reads again is in L2, unless the blocks have since read too much.
    const double between =
        thread_group_.splits ? problem_.traffic : std::min(places, demand_.blocks) * demand_.block_bytes;
    const double lost = std::clamp(
        (between / 2 - machine.l2_keeps_bytes) / (machine.l2_loses_bytes - machine.l2_keeps_bytes), 0.0, 1.0);
    demand_.repeated += reread_ * lost;
    const double loads =
        sweeps_ * loops_ +
        (plan_.remainder.keep == Residence::in_memory ? std::ceil(remainders_ / plan_.remainder.unroll) : 0);
    const double again = std::max(far_loads_ - 1, 0.0);
    const double waits = loads * (std::min(far_loads_, 1.0) + again * lost);
    demand_.tile_waits = stages_inputs_ ? 1 : 0;
    demand_.group_waits = stages_inputs_ ? 0 : std::min(waits, 1.0);
    demand_.loop_waits = waits - demand_.group_waits;
    demand_.near_waits += loads * again * (1 - lost) + sweeps_ * rounds_ * near_loads_ / 4;
    demand_.cascades = rounds_ > ReductionPlan::plain_rounds ? 1 : 0;
    demand_.rounds = sweeps_ * loops_;
    demand_.one_wave = thread_group_.splits && demand_.blocks <= places ? 1 : 0;
    demand_.clustered = bits(thread_group_.cluster());
    demand_.launches = thread_group_.splits ? reducing_passes(problem_) : 0;
    if (thread_group_.splits)
      demand_.last_waits = real(divide_up(thread_group_.parts, std::int64_t{4} * thread_group_.size));
  }

  const ReductionPlan& plan_;
  const Problem& problem_;
  const ThreadGroupShape& thread_group_;
  int passes_;  // That walk all of the cells.
  Counts counts_;
  double elements_;  // In a cell.
  // For one thread and one pack:
  double rounds_;
  double loops_;
  double remainders_;
  double busy_ = 0;  // The rounds in which a warp has a cell, on average.
  double busy_remainders_ = 0;

  Sizes box_;
  WarpTraffic traffic_;
  double sweeps_ = 1;    // The packs that one thread takes.
  double per_byte_ = 0;  // Those of all threads, for each byte of traffic.
  ReductionDemand demand_;
  double far_loads_ = 0;  // The passes that load from global memory.
  double near_loads_ = 0;
  double reread_ = 0;
  bool stages_inputs_ = false;
};

}  // namespace

ReductionDemand ReductionPlan::demand(const Problem& problem) const {
  return ReductionCounter(*this, problem).count();
}

}  // namespace scalarjit
