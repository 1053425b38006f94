#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/traffic.hpp"

namespace scalarjit {

// The weights are a least-squares fit to timings on Hopper: see docs/architecture.md.
double cost_of(const Demand& demand) {
  const Demand& d = demand;
  // BEGIN
  const double memory =
      0.95 + d.repeated + 15 * d.read_stretches + 20 * d.write_stretches + 0.03 * d.shared_lines +
      0.1 * d.cached_lines + 0.15 * d.wasted_lines + 0.7 * d.wasted_bursts + 0.03 * d.written_lines +
      0.01 * d.reordered + 10 * d.split_by_words + 2 * d.split_by_threads + 60 * d.split_by_warps +
      70 * d.split_by_blocks + 100 * d.gaps + 40 * d.prefetched_gaps + 1e-7 * d.resident * d.block_bytes;
  const double cache = 13 * d.sectors;
  const double l1 = 14 * (d.global_wavefronts + d.shared_wavefronts);
  const double issue = (d.index_instructions + d.data_instructions + d.edge_instructions) / 6;
  const double latency = (12e3 + 20e3 * d.waits + 1e3 * d.rounds) / (d.resident * d.block_bytes);
  const double dispatch = 5e3 / d.block_bytes;
  // END

  // The slowest unit sets the pace, and one that comes close to it slows it further.
  double sum = 0;
  for (const double time : {memory, cache, l1, issue, latency, dispatch}) sum += std::pow(time, 6);
  return std::pow(sum, 1.0 / 6) * (1 + 40 / d.blocks);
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
