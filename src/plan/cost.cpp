#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/traffic.hpp"

namespace scalarjit {

namespace {

constexpr double multiprocessors = 132;
constexpr double cached_traffic = 16e6;

}  // namespace

// The weights are fitted to timings of many mappings on an H100 and an H200.
double cost_of(const Demand& demand) {
  const Demand& d = demand;
  const double reads = d.repeated + 6.6 * d.read_stretches + 3.1 * d.read_rows + 0.043 * d.shared_lines +
                       0.0047 * d.cached_lines + 0.28 * d.wasted_lines + 0.25 * d.wasted_bursts +
                       0.0038 * d.around_l1;
  const double writes = 0.088 * d.written + 38 * d.write_stretches + 2.4 * d.write_rows +
                        0.08 * d.written_lines + 0.012 * d.reordered;
  const double part_sectors = 10 * d.split_by_words + 0.43 * d.split_by_threads + 4.2 * d.split_by_warps +
                              78 * d.split_by_blocks + 280 * d.gaps + 36 * d.prefetched_gaps;
  // The more that is in flight, the less of it shares a DRAM page.
  const double dram = 0.912 + reads + writes + 1.2e-7 * d.resident * d.block_bytes;
  const double traffic = d.blocks * d.block_bytes;
  // A small problem is often in L2 already.
  const double memory = (traffic < cached_traffic ? dram / 2 : dram) + part_sectors;

  const double crossbar = 8.9 * d.sectors;
  const double l1 = 10 * d.global_wavefronts + 9.2 * d.shared_wavefronts;
  const double l1_room = 9.1e4 * d.unstaged_reads / (256 * 1024 - d.shared_bytes);
  const double issue = 0.084 * (d.index_instructions + d.data_instructions / 2 + d.edge_instructions);

  // A block's life, counted in the bytes that its multiprocessor should move meanwhile.
  const double instructions =
      (d.index_instructions + d.data_instructions + d.edge_instructions) * d.block_bytes / d.threads;
  const double life = 370 + 1.4e4 * d.waits + 490 * d.rounds + 49 * instructions;
  const double latency = life / (d.resident * d.block_bytes);

  // The slowest part sets the pace, and one that comes close to it slows it further.
  double sum = 0;
  for (const double time : {memory, crossbar, l1, l1_room, issue, latency}) sum += time * time * time;
  // While a large block computes, few others are there to keep DRAM busy.
  const double pace = std::cbrt(sum) * (1 + 0.12 * d.large / d.resident);
  // Too few blocks leave multiprocessors idle, and the last ones run out their lives alone.
  return pace * std::max(1.0, multiprocessors / d.blocks) + 1.3 * life * multiprocessors / traffic;
}

double streaming_cost(const Problem& problem) {
  Demand demand;
  for (const Problem::Operand& operand : problem.operands)
    demand.written += operand.writes ? operand.bytes / problem.traffic : 0;
  demand.sectors = 1.0 / sector_bytes;
  demand.index_instructions = demand.waits = demand.rounds = 1;
  demand.data_instructions = real(problem.count()) * (problem.work + 2) / problem.traffic;
  demand.threads = 256;
  demand.block_bytes = 2 * chunk_bytes * demand.threads;
  demand.blocks = problem.traffic / demand.block_bytes;
  demand.resident = resident_blocks(256, 0, 0);
  return cost_of(demand);
}

double tile_promise(const Problem& problem, const Sizes& tile, const Axes& block_order, Room room) {
  Demand demand = memory_demand(problem, tile, block_order);
  const double traffic = problem.traffic;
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
  const int threads = room.least > 0 ? 1024 : demand.block_bytes > 16e3 ? 512 : 256;
  demand.threads = threads;
  demand.resident = resident_blocks(threads, 0, staged);
  const double misfit = std::max({0.0, 1.05 * staged - room.most, room.least - 1.05 * staged}) / room.most;
  return cost_of(demand) + 10 * misfit;
}

}  // namespace scalarjit
