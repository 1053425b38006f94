#include <algorithm>
#include <cstdlib>

#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"
#include "plan/common/workload.hpp"

namespace scalarjit {
namespace {

/// The chance that a boundary with this alignment lies inside a sector.
double inside_sector(int alignment) { return 1 - real(std::min(alignment, sector_bytes)) / sector_bytes; }

/// The bytes that consecutive lanes write one after another.
struct LaneChain {
  std::int64_t bytes = 0;
  std::int64_t lanes = 1;
  Sizes box;
};

LaneChain lane_chain(const Workload& workload, const Problem::Operand& output, const Access& access) {
  const Problem& problem = workload.problem;
  const Cells& cells = workload.cells;
  if (cells.wraps()) {
    const std::int64_t solid = solid_bytes(output, problem.extents);
    return {solid, solid / access.length, problem.extents};
  }
  LaneChain chain{access.length, 1, access.run};
  const Sizes& box = workload.lane_box;
  for (const int axis : cells.lane_order) {
    if (box[axis] <= cells.cell[axis]) continue;
    if (cells.cell[axis] * std::abs(output.strides[axis]) != chain.bytes ||
        access.run[axis] < cells.cell[axis])
      break;
    chain.box[axis] = box[axis];
    chain.bytes = solid_bytes(output, chain.box);
    chain.lanes *= divide_up(box[axis], cells.cell[axis]);
  }
  return chain;
}

}  // namespace

void add_split_sectors(const Workload& workload, std::size_t operand, Demand& demand) {
  const Problem& problem = workload.problem;
  const Problem::Operand& output = problem.operands[operand];
  const Cells& cells = workload.cells;
  const AccessPattern& pattern = cells.patterns[operand];
  const double bytes = real(problem.count() * output.size) / problem.traffic;
  const auto alignment_of = [&](const Sizes& box) {
    return stretch_alignment(problem, output, box, solid_bytes(output, box), sector_bytes);
  };
  // The sectors in which the pieces that a box makes of the output begin or end.
  const auto cuts = [&](const Sizes& box) {
    const double solid = real(solid_bytes(output, box));
    return bytes * inside_sector(alignment_of(box)) /
           std::max(solid, real(stretch_bytes(output, box)) > solid ? 16.0 : 1.0);
  };

  const double gaps = has_gaps(problem, output) ? cuts(problem.extents) : 0;
  (pattern.prefetches ? demand.prefetched_gaps : demand.gaps) += gaps;
  const Tiling* tiling = workload.tiling;
  Sizes written = tiling != nullptr ? tiling->tile : problem.extents;
  if (tiling != nullptr && tiling->halo_axis >= 0)
    written[tiling->halo_axis] = problem.extents[tiling->halo_axis];
  const double by_blocks = std::max(cuts(written), gaps);
  demand.split_by_blocks += by_blocks - gaps;
  if (pattern.rows) return;

  const Access& access = pattern.access;
  const LaneChain chain = lane_chain(workload, output, access);
  // Where the chain ends, either another store of the same warp or another warp goes on.
  Sizes warp_box = cells.cell;
  std::int64_t lanes = warp_lanes;
  for (const int axis : cells.lane_order) {
    const std::int64_t count = divide_up(written[axis], cells.cell[axis]);
    warp_box[axis] = std::max(chain.box[axis], std::min(written[axis], lanes * cells.cell[axis]));
    lanes = divide_up(lanes, count);
  }
  const double by_warps = std::max(cuts(warp_box), by_blocks);
  const double runs = std::min(4.0, real(product_of(cells.cell) / product_of(access.run)));
  demand.split_by_warps += runs * (by_warps - by_blocks);
  demand.split_by_threads += std::max(0.0, cuts(chain.box) - by_warps);
  if (warp_lanes % chain.lanes != 0 && chain.bytes >= sector_bytes) {
    const bool keeps_phase = chain.lanes % warp_lanes == 0 || chain.box == problem.extents;
    Alignment alignment;
    alignment &= std::int64_t{access.length} * (keeps_phase ? warp_lanes : 1);
    alignment &= chain.box == problem.extents ? output.origin : alignment_of(chain.box);
    demand.split_by_warps +=
        runs * bytes * inside_sector(alignment.bytes(sector_bytes)) / (warp_lanes * access.length);
  }
  if (access.words() > 1)
    (access.word == chunk_bytes ? demand.split_by_words : demand.split_by_threads) += bytes / sector_bytes;
}

}  // namespace scalarjit
