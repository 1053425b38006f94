#include "plan/common/group_demand.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/common/named_weights.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {

void GroupDemand::place_blocks(const Machine& machine, double fit) {
  const double share = blocks / machine.multiprocessors;
  resident = std::min(fit, std::ceil(share));
  last_wave = share > fit ? 1 - 1 / loops : 0;
  imbalance = share > fit ? 0 : resident / std::max(1.0, share) - 1;
}

ExtraCosts GroupDemand::extra_costs(const Machine& machine) const {
  const NamedWeights w(machine.weights);
  ExtraCosts extra;
  extra.part_sectors = w["group_splits"] * group_splits + w["scattered"] * scattered;
  extra.crossbar = w["group_requests"] * group_requests + w["group_stores"] * group_stores;
  extra.l1 = w["group_wavefronts"] * group_wavefronts;
  extra.wavefronts = group_wavefronts;
  extra.data_instructions =
      2 * (w["group_instructions"] * group_instructions + w["group_merges"] * group_merges);
  extra.index_instructions = w["group_indexing"] * group_indexing;
  // A thread's unrolled cells overlap, so each instruction keeps it waiting less than in other schedules.
  extra.instruction_latency = w["group_latency"];
  extra.life = w["group_waits"] * group_waits + w["loop_waits"] * loop_waits + w["shuffles"] * shuffles +
               w["exchanges"] * exchanges + w["near_waits"] * near_waits;
  extra.slowdown = w["imbalance"] * imbalance;
  extra.tail = w["last_wave"] * last_wave;
  return extra;
}

WarpTraffic::WarpTraffic(const Problem& problem, const CellGrouping& grouping, std::vector<Lanes> warp,
                         Sizes box)
    : problem_(problem), grouping_(grouping), warp_(std::move(warp)), box_(std::move(box)) {
  if (grouping.anchor < 0) return;
  const Problem::Operand& anchor = problem.operands[grouping.anchor];
  for (int lane = 0; lane < warp_lanes; ++lane) {
    std::int64_t start = anchor.origin;
    for (int axis = 0; axis < problem.rank(); ++axis)
      start += warp_[axis][lane] * grouping.cells.cell[axis] * anchor.strides[axis];
    peeled_[lane] = (-start & (grouping.peeled_bytes - 1)) / anchor.size;
  }
}

WarpFootprint WarpTraffic::footprint_of(std::size_t k) const {
  const Problem::Operand& operand = problem_.operands[k];
  const Access& access = grouping_.cells.patterns[k].access;
  Lanes addresses{};
  Sizes warp_box = grouping_.cells.cell;
  for (int axis = 0; axis < problem_.rank(); ++axis) {
    const std::int64_t step = grouping_.cells.cell[axis] * operand.strides[axis];
    for (int lane = 0; lane < warp_lanes && step != 0; ++lane) addresses[lane] += warp_[axis][lane] * step;
    warp_box[axis] = std::min(warp_box[axis] * (std::ranges::max(warp_[axis]) + 1), problem_.extents[axis]);
  }
  for (int lane = 0; lane < warp_lanes && grouping_.anchor >= 0; ++lane)
    addresses[lane] += peeled_[lane] * operand.strides[grouping_.ragged_axis];
  std::ranges::sort(addresses);
  const int alignment =
      std::max(access.word,
               stretch_alignment(problem_, operand, warp_box, stretch_bytes(operand, warp_box), line_bytes));
  const auto touched = [&](int length, int bytes) {
    return touched_blocks(addresses, length, alignment, bytes);
  };
  const double word_lines = touched(access.word, line_bytes);
  return {touched(access.word, sector_bytes), word_lines, touched(access.length, sector_bytes),
          touched(access.length, line_bytes), std::max(word_lines, access.word / 4.0)};
}

void WarpTraffic::add_moves(std::size_t k, double loads, double moves, double whole_moves,
                            GroupDemand& demand) const {
  const Problem::Operand& operand = problem_.operands[k];
  const WarpFootprint footprint = footprint_of(k);
  demand.group_wavefronts += (loads + (operand.writes ? 1 : 0)) * moves * footprint.wavefronts;
  if (grouping_.roles[k] == LoadTime::early || operand.bytes > 64e3) {
    // A run's words share sectors, which L1 fetches once but writes through each time.
    const double runs = loads * whole_moves / grouping_.cells.patterns[k].access.words();
    demand.sectors +=
        std::max(loads * operand.bytes / problem_.traffic / sector_bytes, runs * footprint.run_sectors);
    demand.group_requests += runs * footprint.run_lines;
  }
  if (operand.writes) {
    demand.sectors += moves * footprint.word_sectors;
    add_stores(operand, footprint, moves, demand);
  }
}

void WarpTraffic::add_stores(const Problem::Operand& operand, const WarpFootprint& footprint,
                             double warp_stores, GroupDemand& demand) const {
  const double bytes = operand.bytes / problem_.traffic;
  const std::int64_t solid = solid_bytes(operand, box_);
  const double cuts =
      (1 - real(stretch_alignment(problem_, operand, box_, solid, sector_bytes)) / sector_bytes);
  const double extra = std::max(0.0, warp_stores * footprint.word_sectors - bytes / sector_bytes);
  const double by_blocks =
      solid == solid_bytes(operand, problem_.extents) ? 0 : std::min(extra, bytes * cuts / real(solid));
  demand.stored_sectors += warp_stores * footprint.word_sectors;
  demand.scattered += by_blocks;
  demand.group_splits += extra - by_blocks;
  demand.group_stores += warp_stores * footprint.word_lines;
  if (has_gaps(problem_, operand))
    demand.gaps +=
        bytes / sector_bytes * std::min(1.0, 2 * sector_bytes / real(solid_bytes(operand, problem_.extents)));
}

}  // namespace scalarjit
