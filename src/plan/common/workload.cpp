#include "plan/common/workload.hpp"

#include <algorithm>
#include <cmath>

#include "plan/common/traffic.hpp"
#include "plan/common/varieties.hpp"
#include "plan/common/warp.hpp"

namespace scalarjit {
namespace {

/// An input of up to this size stays in L1 from one block to the next.
constexpr double l1_resident_bytes = 64e3;

/// What a thread needs besides its cells.
constexpr double spare_registers = 18;

/// How many more instructions find addresses where extents are parameters, and the compiler cannot fold them.
constexpr double varying_indexing = 1.4;

double operand_count(const Problem& problem) {
  return real(std::ssize(problem.operands) + std::ssize(problem.indices));
}

/// The instruction counts are rough readings of the generated machine code.
class OperandCounter {
 public:
  OperandCounter(const Workload& workload, Demand& demand, CellNeeds& needs)
      : workload_(workload),
        problem_(workload.problem),
        demand_(demand),
        needs_(needs),
        elements_(real(product_of(workload.cells.cell))),
        traffic_(workload.problem.traffic),
        blocks_(workload.blocks),
        filled_(workload.filled_blocks()),
        cells_(workload.cell_count) {}

  void count_operand(std::size_t k) {
    const Problem::Operand& operand = problem_.operands[k];
    const AccessPattern& pattern = workload_.cells.patterns[k];
    const Access& access = pattern.access;
    const double directions = (operand.reads ? 1 : 0) + (operand.writes ? 1 : 0);
    const double accesses = elements_ / real(product_of(access.run)) * access.words();
    if (operand.reads) needs_.registers += accesses * std::max(1, access.word / 4);
    const double packing = operand.size < 4 && access.word > operand.size ? elements_ : 0;
    demand_.data_instructions += cells_ * directions * (accesses * (access.shifted ? 2 : 1) + packing);

    const Sizes& box = workload_.tiling != nullptr ? workload_.tiling->box : workload_.tile;
    const std::int64_t stretch = stretch_bytes(operand, box);
    const int alignment = stretch_alignment(problem_, operand, workload_.tile, stretch, sector_bytes);
    const double misalignment = 1 - real(alignment) / sector_bytes;
    const double stretches = filled_ * box_bytes(operand, box) / real(stretch);
    const double sectors = stretches * (real(round_up(stretch, alignment)) / sector_bytes + misalignment);
    if (operand.reads && (pattern.rows || operand.bytes > l1_resident_bytes)) {
      demand_.sectors += sectors;
      // A request is for up to four sectors of one line.
      demand_.requests += (sectors + 3 * stretches * (stretch < line_bytes ? 1 : misalignment)) / 4;
    }
    if (pattern.rows) {
      demand_.shared_wavefronts +=
          cells_ / warp_lanes * accesses * directions * workload_.tiling->layouts[k].wavefronts;
      if (operand.writes) demand_.sectors += sectors;
      return count_staging(operand, *pattern.rows, k);
    }

    const Lanes addresses = cell_addresses(workload_.lane_box, workload_.cells, operand.strides);
    const double lines = std::max(distinct_blocks(addresses, 128), access.word / 4);
    demand_.index_instructions += cells_ * directions * accesses * 2;
    const double warp_accesses = cells_ / warp_lanes * accesses;
    demand_.global_wavefronts +=
        warp_accesses * (directions + (pattern.prefetches ? 1 : 0)) * lines * (1 + misalignment / 2);
    // L1 writes through, so a sector that two instructions share goes to L2 twice.
    if (operand.writes) {
      const double stored = warp_accesses * (distinct_blocks(addresses, sector_bytes) + lines * misalignment);
      demand_.stored_sectors += stored;
      demand_.sectors += stored * (pattern.prefetches ? 2 : 1);
    }
    // A small input is found in a cache, which takes less time.
    if (operand.reads) needs_.load_wait = std::max(needs_.load_wait, is_small(problem_, operand) ? 0.3 : 1);
    if (operand.reads) demand_.unstaged_reads += operand.bytes / traffic_;
    if (access.crossing && operand.strides[0] == 0) {
      demand_.index_instructions += cells_ * (4 * problem_.rank() + elements_);
    } else if (access.crossing) {
      const double lanes = warp_lanes * elements_ / real(solid_row(operand));
      demand_.index_instructions += cells_ * 4 * problem_.rank();
      demand_.edge_instructions += cells_ * std::min(1.0, lanes) * elements_ * 6;
      demand_.global_wavefronts += cells_ / warp_lanes * elements_ * std::min(lines, lanes);
      if (operand.size < 4) demand_.waits += std::min(1.0, 4 * lanes) / 2;
    }
  }

 private:
  /// The elements that an operand has in order before it jumps.
  [[nodiscard]] std::int64_t solid_row(const Problem::Operand& operand) const {
    std::int64_t row = problem_.extents[0];
    for (int axis = 1; axis < problem_.rank() && operand.strides[axis] == operand.strides[0] * row; ++axis) {
      row *= problem_.extents[axis];
    }
    return row;
  }

