#include "plan/common/cost.hpp"

#include "plan/common/named_weights.hpp"
#include "plan/reduction/demand.hpp"

namespace scalarjit {

double cost_of(const ReductionDemand& demand, const Machine& machine) {
  const ReductionDemand& d = demand;
  const NamedWeights w(machine.weights);
  ExtraCosts extra;
  extra.part_sectors = w["group_splits"] * d.group_splits + w["scattered"] * d.scattered;
  extra.crossbar = w["group_requests"] * d.group_requests + w["group_stores"] * d.group_stores;
  extra.l1 = w["group_wavefronts"] * d.group_wavefronts;
  extra.wavefronts = d.group_wavefronts;
  extra.data_instructions =
      2 * (w["group_instructions"] * d.group_instructions + w["group_merges"] * d.group_merges);
  extra.index_instructions = w["group_indexing"] * d.group_indexing;
  // A thread's unrolled cells overlap, so each instruction keeps it waiting less than in other schedules.
  extra.instruction_latency = w["group_latency"];
  extra.life = w["group_waits"] * d.group_waits + w["tile_waits"] * d.tile_waits +
               w["loop_waits"] * d.loop_waits + w["shuffles"] * d.shuffles + w["exchanges"] * d.exchanges +
               w["cluster_waits"] * d.cluster_waits + w["near_waits"] * d.near_waits;
  extra.slowdown = w["one_wave"] * d.one_wave + w["clustered"] * d.clustered + w["imbalance"] * d.imbalance +
                   w["cascades"] * d.cascades;
  extra.tail = w["last_wave"] * d.last_wave;
  extra.once = w["last_waits"] * d.last_waits;
  return cost_of(demand, machine, extra);
}

}  // namespace scalarjit
