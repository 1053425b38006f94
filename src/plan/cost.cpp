#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "plan/access.hpp"
#include "plan/warp.hpp"

namespace scalarjit {
namespace {

/// How much traffic may pass between two uses of a byte that L2 is to keep.
constexpr double cache_reach = 16e6;

double real(std::int64_t value) { return static_cast<double>(value); }

Sizes extents_of(const Problem& problem) {
  Sizes extents;
  for (const Problem::Axis& axis : problem.axes) extents.push_back(axis.extent);
  return extents;
}

/// How far an operand's stretches in a tile may be from starting and ending on a sector's boundary, from 0
/// to 1.
double misalignment(const Problem& problem, const Problem::Operand& operand, const Sizes& tile) {
  const std::int64_t stretch = stretch_bytes(operand, tile);
  std::int64_t bits = sector_bytes | operand.alignment;
  std::int64_t lowest = operand.origin;
  for (const int axis : operand.order) {
    const std::int64_t stride = operand.strides[axis];
    if (std::abs(stride) >= stretch) {
      bits |= stride;
    } else {
      lowest += std::min<std::int64_t>(0, (tile[axis] - 1) * stride);
      if (tile[axis] < problem.axes[axis].extent) bits |= tile[axis] * stride;
    }
  }
  bits |= lowest;
  return 1 - real(bits & -bits) / sector_bytes;
}

/// DRAM's bytes for each useful one.
double dram_demand(const Problem& problem, const Sizes& tile, const Sizes& extents) {
  double bytes = 0;
  for (const Problem::Operand& operand : problem.operands) {
    const double stretch = real(stretch_bytes(operand, tile));
    const double edges = misalignment(problem, operand, tile) * sector_bytes / stretch;
    const double own = box_bytes(operand, extents);
    if (operand.reads) bytes += own * (1 + 0.5 * edges + std::min(std::pow(50 / stretch, 2), 48 / stretch));
    if (operand.writes) bytes += own * (1 + edges + std::min(std::pow(40 / stretch, 2), 48 / stretch));
  }
  return bytes / box_traffic(problem, extents);
}

/// Counts the work of one block.
class BlockWork {
 public:
  BlockWork(const Problem& problem, const Mapping& mapping)
      : problem_(problem),
        mapping_(mapping),
        structure_(mapping.structure),
        is_tiled_(structure_.schedule == Schedule::tiled),
        elements_(real(product_of(structure_.cell))),
        cells_(is_tiled_ ? real(round_up(product_of(mapping.tile) / product_of(structure_.cell), warp_lanes))
                         : structure_.threads),
        lanes_(deal_cells(is_tiled_ ? mapping.tile : extents_of(problem), structure_.cell,
                          structure_.lane_order)) {
    const double operands = real(std::ssize(problem.operands) + std::ssize(problem.indices));
    const double axes = real(std::ssize(structure_.lane_order));
    const double decode = (axes - 1) * 3 + operands * (axes + 1);
    instructions += cells_ * (4 + decode + elements_ * (problem.is_copy ? 0 : 2));
    if (is_tiled_) {
      instructions += structure_.threads *
                      (12 + real(std::ssize(structure_.block_order)) * (5 + operands) + 4 * operands);
      instructions += cells_ * 2 * real(std::ssize(structure_.partial));
      if (!structure_.ragged.empty() && !problem.is_copy) instructions += cells_ * elements_;
    } else {
      instructions += cells_ * 8;
      add_ragged_cells(decode);
    }
    for (std::size_t k = 0; k < problem.operands.size(); ++k) add_operand(k);
  }

  double instructions = 0;
  double wavefronts = 0;
  double sectors = 0;

 private:
  /// A warp takes as long as its slowest lane.
  void add_ragged_cells(double decode) {
    if (structure_.wraps) return;
    double period = 1;
    double share = 0;
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      const double count = real(divide_up(problem_.axes[axis].extent, structure_.cell[axis]));
      if (std::ranges::count(structure_.ragged, axis) > 0)
        share += std::max(1.0, warp_lanes / period) / count;
      period *= count;
    }
    // Each element also waits for its own loads, which costs about as much as 40 instructions.
    instructions += cells_ * std::min(share, 1.0) * elements_ * (decode + 40);
  }

