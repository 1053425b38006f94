#include "plan/common/cost.hpp"

#include <algorithm>
#include <cmath>

#include "plan/common/named_weights.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// The time of DRAM and L2.
double memory_time(const Demand& d, const Machine& machine) {
  const NamedWeights w(machine.weights);
  const double reads = d.repeated + w["read_stretches"] * d.read_stretches + w["read_rows"] * d.read_rows +
                       w["shared_lines"] * d.shared_lines + w["cached_lines"] * d.cached_lines +
                       w["wasted_lines"] * d.wasted_lines + w["wasted_bursts"] * d.wasted_bursts +
                       w["around_l1"] * d.around_l1 + w["read_pages"] * d.read_pages;
  const double writes = w["written"] * d.written + w["write_stretches"] * d.write_stretches +
                        w["write_rows"] * d.write_rows + w["written_lines"] * d.written_lines +
                        w["reordered"] * d.reordered + w["written_pages"] * d.written_pages;
  const double part_sectors =
      w["split_by_words"] * d.split_by_words + w["split_by_threads"] * d.split_by_threads +
      w["split_by_warps"] * d.split_by_warps + w["split_by_blocks"] * d.split_by_blocks + w["gaps"] * d.gaps +
      w["prefetched_gaps"] * d.prefetched_gaps;
  // The base is for a byte that is only read, in one long stretch. The more bytes that are in flight, the
  // less of them share a DRAM page.
  const double dram = w["base"] + reads + writes + w["in_flight"] * d.resident * d.block_bytes / d.loops;
  return (d.blocks * d.block_bytes < machine.cached_traffic ? dram / 2 : dram) + part_sectors;
}

/// The time for each byte that blocks with such a life take, however idle the units are.
double latency_time(const Demand& d, const NamedWeights& w, const ExtraCosts& extra, double life) {
  // A block loads, computes and stores in turn, so with one or two blocks these times add up.
  const double turns = w["own_sectors"] * d.sectors + w["own_requests"] * d.requests +
                       w["own_wavefronts"] * (d.shared_wavefronts + d.global_wavefronts + extra.wavefronts);
  // A block that persists is worth a part of another.
  const double blocks = d.resident + w["persistent"] * d.persistent;
  // A few warps run the rows' ends, while the block keeps its place.
  return (life / d.block_bytes + w["row_ends"] * d.row_ends + turns / blocks) / blocks;
}

}  // namespace

double cost_of(const Demand& demand, const Machine& machine, const ExtraCosts& extra) {
  const Demand& d = demand;
  const NamedWeights w(machine.weights);
  const double memory = memory_time(d, machine) + extra.part_sectors;
  const double crossbar = w["sectors"] * d.sectors + w["requests"] * d.requests + extra.crossbar;
  const double stores = w["stored_sectors"] * d.stored_sectors;
  const double l1 =
      extra.l1 + w["global_wavefronts"] * d.global_wavefronts + w["shared_wavefronts"] * d.shared_wavefronts;
  // A short stretch takes whole lines of L1.
  const double l1_room = (w["unstaged_reads"] * d.unstaged_reads + w["row_room"] * d.read_rows) /
                         (machine.l1_bytes - d.shared_bytes);

  const double data_instructions = d.data_instructions + extra.data_instructions;
  const double index_instructions = d.index_instructions + extra.index_instructions;
  // Floating-point instructions issue at twice the rate of integer ones. A large block's warps wait together.
  const double issue = w["issue"] * (index_instructions + data_instructions / 2 + d.edge_instructions) /
                           machine.instructions_per_byte +
                       (d.threads > 512 ? w["many_warps"] : 0);

  // A block's life is counted in the bytes that its multiprocessor should move meanwhile.
  const double instructions =
      (index_instructions + data_instructions + d.edge_instructions) * d.block_bytes / d.threads;
  const double life = w["start"] + extra.life + w["waits"] * d.waits + w["rounds"] * d.rounds +
                      extra.instruction_latency.value_or(w["instructions"]) * instructions;
  const double latency = latency_time(d, w, extra, life);

  // The slowest part sets the pace, and one that comes close to it slows it further.
  double sum = 0;
  for (const double time : {memory, crossbar, stores, l1, l1_room, issue, latency}) sum += time * time * time;
  // While a large block computes, few others are there to keep DRAM busy.
  const double pace = std::cbrt(sum) * (1 + w["large"] * d.large / d.resident + extra.slowdown);
  // Too few blocks leave multiprocessors idle, and the last ones run out their lives alone.
  const double tail = (w["tail"] / d.loops + extra.tail) * life * machine.multiprocessors;
  return pace * std::max(1.0, machine.multiprocessors / d.blocks) +
         (tail + w["launches"] * d.launches + extra.once) / (d.blocks * d.block_bytes);
}

double launch_time(const Machine& machine) { return NamedWeights(machine.weights)["launches"]; }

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
