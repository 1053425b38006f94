#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "plan/access.hpp"
#include "plan/demand.hpp"
#include "plan/traffic.hpp"

namespace scalarjit {
namespace {

constexpr int line_bytes = 128;
constexpr int burst_bytes = 64;
/// About this many consecutive blocks reach DRAM together.
constexpr std::int64_t simultaneous_blocks = 16;

/// The bytes beyond a stretch in the units that it touches, for each of its own.
double waste(std::int64_t stretch, int alignment, int unit) {
  alignment = std::min(alignment, unit);
  return real(round_up(stretch, alignment) + unit - alignment) / real(stretch) - 1;
}

/// The chance that a boundary with this alignment lies inside a sector.
double inside_sector(int alignment) { return 1 - real(std::min(alignment, sector_bytes)) / sector_bytes; }

/// The bytes that consecutive lanes write one after another.
struct LaneChain {
  std::int64_t bytes = 0;
  std::int64_t lanes = 1;
  Sizes box;
};

LaneChain lane_chain(const Problem& problem, const Mapping& mapping, const Problem::Operand& output,
                     const Access& access) {
  const Structure& structure = mapping.structure;
  if (structure.wraps) {
    const std::int64_t solid = solid_bytes(output, problem.extents);
    return {solid, solid / access.length, problem.extents};
  }
  LaneChain chain{access.length, 1, access.run};
  const Sizes& box = structure.schedule == Schedule::tiled ? mapping.box : problem.extents;
  for (const int axis : structure.lane_order) {
    if (box[axis] <= structure.cell[axis]) continue;
    if (structure.cell[axis] * std::abs(output.strides[axis]) != chain.bytes ||
        access.run[axis] < structure.cell[axis])
      break;
    chain.box[axis] = box[axis];
    chain.bytes = solid_bytes(output, chain.box);
    chain.lanes *= divide_up(box[axis], structure.cell[axis]);
  }
  return chain;
}

}  // namespace

Demand memory_demand(const Problem& problem, const Sizes& tile, const Axes& order) {
  Sizes together = tile;
  std::int64_t blocks = simultaneous_blocks;
  for (const int axis : order) {
    together[axis] = std::min(problem.extents[axis], blocks * tile[axis]);
    blocks = std::max<std::int64_t>(1, blocks / divide_up(problem.extents[axis], tile[axis]));
  }

  Demand demand;
  const double traffic = problem.traffic;
  demand.repeated = repeated_traffic(problem, tile, order) / traffic;
  demand.reordered = std::ranges::is_sorted(order) ? 0 : 1;
  for (const Problem::Operand& operand : problem.operands) {
    const double share = operand.bytes / traffic;
    const std::int64_t stretch = stretch_bytes(operand, tile);
    const std::int64_t joint_stretch = stretch_bytes(operand, together);
    const int alignment = stretch_alignment(problem, operand, tile, stretch, line_bytes);
    const double lines = share * waste(stretch, alignment, line_bytes);
    if (operand.writes) {
      demand.written += share;
      demand.write_stretches += share / real(joint_stretch);
      demand.write_rows += share / real(stretch);
      demand.written_lines += lines;
    }
    if (!operand.reads) continue;
    demand.read_stretches += share / real(joint_stretch);
    demand.read_rows += share / real(stretch);
    if (joint_stretch > stretch) {
      demand.shared_lines += lines;
      continue;
    }
    const int next = continuing_axis(problem, operand, tile);
    const double lost = next < 0 ? 1 : chance_evicted(problem, tile, order, next);
    demand.cached_lines += (1 - lost) * lines;
    demand.wasted_lines += lost * lines;
    demand.wasted_bursts += lost * share * waste(stretch, alignment, burst_bytes);
  }
  return demand;
}

void add_split_sectors(const Problem& problem, const Mapping& mapping, std::size_t operand, Demand& demand) {
  const Problem::Operand& output = problem.operands[operand];
  const Structure& structure = mapping.structure;
  const Route& route = structure.routes[operand];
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
  (route.prefetches ? demand.prefetched_gaps : demand.gaps) += gaps;
  Sizes written = structure.schedule == Schedule::tiled ? mapping.tile : problem.extents;
  if (structure.halo_axis >= 0) written[structure.halo_axis] = problem.extents[structure.halo_axis];
  const double by_blocks = std::max(cuts(written), gaps);
  demand.split_by_blocks += by_blocks - gaps;
  if (route.rows) return;

  const Access& access = route.access;
  const LaneChain chain = lane_chain(problem, mapping, output, access);
  // Where the chain ends, either another store of the same warp or another warp goes on.
  Sizes warp_box = structure.cell;
  std::int64_t lanes = warp_lanes;
  for (const int axis : structure.lane_order) {
    const std::int64_t cells = divide_up(written[axis], structure.cell[axis]);
    warp_box[axis] = std::max(chain.box[axis], std::min(written[axis], lanes * structure.cell[axis]));
    lanes = divide_up(lanes, cells);
  }
  const double by_warps = std::max(cuts(warp_box), by_blocks);
  const double runs = std::min(4.0, real(product_of(structure.cell) / product_of(access.run)));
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