  void add_operand(std::size_t k) {
    const Problem::Operand& operand = problem_.operands[k];
    const Route& route = structure_.routes[k];
    const Access& access = route.access;
    const double directions = (operand.reads ? 1 : 0) + (operand.writes ? 1 : 0);
    const double accesses = elements_ / real(product_of(access.run)) * access.words();
    const double packing = operand.size < 4 && access.word > operand.size ? 0.75 * elements_ : 0;
    instructions += cells_ * directions * (accesses * (access.shifted ? 2 : 1) + packing);

    const double stretch = real(stretch_bytes(operand, mapping_.tile));
    const double block_sectors =
        box_bytes(operand, mapping_.tile) / stretch *
        (std::ceil(stretch / sector_bytes) + misalignment(problem_, operand, mapping_.tile));
    const double warp_accesses = cells_ / warp_lanes * accesses;
    if (operand.reads) sectors += block_sectors;
    if (route.rows) {
      wavefronts += warp_accesses * directions * mapping_.layouts[k].wavefronts;
      add_staging(operand, *route.rows, mapping_.layouts[k]);
      if (operand.writes) sectors += block_sectors;
      return;
    }

    Lanes addresses{};
    for (const int axis : structure_.lane_order) {
      for (int lane = 0; lane < warp_lanes; ++lane) {
        addresses[lane] += lanes_[axis][lane] * structure_.cell[axis] * operand.strides[axis];
      }
    }
    const double offset = misalignment(problem_, operand, mapping_.tile);
    const double lines = std::max(distinct_blocks(addresses, 128), access.word / 4);
    wavefronts += warp_accesses * directions * lines * (1 + 0.5 * offset);
    // L1 writes through, so a sector that two instructions share goes to L2 twice.
    if (operand.writes)
      sectors += warp_accesses * (distinct_blocks(addresses, sector_bytes) + lines * offset);
    if (access.crossing) {
      const double share = std::min(1.0, warp_lanes * elements_ / real(problem_.axes[0].extent));
      instructions += cells_ * (2 * problem_.rank() + share * elements_ * 5);
      wavefronts += cells_ / warp_lanes * elements_ *
                    std::min(lines, warp_lanes * elements_ / real(problem_.axes[0].extent));
    }
  }

  void add_staging(const Problem::Operand& operand, const Rows& rows, const SharedLayout& layout) {
    const double directions = (operand.reads ? 1 : 0) + (operand.writes ? 1 : 0);
    const double chunks = real(round_up(layout.rows * layout.chunks, warp_lanes));
    const double decode = 6 + 5 * real(std::ssize(rows.across));
    instructions += directions * chunks * (decode + (rows.exact ? 0 : 8));
    wavefronts += directions * 2 * real(layout.rows * divide_up(layout.chunks, 8));
    if (operand.writes && !rows.exact) {
      const double words = 2 * std::log2(chunk_bytes / operand.size);
      instructions += real(round_up(layout.rows, warp_lanes)) * (decode + 7 * words);
      wavefronts += real(layout.rows) * words / 2;
      sectors += real(layout.rows) * words / 2;
    }
  }

  const Problem& problem_;
  const Mapping& mapping_;
  const Structure& structure_;
  bool is_tiled_;
  double elements_;  // In a cell.
  double cells_;     // In a block.
  std::vector<Lanes> lanes_;
};

double tile_count(const Problem& problem, const Sizes& tile) {
  double count = 1;
  for (int axis = 0; axis < problem.rank(); ++axis)
    count *= real(divide_up(problem.axes[axis].extent, tile[axis]));
  return count;
}

double resident_blocks(int threads, double shared_bytes) {
  return std::min({32.0, std::floor(2048.0 / threads), std::floor(220e3 / (shared_bytes + 1024))});
}

}  // namespace

