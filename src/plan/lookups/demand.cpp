#include "plan/lookups/demand.hpp"

#include <algorithm>

#include "plan/common/traffic.hpp"
#include "plan/common/varieties.hpp"
#include "plan/common/warp.hpp"
#include "plan/lookups/rows.hpp"

namespace scalarjit {
namespace {

/// How often a cell works out something that changes along these axes.
double evaluations(const Cells& cells, const Axes& axes) {
  if (cells.breaks()) return axes.empty() ? 1 : real(cells.cell[0]);
  double count = 1;
  for (const int axis : axes) count *= real(cells.cell[axis]);
  return count;
}

/// The instructions that work out and check one coordinate.
double work_of(const Problem& problem, const Problem::Operand& operand, std::size_t own) {
  const bool is_checked = is_indexed(problem.expression->kinds[operand.slot]);
  return lookup_of(problem, operand).coordinates[own].work + (is_checked ? 3 : 1);
}

/// The instructions that find and check a cell's elements.
double finding(const Problem& problem, const Problem::Operand& operand, const Cells& cells, bool holds_rows) {
  double instructions = 0;
  for (std::size_t own = 0; own < operand.lookup()->axes.size(); ++own) {
    const Axes& axes = operand.lookup()->axes[own];
    // Among a cell's indices the compiler loses track of ranges, and works in 64 bits.
    const double wide = cells.shares && holds_rows ? 0 : lookup_of(problem, operand).coordinates[own].work;
    const double each = work_of(problem, operand, own) + wide + (cells.breaks() ? 2 : 0);
    const double count = evaluations(cells, axes);
    const bool is_traced = operand.lookup()->ramp && has(axes, 0);
    instructions += each * (!holds_rows                   ? count
                            : cells.breaks() || is_traced ? 2
                            : has(axes, 0)                ? count / real(cells.cell[0])
                                                          : count);
  }
  return instructions;
}

/// Coordinates that come from memory must arrive first, though mostly from a cache.
double wait_for_coordinates(const Problem& problem, const Problem::Operand& operand, const Cells& cells) {
  constexpr double cached_wait = 0.7;  // As shares of a wait for DRAM.
  constexpr double prefetched_wait = 0.4;
  const Inputs& inputs = lookup_of(problem, operand).inputs;
  double wait = inputs.tables != 0 ? cached_wait : 0;
  for (std::size_t k = 0; k < problem.operands.size() && !problem.operands[k].is<IndexedOperand>(); ++k) {
    if ((inputs.operands >> problem.operands[k].slot & 1U) != 0)
      wait = std::max(wait, cells.patterns[k].looks_ahead ? prefetched_wait : cached_wait);
  }
  return wait;
}

}  // namespace

void add_operand_demand(const IndexedOperand& own, const Workload& workload, std::size_t k, Demand& demand,
                        CellNeeds& needs) {
  const Problem& problem = workload.problem;
  const Cells& cells = workload.cells;
  const Problem::Operand& operand = problem.operands[k];
  const Access& access = cells.patterns[k].access;
  const bool holds_rows = is_held(cells.patterns[k]);
  const double elements = real(product_of(cells.cell));
  Axes varying;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (std::ranges::any_of(own.axes, [&](const Axes& axes) { return has(axes, axis); }))
      varying.push_back(axis);
  }
  const double runs = holds_rows ? elements / real(access.run[0]) : evaluations(cells, varying);
  const double pieces = holds_rows && cells.breaks() ? 2 : 1;
  const double warps = workload.cell_count / warp_lanes;
  const Lanes addresses = cell_addresses(workload.lane_box, cells, operand.strides);
  const double scattered = std::min<double>(warp_lanes, own.scatter_bytes / 128) / 2;
  const double lines = scattered > 0 ? std::max(1.0, scattered)
                                     : std::max<double>(distinct_blocks(addresses, 128), access.word / 4.0);
  const double misaligned = holds_rows && access.word == chunk_bytes ? 1 : 1.25;

