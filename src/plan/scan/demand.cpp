#include "plan/scan/demand.hpp"

#include <algorithm>
#include <cmath>

#include "plan/common/named_weights.hpp"
#include "plan/common/traffic.hpp"
#include "plan/common/workload.hpp"
#include "plan/scan/plan.hpp"

namespace scalarjit {
namespace {

/// About the box that so many consecutive packs and cells of each cover.
Sizes box_of_cells(const Problem& problem, const ScanPlan& plan, std::int64_t packs, std::int64_t items) {
  Sizes box = problem.extents;
  for (const int axis : plan.cells.lane_order) {
    std::int64_t& left = problem.axes[axis].is_reduced() ? items : packs;
    box[axis] = std::min(box[axis], left * plan.cells.cell[axis]);
    left = std::max<std::int64_t>(1, left / plan.covering_cells(problem, axis, problem.extents[axis]));
  }
  return box;
}

/// Adds what a thread does to learn the prefixes of one chunk, and gives the registers that those take. The
/// instruction counts are rough readings of the generated machine code.
double add_prefix_demand(const Problem& problem, const ScanPlan& plan, const ScanCounts& counts,
                         double per_byte, ScanDemand& demand) {
  const double groups = plan.group_count();
  const double stripes = plan.stripes(problem);
  const double lanes = std::min(counts.size, plan.chunk.lanes_in_warp());
  const double warps = counts.size / lanes;
  const double shuffles = lanes > 1 ? std::log2(lanes) + 2 : 0;
  const double levels =
      counts.parts > 1 ? std::ceil(std::log(real(counts.parts)) / std::log(counts.size)) : 0;
  const double steps =
      stripes * (shuffles + 3) + (warps > 1 ? 2 * warps : 0) + levels * (3 + std::log2(counts.size));
  const double elements = real(product_of(plan.cells.cell)) * plan.chunk.unroll;
  double registers = 0;
  for (int number = 0; number < reducing_passes(problem); ++number) {
    const Pass& pass = problem.expression->passes[number];
    const double words = groups * pass.state_bytes / 4;
    demand.data_instructions += per_byte * (elements * (pass.work + 2 * pass.merge_work) +
                                            steps * (words + groups * pass.merge_work));
    demand.shared_wavefronts += per_byte / warp_lanes * steps * words;
    demand.sectors += per_byte * levels * words * 4 / sector_bytes;
    demand.shuffles += demand.loops * (shuffles + levels * std::log2(lanes));
    demand.exchanges += warps > 1 ? 2 * (demand.loops + levels) : 0;
    demand.look_backs += levels;
    registers += words * (2 * stripes + 2);
  }
  return registers;
}

}  // namespace

ScanDemand ScanPlan::demand(const Problem& problem) const {
  const ScanCounts counts = counts_for(problem, problem.extents);
  const int lanes = std::min(counts.size, chunk.lanes_in_warp());
  const Sizes box =
      box_of_cells(problem, *this, cells.threads / counts.size, std::int64_t{counts.size} * chunk.unroll);
  const Sizes warp_box = box_of_cells(problem, *this, warp_lanes / lanes, lanes);
  ScanDemand demand{memory_demand(problem, box, cells.lane_order)};
  demand.reordered = 0;
  demand.blocks = real(counts.batches * counts.parts);
  demand.loops = real(counts.chunks) / real(counts.parts);
  demand.rounds = 1;

  // A warp that has no cell in a stripe skips it.
  const double per_byte = demand.blocks * demand.loops * cells.threads / problem.traffic;
  const double busy = real(round_up(counts.items, lanes)) / real(counts.chunks * counts.size);
  const Workload workload{problem,        cells, box, warp_box, nullptr, demand.blocks / problem.traffic,
                          per_byte * busy};
  CellNeeds needs = add_cell_demand(workload, demand);
  if (ragged_axis >= 0) {
    const double elements = real(product_of(cells.cell));
    const double clipped = (anchor >= 0 ? 2 : 1) * real(lanes) /
                           real(covering_cells(problem, ragged_axis, problem.extents[ragged_axis]));
    demand.edge_instructions +=
        workload.cell_count *
        (8 + elements * (2 + std::min(1.0, clipped) * 4 * real(std::ssize(problem.operands))));
  }
  needs.registers =
      needs.registers * chunk.unroll + 8 + add_prefix_demand(problem, *this, counts, per_byte, demand);
  add_parallelism(workload, needs, 0, demand);

  const double shares = demand.blocks / problem.machine.multiprocessors;
  const bool has_waves = shares > demand.resident;
  demand.resident = std::min(demand.resident, std::ceil(shares));
  demand.rounds = demand.loops;
  demand.loop_waits = demand.loops - 1;
  demand.last_wave = has_waves ? 1 - 1 / demand.loops : 0;
  demand.imbalance = has_waves ? 0 : demand.resident / std::max(1.0, shares) - 1;
  demand.launches = chunk.looks_back ? 1 : 0;
  return demand;
}

double cost_of(const ScanDemand& demand, const Machine& machine) {
  const ScanDemand& d = demand;
  const NamedWeights w(machine.weights);
  ExtraCosts extra;
  extra.instruction_latency = w["group_latency"];
  extra.life = w["waits"] * d.loop_waits + w["shuffles"] * d.shuffles + w["exchanges"] * d.exchanges +
               w["cluster_waits"] * d.look_backs;
  extra.slowdown = w["imbalance"] * d.imbalance;
  extra.tail = w["last_wave"] * d.last_wave;
  return cost_of(demand, machine, extra);
}

}  // namespace scalarjit