double box_bytes(const Problem::Operand& operand, const Sizes& box) {
  double stretch = operand.size;
  double stretches = 1;
  for (const int axis : operand.order) {
    const double stride = real(std::abs(operand.strides[axis]));
    if (stretches == 1 && stride < stretch + sector_bytes) {
      stretch += real(box[axis] - 1) * stride;
    } else {
      stretches *= real(box[axis]);
    }
  }
  return stretch * stretches;
}

double box_traffic(const Problem& problem, const Sizes& box) {
  double bytes = problem.operands.empty() ? real(product_of(box)) : 0;
  for (const Problem::Operand& operand : problem.operands) {
    bytes += box_bytes(operand, box) * (operand.reads && operand.writes ? 2 : 1);
  }
  return bytes;
}

double repeated_traffic(const Problem& problem, const Sizes& tile, const Axes& order) {
  const Sizes extents = extents_of(problem);
  double repeated = 0;
  for (const Problem::Operand& operand : problem.operands) {
    if (std::ssize(operand.order) == problem.rank()) continue;
    Sizes swept = tile;
    double passes = 1;
    for (const int axis : order) {
      if (operand.strides[axis] == 0 && box_traffic(problem, swept) > cache_reach) {
        passes *= real(divide_up(extents[axis], tile[axis]));
      }
      swept[axis] = extents[axis];
    }
    repeated += (passes - 1) * box_bytes(operand, extents);
  }
  return repeated;
}

Demand demand_of(const Problem& problem, const Mapping& mapping) {
  const Structure& structure = mapping.structure;
  const Sizes extents = extents_of(problem);
  const double traffic = box_traffic(problem, extents);
  const bool is_tiled = structure.schedule == Schedule::tiled;
  const double cells =
      structure.wraps ? real(problem.count()) / real(structure.cell[0]) : tile_count(problem, structure.cell);
  const double blocks = is_tiled ? tile_count(problem, mapping.tile) : cells / structure.threads;
  const double whole_blocks = real(problem.count()) / real(product_of(mapping.tile));
  const BlockWork work(problem, mapping);

  Demand demand;
  demand.dram =
      dram_demand(problem, mapping.tile, extents) +
      repeated_traffic(problem, mapping.tile, is_tiled ? structure.block_order : structure.lane_order) /
          traffic;
  demand.sectors = work.sectors * sector_bytes * (is_tiled ? whole_blocks : blocks) / traffic;
  demand.wavefronts = work.wavefronts * blocks / traffic;
  demand.instructions = work.instructions * blocks / traffic;
  demand.in_flight = resident_blocks(structure.threads, real(mapping.shared_bytes)) * traffic / blocks;
  demand.blocks = blocks;
  return demand;
}

double cost_of(const Demand& demand) {
  const auto fourth = [](double value) { return value * value * value * value; };
  const double sum = fourth(demand.dram) + fourth(demand.sectors / 2.5) + fourth(demand.wavefronts / 0.065) +
                     fourth(demand.instructions / 7) + fourth(24e3 / demand.in_flight);
  return std::sqrt(std::sqrt(sum)) * (1 + 40 / demand.blocks);
}

double tile_promise(const Problem& problem, const Sizes& tile) {
  const Sizes extents = extents_of(problem);
  const double traffic = box_traffic(problem, tile);
  double staged = 0;
  for (const Problem::Operand& operand : problem.operands) {
    if (!operand.writes || misalignment(problem, operand, tile) > 0.5)
      staged += box_bytes(operand, tile) * 1.1;
  }
  Demand demand;
  demand.dram = dram_demand(problem, tile, extents);
  demand.blocks = tile_count(problem, tile);
  demand.in_flight = resident_blocks(256, staged) * box_traffic(problem, extents) / demand.blocks;
  return cost_of(demand) + std::max(0.0, staged / max_shared_bytes - 1) + traffic / 4e6;
}

}  // namespace scalarjit
