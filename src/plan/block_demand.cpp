#include <algorithm>
#include <cmath>

#include "core/architecture.hpp"
#include "plan/demand.hpp"
#include "plan/traffic.hpp"
#include "plan/warp.hpp"

namespace scalarjit {
namespace {

/// An input of up to this size stays in L1 from one block to the next.
constexpr double l1_reach = 64e3;

/// Counts the work of all blocks. The instruction counts are rough readings of the generated machine code.
class WorkCounter {
 public:
  WorkCounter(const Problem& problem, const Mapping& mapping, Demand& demand)
      : problem_(problem),
        mapping_(mapping),
        structure_(mapping.structure),
        demand_(demand),
        is_tiled_(structure_.schedule == Schedule::tiled),
        elements_(real(product_of(structure_.cell))),
        traffic_(problem.traffic) {}

  void count() {
    const double operands = real(std::ssize(problem_.operands) + std::ssize(problem_.indices));
    const double axes = real(std::ssize(structure_.lane_order));
    const double decode = std::max(axes - 1, 0.0) * 3 + operands * (axes + 1);
    if (is_tiled_) {
      count_tiles(operands);
    } else {
      count_direct(decode);
    }
    demand_.index_instructions += cells_ * (4 + decode);
    demand_.data_instructions += cells_ * elements_ * problem_.work;

    for (std::size_t k = 0; k < problem_.operands.size(); ++k) {
      count_operand(k);
      if (problem_.operands[k].writes) add_split_sectors(problem_, mapping_, k, demand_);
    }
    demand_.block_bytes = traffic_ / demand_.blocks;
    demand_.resident = resident_blocks(structure_.threads, registers_, real(mapping_.shared_bytes));
    demand_.threads = structure_.threads;
    demand_.shared_bytes = demand_.resident * real(mapping_.shared_bytes);
    demand_.large = mapping_.shared_bytes > usual_shared_bytes ? 1 : 0;
    demand_.around_l1 = stages_inputs_ && !structure_.through_l1 ? 1 : 0;
    demand_.waits += (stages_inputs_ ? 1 : 0) + demand_.rounds * load_wait_;
  }

 private:
  void count_tiles(double operands) {
    const std::int64_t cells = product_of(mapping_.box) / product_of(structure_.cell);
    demand_.blocks = box_count(problem_, mapping_.tile);
    demand_.rounds = real(divide_up(cells, structure_.threads));
    blocks_ = demand_.blocks / traffic_;
    filled_ = real(problem_.count()) / real(product_of(mapping_.tile)) / traffic_;
    cells_ = (blocks_ + filled_) / 2 * real(round_up(cells, warp_lanes));
    const double set_up = 12 + real(std::ssize(structure_.block_order)) * (4 + operands) + 6 * operands;
    demand_.index_instructions +=
        blocks_ * structure_.threads * set_up + cells_ * 2 * real(std::ssize(structure_.partial));
    if (!structure_.ragged.empty()) demand_.index_instructions += cells_ * elements_ / 2;
  }

  void count_direct(double decode) {
    const double cells =
        structure_.wraps ? real(problem_.count()) / elements_ : box_count(problem_, structure_.cell);
    demand_.blocks = cells / structure_.threads;
    demand_.rounds = 1;
    blocks_ = demand_.blocks / traffic_;
    filled_ = real(problem_.count()) / real(product_of(mapping_.tile)) / traffic_;
    cells_ = cells / traffic_;
    demand_.index_instructions += cells_ * 8;

    // The share of warps in which some cell goes one element at a time, and the others wait for it.
    double share = 0;
    double period = 1;
    for (int axis = 0; axis < problem_.rank() && !structure_.wraps; ++axis) {
      const double count = real(divide_up(problem_.extents[axis], structure_.cell[axis]));
      if (has(structure_.ragged, axis)) share += std::max(1.0, warp_lanes / period) / count;
      period *= count;
    }
    demand_.edge_instructions += cells_ * std::min(share, 1.0) * elements_ * (decode + 10);
    demand_.waits += std::min(4 * share, 1.0) * elements_ / 2;
  }