  void count_staging(const Problem::Operand& operand, const StagedRows& rows, std::size_t k) {
    const SharedLayout& layout = workload_.tiling->layouts[k];
    const double directions = (operand.reads ? 1 : 0) + (operand.writes ? 1 : 0);
    const bool is_exact = rows.alignment >= (operand.writes ? sector_bytes : chunk_bytes);
    const double decode = 6 + 5 * real(std::ssize(rows.across));
    needs_.stages_inputs |= operand.reads;
    demand_.index_instructions +=
        directions * blocks_ * walk_of(workload_.cells, *workload_.tiling, k).instructions(operand, rows);
    demand_.shared_wavefronts += directions * filled_ * real(layout.rows * layout.chunks) / 8;
    demand_.global_wavefronts += directions * filled_ * real(layout.rows * divide_up(layout.chunks, 8));
    if (!operand.writes || is_exact) return;

    const int halo_axis = workload_.tiling->halo_axis;
    const double at_edge =
        halo_axis < 0
            ? 1
            : std::min(1.0, 2 * real(workload_.tile[halo_axis]) / real(problem_.extents[halo_axis]));
    const double words = 2 * std::log2(sector_bytes / rows.alignment);
    const double row_ends =
        at_edge * blocks_ * real(round_up(layout.rows, warp_lanes)) * (decode + 8 * words);
    demand_.edge_instructions += row_ends;
    demand_.row_ends += row_ends;
    demand_.global_wavefronts += at_edge * filled_ * real(layout.rows) * words / 2;
    demand_.sectors += at_edge * filled_ * real(layout.rows) * words / 2;
  }

  const Workload& workload_;
  const Problem& problem_;
  Demand& demand_;
  CellNeeds& needs_;
  double elements_;  // In a cell.
  double traffic_;

  // For each byte of traffic:
  double blocks_;
  double filled_;
  double cells_;
};

}  // namespace

Sizes covered_box(const Problem& problem, const Cells& cells) {
  Sizes box(problem.rank());
  std::int64_t lanes = cells.threads;
  for (const int axis : cells.lane_order) {
    const std::int64_t extent = problem.extents[axis];
    box[axis] = std::min(extent, lanes * cells.cell[axis]);
    lanes = std::max<std::int64_t>(1, lanes / divide_up(extent, cells.cell[axis]));
  }
  return box;
}

double Workload::filled_blocks() const {
  return real(problem.count()) / real(product_of(tile)) / problem.traffic;
}

double Workload::decoding() const {
  const double axes = real(std::ssize(cells.lane_order));
  return std::max(axes - 1, 0.0) * 3 + operand_count(problem) * (axes + 1);
}

void add_operand_demand(const OrdinaryOperand& /*own*/, const Workload& workload, std::size_t k,
                        Demand& demand, CellNeeds& needs) {
  OperandCounter(workload, demand, needs).count_operand(k);
  if (workload.problem.operands[k].writes) add_split_sectors(workload, k, demand);
}

/// It costs what one ordinary operand of its size does.
void add_operand_demand(const InterleavedOperand& /*own*/, const Workload& workload, std::size_t k,
                        Demand& demand, CellNeeds& needs) {
  add_operand_demand(OrdinaryOperand{}, workload, k, demand, needs);
}

CellNeeds add_cell_demand(const Workload& workload, Demand& demand) {
  const Problem& problem = workload.problem;
  demand.index_instructions += workload.cell_count * (4 + workload.decoding());
  demand.data_instructions += workload.cell_count * real(product_of(workload.cells.cell)) * problem.work;
  if (product_of(workload.cells.cell) > problem.most_inlined) {
    // The text runs in a loop, and its values pass through local memory.
    const double values =
        workload.cell_count * real(product_of(workload.cells.cell)) * operand_count(problem);
    demand.index_instructions += 3 * values;
    demand.global_wavefronts += 2 * values / warp_lanes;
  }
  CellNeeds needs;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    std::visit([&](const auto& own) { add_operand_demand(own, workload, k, demand, needs); },
               problem.operands[k].variety);
  }
  return needs;
}

void add_tile_demand(const Workload& workload, Demand& demand) {
  const Tiling& tiling = *workload.tiling;
  const double operands = operand_count(workload.problem);
  const double set_up = 12 + real(std::ssize(tiling.block_order)) * (4 + operands) + 6 * operands;
  demand.index_instructions += workload.blocks * workload.cells.threads * set_up +
                               workload.cell_count * 2 * real(std::ssize(tiling.partial));
}

void add_parallelism(const Workload& workload, const CellNeeds& needs, std::int64_t shared_bytes,
                     Demand& demand) {
  const Problem& problem = workload.problem;
  const int threads = workload.cells.threads;
  if (std::ranges::any_of(problem.axes,
                          [](const Problem::Axis& axis) { return axis.varies() || axis.dynamic >= 0; }))
    demand.index_instructions *= varying_indexing;
  demand.block_bytes = problem.traffic / demand.blocks;
  demand.resident =
      resident_blocks(problem.machine, threads, spare_registers + needs.registers, real(shared_bytes));
  demand.threads = threads;
  demand.shared_bytes = demand.resident * real(shared_bytes);
  demand.large = shared_bytes > usual_shared_bytes ? 1 : 0;
  demand.around_l1 = needs.stages_inputs && !workload.tiling->through_l1 ? 1 : 0;
  demand.waits += (needs.stages_inputs ? 1 : 0) + demand.rounds * needs.load_wait;
}

}  // namespace scalarjit