  const bool is_masked = holds_rows && !own.stays_inside && !own.ramp;
  double instructions = finding(problem, operand, cells, holds_rows) + runs * pieces *
                                                                           (is_masked                ? 16
                                                                            : holds_rows && own.ramp ? 32
                                                                                                     : 6);
  // Each element keeps its address and its coordinates until the cell is done.
  if (!holds_rows) needs.registers += 2 * runs;
  if (operand.reads) {
    instructions +=
        runs * pieces * access.words() * (access.shifted ? 2 : 1) + (is_masked ? elements * operand.size : 0);
    demand.global_wavefronts += warps * runs * access.words() * lines * misaligned;
    demand.sectors += operand.bytes / problem.traffic /
                      std::min<double>(sector_bytes, real(stretch_bytes(operand, problem.extents)));
    demand.unstaged_reads += operand.bytes / problem.traffic;
    needs.registers += runs * pieces * access.words() * std::max(1, access.word / 4);
  }
  if (operand.reads || cells.peels())
    needs.load_wait = std::max(needs.load_wait, 1 + wait_for_coordinates(problem, operand, cells));
  if (has_bit(cells.private_tables, operand.slot)) {
    demand.shared_wavefronts += warps * elements * 2;
    // A block asks for its next cells only after these atomics, and a few blocks are all that there is.
    needs.load_wait += 2;
  } else if (operand.writes) {
    // L1 writes through, so each instruction sends L2 every sector that it touches.
    const bool is_shifting = is_realigned(operand, access);
    const bool is_scalar = access.shifted || (lookup_of(problem, operand).adds &&
                                              (operand.size > 4 || operand.dtype <= DType::u64));
    const double stores = is_shifting ? 1.5 : is_scalar ? access.length / operand.size : access.words();
    instructions += runs * pieces * (is_shifting ? 70 : 2 * stores);
    demand.global_wavefronts += warps * runs * stores * lines * misaligned;
    demand.sectors +=
        warps * runs * stores * (distinct_blocks(addresses, sector_bytes) + lines * (misaligned - 1));
    // L2 makes an atomic update of under 4 bytes one element at a time.
    if (!holds_rows && operand.size < 4 && lookup_of(problem, operand).is_atomic)
      demand.sectors += workload.cell_count * runs / 2;
    // Adding to a sector stalls L2 a little, if it has not fetched the sector yet or is still adding to it.
    if (lookup_of(problem, operand).adds && (!cells.patterns[k].prefetches || access.length > chunk_bytes))
      demand.gaps += operand.bytes / problem.traffic / sector_bytes / 20;
    // The cell that holds a row's end writes the next row's start in small parts, and its warp waits.
    if (holds_rows && cells.breaks())
      instructions += std::min(1.0, warp_lanes * elements / real(problem.extents[0])) * 8 * elements;
    // Where a row is misaligned, each of a warp's stores ends inside a sector, which L2 must merge with
    // another's.
    if (!is_shifting && !cells.peels() && own.moving >= 0 && own.row_alignment < chunk_bytes)
      demand.split_by_blocks += warps * runs / 2;
    if (has_gaps(problem, operand) ||
        (holds_rows && access.word < chunk_bytes && access.length >= chunk_bytes)) {
      (cells.patterns[k].prefetches ? demand.prefetched_gaps : demand.gaps) +=
          real(problem.count() * operand.size) / problem.traffic * operand.share /
          real(solid_bytes(operand, problem.extents));
    }
  }
  demand.index_instructions += workload.cell_count * instructions;
  if (operand.size < 4 && holds_rows) demand.data_instructions += workload.cell_count * elements;
}

double lookup_instructions(const Problem& problem) {
  double instructions = 0;
  for (const Problem::Operand& operand : problem.operands) {
    for (std::size_t own = 0; operand.is<IndexedOperand>() && own < operand.lookup()->axes.size(); ++own)
      instructions += work_of(problem, operand, own);
  }
  return instructions;
}

double bent_cells(const Problem& problem, const Cells& cells) {
  const double row = real(problem.extents[0]);
  double count = 0;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (!problem.operands[k].is<IndexedOperand>() || !is_ramp(problem.operands[k], cells.patterns[k]))
      continue;
    const TableRamp& ramp = *problem.operands[k].lookup()->ramp;
    // Whatever does not start over stands still, runs backwards or is out of range, once the table ends.
    count = std::max(count, ramp.repeats ? row / std::max(ramp.stretch, 1.0)
                                         : std::max(row - ramp.stretch, 0.0) / real(cells.cell[0]));
  }
  return count;
}

}  // namespace scalarjit
