#include "plan/common/cost.hpp"

#include "plan/common/named_weights.hpp"
#include "plan/reduction/demand.hpp"

namespace scalarjit {

double cost_of(const ReductionDemand& demand, const Machine& machine) {
  const ReductionDemand& d = demand;
  const NamedWeights w(machine.weights);
  ExtraCosts extra = d.extra_costs(machine);
  extra.life += w["tile_waits"] * d.tile_waits + w["cluster_waits"] * d.cluster_waits;
  extra.slowdown += w["one_wave"] * d.one_wave + w["clustered"] * d.clustered + w["cascades"] * d.cascades;
  extra.once = w["last_waits"] * d.last_waits;
  return cost_of(demand, machine, extra);
}

}  // namespace scalarjit
