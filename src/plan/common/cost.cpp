#include "plan/common/cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/common/traffic.hpp"

namespace scalarjit {

double cost_of(const Demand& demand, const Machine& machine) {
  const Demand& d = demand;
  const Weights& w = machine.weights;
  const double reads = d.repeated + w.read_stretches * d.read_stretches + w.read_rows * d.read_rows +
                       w.shared_lines * d.shared_lines + w.cached_lines * d.cached_lines +
                       w.wasted_lines * d.wasted_lines + w.wasted_bursts * d.wasted_bursts +
                       w.around_l1 * d.around_l1 + w.read_pages * d.read_pages;
  const double writes = w.written * d.written + w.write_stretches * d.write_stretches +
                        w.write_rows * d.write_rows + w.written_lines * d.written_lines +
                        w.reordered * d.reordered + w.written_pages * d.written_pages;
  const double part_sectors = w.split_by_words * d.split_by_words + w.split_by_threads * d.split_by_threads +
                              w.split_by_warps * d.split_by_warps + w.split_by_blocks * d.split_by_blocks +
                              w.gaps * d.gaps + w.prefetched_gaps * d.prefetched_gaps +
                              w.group_splits * d.group_splits + w.scattered * d.scattered;
  const double dram = w.base + reads + writes + w.in_flight * d.resident * d.block_bytes / d.loops;
  const double traffic = d.blocks * d.block_bytes;
  const double memory = (traffic < machine.cached_traffic ? dram / 2 : dram) + part_sectors;

  const double crossbar = w.sectors * d.sectors + w.requests * d.requests +
                          w.group_requests * d.group_requests + w.group_stores * d.group_stores;
  const double l1 = w.group_wavefronts * d.group_wavefronts + w.global_wavefronts * d.global_wavefronts +
                    w.shared_wavefronts * d.shared_wavefronts;
  const double l1_room =
      (w.unstaged_reads * d.unstaged_reads + w.row_room * d.read_rows) / (machine.l1_bytes - d.shared_bytes);
  const double stores = w.stored_sectors * d.stored_sectors;
  const double data_instructions = d.data_instructions + 2 * (w.group_instructions * d.group_instructions +
                                                              w.group_merges * d.group_merges);
  const double index_instructions = d.index_instructions + w.group_indexing * d.group_indexing;
  // Floating-point instructions issue at twice the rate of integer ones.
  const double issue = w.issue * (index_instructions + data_instructions / 2 + d.edge_instructions) /
                           machine.instructions_per_byte +
                       (d.threads > 512 ? w.many_warps : 0);

  const double instructions =
      (index_instructions + data_instructions + d.edge_instructions) * d.block_bytes / d.threads;
  const double meetings = w.group_waits * d.group_waits + w.tile_waits * d.tile_waits +
                          w.loop_waits * d.loop_waits + w.shuffles * d.shuffles + w.exchanges * d.exchanges +
                          w.cluster_waits * d.cluster_waits;
  const double life = w.start + meetings + w.near_waits * d.near_waits + w.waits * d.waits +
                      w.rounds * d.rounds +
                      std::lerp(w.instructions, w.group_latency, d.reduces) * instructions;
  // A block loads, computes and stores in turn, so with one or two blocks these times add up.
  const double turns = w.own_sectors * d.sectors + w.own_requests * d.requests +
                       w.own_wavefronts * (d.shared_wavefronts + d.global_wavefronts + d.group_wavefronts);
  const double blocks = d.resident + w.persistent * d.persistent;
  const double latency = (life / d.block_bytes + w.row_ends * d.row_ends + turns / blocks) / blocks;

  // The slowest part sets the pace, and one that comes close to it slows it further.
  double sum = 0;
  for (const double time : {memory, crossbar, stores, l1, l1_room, issue, latency}) sum += time * time * time;
  const double pace =
      std::cbrt(sum) * (1 + w.large * d.large / d.resident + w.one_wave * d.one_wave +
                        w.clustered * d.clustered + w.imbalance * d.imbalance + w.cascades * d.cascades);
  // Too few blocks leave multiprocessors idle, and the last ones run out their lives alone.
  return pace * std::max(1.0, machine.multiprocessors / d.blocks) +
         ((w.tail / d.loops + w.last_wave * d.last_wave) * life * machine.multiprocessors +
          w.launches * d.launches + w.last_waits * d.last_waits) /
             traffic;
}

double streaming_cost(const Problem& problem) {
  Demand demand;
  for (const Problem::Operand& operand : problem.operands)
    demand.written += operand.writes ? operand.bytes / problem.traffic : 0;
  demand.sectors = 1.0 / sector_bytes;
  demand.stored_sectors = demand.written / sector_bytes;
  demand.unstaged_reads = 1 - demand.written;
  demand.requests = demand.unstaged_reads / line_bytes;
  demand.global_wavefronts = 1.0 / line_bytes;
  demand.index_instructions = demand.waits = demand.rounds = 1;
  demand.data_instructions = real(problem.count()) * (problem.work + 2) / problem.traffic;
  demand.threads = 256;
  demand.block_bytes = 2 * chunk_bytes * demand.threads;
  demand.blocks = problem.traffic / demand.block_bytes;
  demand.resident = resident_blocks(problem.machine, 256, 0, 0);
  return cost_of(demand, problem.machine);
}

}  // namespace scalarjit