  void count_operand(std::size_t k) {
    const Problem::Operand& operand = problem_.operands[k];
    const Route& route = structure_.routes[k];
    const Access& access = route.access;
    const double directions = (operand.reads ? 1 : 0) + (operand.writes ? 1 : 0);
    const double accesses = elements_ / real(product_of(access.run)) * access.words();
    if (operand.reads) registers_ += accesses * std::max(1, access.word / 4);
    const double packing = operand.size < 4 && access.word > operand.size ? elements_ : 0;
    demand_.data_instructions += cells_ * directions * (accesses * (access.shifted ? 2 : 1) + packing);

    const std::int64_t stretch = stretch_bytes(operand, mapping_.box);
    const int alignment = stretch_alignment(problem_, operand, mapping_.tile, stretch, sector_bytes);
    const double misalignment = 1 - real(alignment) / sector_bytes;
    const double sectors = filled_ * box_bytes(operand, mapping_.box) / real(stretch) *
                           (real(round_up(stretch, alignment)) / sector_bytes + misalignment);
    if (operand.reads && (route.rows || operand.bytes > l1_reach)) demand_.sectors += sectors;
    if (route.rows) {
      demand_.shared_wavefronts +=
          cells_ / warp_lanes * accesses * directions * mapping_.layouts[k].wavefronts;
      if (operand.writes) demand_.sectors += sectors;
      return count_staging(operand, *route.rows, mapping_.layouts[k]);
    }

    const Lanes addresses =
        cell_addresses(is_tiled_ ? mapping_.box : problem_.extents, structure_, operand.strides);
    const double lines = std::max(distinct_blocks(addresses, 128), access.word / 4);
    demand_.index_instructions += cells_ * directions * accesses * 2;
    const double warp_accesses = cells_ / warp_lanes * accesses;
    demand_.global_wavefronts +=
        warp_accesses * (directions + (route.prefetches ? 1 : 0)) * lines * (1 + misalignment / 2);
    // L1 writes through, so a sector that two instructions share goes to L2 twice.
    if (operand.writes)
      demand_.sectors += warp_accesses * (route.prefetches ? 2 : 1) *
                         (distinct_blocks(addresses, sector_bytes) + lines * misalignment);
    // A small input is found in a cache, which takes less time.
    if (operand.reads) load_wait_ = std::max(load_wait_, operand.bytes > traffic_ / 50 ? 1 : 0.3);
    if (operand.reads) demand_.unstaged_reads += operand.bytes / traffic_;
    if (access.crossing) {
      const double lanes = warp_lanes * elements_ / real(solid_row(operand));
      demand_.index_instructions += cells_ * 4 * problem_.rank();
      demand_.edge_instructions += cells_ * std::min(1.0, lanes) * elements_ * 6;
      demand_.global_wavefronts += cells_ / warp_lanes * elements_ * std::min(lines, lanes);
      if (operand.size < 4) demand_.waits += std::min(1.0, 4 * lanes) / 2;
    }
  }

  /// The elements that an operand has in order before it jumps.
  [[nodiscard]] std::int64_t solid_row(const Problem::Operand& operand) const {
    std::int64_t row = problem_.extents[0];
    for (int axis = 1; axis < problem_.rank() && operand.strides[axis] == operand.strides[0] * row; ++axis) {
      row *= problem_.extents[axis];
    }
    return row;
  }

  void count_staging(const Problem::Operand& operand, const Rows& rows, const SharedLayout& layout) {
    const double directions = (operand.reads ? 1 : 0) + (operand.writes ? 1 : 0);
    const bool is_exact = rows.alignment >= (operand.writes ? sector_bytes : chunk_bytes);
    const double decode = 6 + 5 * real(std::ssize(rows.across));
    const double chunks = blocks_ * real(round_up(layout.rows * layout.chunks, structure_.threads));
    stages_inputs_ |= operand.reads;
    demand_.index_instructions += directions * chunks * (decode + (is_exact ? 0 : operand.writes ? 14 : 8));
    demand_.shared_wavefronts += directions * filled_ * real(layout.rows * layout.chunks) / 8;
    demand_.global_wavefronts += directions * filled_ * real(layout.rows * divide_up(layout.chunks, 8));
    if (!operand.writes || is_exact) return;

    const int halo_axis = structure_.halo_axis;
    const double at_edge =
        halo_axis < 0 ? 1
                      : std::min(1.0, 2 * real(mapping_.tile[halo_axis]) / real(problem_.extents[halo_axis]));
    const double words = 2 * std::log2(sector_bytes / rows.alignment);
    demand_.edge_instructions +=
        at_edge * blocks_ * real(round_up(layout.rows, warp_lanes)) * (decode + 8 * words);
    demand_.global_wavefronts += at_edge * filled_ * real(layout.rows) * words / 2;
    demand_.sectors += at_edge * filled_ * real(layout.rows) * words / 2;
  }

  const Problem& problem_;
  const Mapping& mapping_;
  const Structure& structure_;
  Demand& demand_;
  bool is_tiled_;
  double elements_;  // In a cell.
  double traffic_;

  // For each byte of traffic:
  double blocks_ = 0;
  double filled_ = 0;  // The blocks that there would be if none hung over an edge.
  double cells_ = 0;

  double registers_ = 18;
  bool stages_inputs_ = false;
  double load_wait_ = 0;  // How long a cell waits for global memory, where DRAM is 1.
};

}  // namespace

double resident_blocks(int threads, double registers, double shared_bytes) {
  const double by_threads = 65536 / std::max(registers, 32.0) / threads;
  return std::max(1.0, std::floor(std::min({32.0, by_threads, 228 * 1024 / (shared_bytes + 1024)})));
}

void add_block_demand(const Problem& problem, const Mapping& mapping, Demand& demand) {
  WorkCounter(problem, mapping, demand).count();
}

Demand demand_of(const Problem& problem, const Mapping& mapping) {
  const Structure& structure = mapping.structure;
  Demand demand =
      memory_demand(problem, mapping.tile,
                    structure.schedule == Schedule::tiled ? structure.block_order : structure.lane_order);
  add_block_demand(problem, mapping, demand);
  return demand;
}

}  // namespace scalarjit
