#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/traffic.hpp"

namespace scalarjit {

namespace {

constexpr double multiprocessors = 132;

}  // namespace

// The weights are a least-squares fit to timings on Hopper: see docs/architecture.md.
double cost_of(const Demand& demand) {
  const Demand& d = demand;
  const double reads = 0.64 * d.repeated + 15 * d.read_stretches + 0.083 * d.shared_lines +
                       0.053 * d.cached_lines + 0.19 * d.wasted_lines + 0.12 * d.wasted_bursts +
                       0.03 * d.around_l1;
  const double writes =
      0.06 * d.written + 44 * d.write_stretches + 0.047 * d.written_lines + 0.0043 * d.reordered;
  const double part_sectors = 14 * d.split_by_words + 2.2 * d.split_by_threads + 17 * d.split_by_warps +
                              96 * d.split_by_blocks + 410 * d.gaps + 58 * d.prefetched_gaps;
  // The more that is in flight, the less of it shares a DRAM page.
  const double memory = 0.918 + reads + writes + part_sectors + 2.4e-7 * d.resident * d.block_bytes;

  const double crossbar = 11 * d.sectors;
  const double l1 = 11 * d.global_wavefronts + 14 * d.shared_wavefronts;
  const double l1_room = 1.4e5 * d.unstaged_reads / (256 * 1024 - d.shared_bytes);
  const double issue = 0.06 * d.index_instructions + 0.013 * d.data_instructions + 0.27 * d.edge_instructions;

  // A block's life, counted in the bytes that its multiprocessor should move meanwhile.
  const double instructions =
      (d.index_instructions + d.data_instructions + d.edge_instructions) * d.block_bytes / d.threads;
  const double life = 1.3e4 + 1.4e4 * d.waits + 390 * d.rounds + 40 * instructions;
  const double latency = life / (std::min(d.resident, d.blocks / multiprocessors) * d.block_bytes);

  // The slowest part sets the pace, and one that comes close to it slows it further.
  double sum = 0;
  for (const double time : {memory, crossbar, l1, l1_room, issue, latency}) sum += time * time * time;
  return std::cbrt(sum);
}

double tile_promise(const Problem& problem, const Sizes& tile, const Axes& block_order) {
  Demand demand = memory_demand(problem, tile, block_order);
  const double traffic = box_traffic(problem, problem.extents);
  demand.blocks = box_count(problem, tile);
  demand.block_bytes = traffic / demand.blocks;
  demand.waits = demand.rounds = 1;

  double staged = 0;
  for (const Problem::Operand& operand : problem.operands) {
    const std::int64_t stretch = stretch_bytes(operand, tile);
    const bool is_skewed = stretch_alignment(problem, operand, tile, stretch, sector_bytes) < sector_bytes;
    const double rows = box_bytes(operand, tile) / real(stretch);
    const double bytes = rows * real(stretch + (is_skewed ? sector_bytes : 0));
    if (operand.writes ? is_skewed : operand.order.empty() || operand.order[0] != 0) staged += bytes;
    demand.sectors += bytes / sector_bytes / demand.block_bytes;
    demand.index_instructions += bytes * (is_skewed ? 2 : 1) / demand.block_bytes;
  }
  demand.data_instructions =
      real(product_of(tile)) * real(std::ssize(problem.operands)) * 1.5 / demand.block_bytes;
  demand.threads = demand.block_bytes > 16e3 ? 512 : 256;
  demand.resident = resident_blocks(static_cast<int>(demand.threads), 0, staged);
  return cost_of(demand) + std::max(0.0, 1.05 * staged / max_shared_bytes - 1) * 10;
}

}  // namespace scalarjit
