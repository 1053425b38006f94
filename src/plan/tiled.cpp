#include "plan/tiled.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <set>
#include <utility>

#include "plan/access.hpp"
#include "plan/demand.hpp"
#include "plan/staging.hpp"
#include "plan/traffic.hpp"

namespace scalarjit {
namespace {

/// What all operands' cells together may take of a thread's registers.
constexpr std::int64_t max_register_bytes = 192;

/// The largest divisor of `extent` up to `most`.
std::int64_t divisor_up_to(std::int64_t extent, std::int64_t most) {
  while (extent % most != 0) --most;
  return most;
}

/// Cells that make words for the output and the inputs, or that only share index arithmetic among elements.
std::set<Sizes> tile_cells(const Problem& problem, const Sizes& tile) {
  std::int64_t element_bytes = 0;
  for (const Problem::Operand& operand : problem.operands) element_bytes += operand.size;
  const std::int64_t room = std::clamp<std::int64_t>(
      max_register_bytes / std::max<std::int64_t>(element_bytes, 1), 1, max_cell_elements);

  // Gives an operand a run of up to `bytes`, along as many of its leading axes as that takes.
  const auto widen = [&](Sizes cell, const Problem::Operand& operand, std::int64_t bytes) {
    std::int64_t elements = bytes / operand.size;
    for (const int axis : operand.order) {
      if (elements <= 1) break;
      const std::int64_t most = std::min(elements, room / (product_of(cell) / cell[axis]));
      cell[axis] = std::max(cell[axis], divisor_up_to(tile[axis], most));
      if (cell[axis] < problem.extents[axis]) break;
      elements /= cell[axis];
    }
    return cell;
  };

  std::set<Sizes> cells;
  for (const int output_bytes : {1, 4, 8, 16}) {
    for (const int input_bytes : {1, 4, 8, 16}) {
      Sizes cell(tile.size(), 1);
      for (const bool outputs : {true, false}) {
        for (const Problem::Operand& operand : problem.operands) {
          if (operand.writes == outputs) cell = widen(cell, operand, outputs ? output_bytes : input_bytes);
        }
      }
      cells.insert(cell);
    }
  }
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    for (const std::int64_t most : {8, 20}) {
      Sizes cell(tile.size(), 1);
      cell[axis] = divisor_up_to(tile[axis], std::min(most, room));
      cells.insert(cell);
    }
  }
  return cells;
}

/// The axes with more than one cell in a tile: first those of `leading`, then the rest in the output's order.
Axes lane_order(const Sizes& tile, const Sizes& cell, const Axes& leading) {
  Axes order;
  order.reserve(tile.size());
  const auto add = [&](int axis) {
    if (tile[axis] != cell[axis] && !has(order, axis)) order.push_back(axis);
  };
  for (const int axis : leading) add(axis);
  for (int axis = 0; axis < std::ssize(tile); ++axis) add(axis);
  return order;
}

/// Which operands pass through shared memory.
std::set<std::vector<bool>> stagings(const Problem& problem, const Mapping& tiling) {
  std::vector<bool> has_rows;
  for (const Problem::Operand& operand : problem.operands)
    has_rows.push_back(!rows_of(problem, operand, tiling).along.empty());
  std::set<std::vector<bool>> choices;
  for (const bool all_inputs : {true, false}) {
    for (const bool outputs : {true, tiling.structure.halo_axis >= 0}) {
      std::vector<bool> staged = has_rows;
      for (std::size_t k = 0; k < staged.size(); ++k) {
        const Problem::Operand& operand = problem.operands[k];
        const bool follows_lanes = operand.order.empty() || operand.order[0] == 0;
        if (operand.writes ? !outputs : !all_inputs && follows_lanes) staged[k] = false;
      }
      choices.insert(staged);
    }
  }
  return choices;
}

/// L2 is slow to merge two blocks' parts of one sector. Where tiles cut an output's rows inside sectors, a
/// halo lets each block own whole ones. It evaluates some elements twice, which some texts would notice.
void add_halo(const Problem& problem, Mapping& tiling) {
  const auto output = std::ranges::find_if(problem.operands, &Problem::Operand::writes);
  if (!problem.is_repeatable || std::ranges::count_if(problem.operands, &Problem::Operand::writes) != 1)
    return;
  const Axes along = rows_of(problem, *output, tiling).along;
  if (along.empty() || stretch_alignment(problem, *output, tiling.tile, solid_bytes(*output, tiling.tile),
                                         sector_bytes) == sector_bytes)
    return;
  const int axis = along.back();
  const std::int64_t stride = output->strides[axis];
  if (std::ranges::min(output->strides) < 0 || tiling.tile[axis] * stride < sector_bytes) return;

  std::int64_t halo = divide_up(sector_bytes - output->size, stride);
  halo = round_up(
      halo, std::gcd(tiling.tile[axis], std::min<std::int64_t>(4, std::bit_floor(std::uint64_t(halo)))));
  if (tiling.tile[axis] + halo >= problem.extents[axis]) return;
  tiling.box[axis] += halo;
  tiling.structure.halo_axis = axis;
  if (!has(tiling.structure.partial, axis)) tiling.structure.partial.push_back(axis);
}

/// A tiled mapping with no cell yet. A halo is only added where an output needs one and may have one.
Mapping tiling_of(const Problem& problem, const Tile& tile, bool with_halo) {
  Mapping tiling;
  tiling.tile = tiling.box = tile.extents;
  tiling.structure.schedule = Schedule::tiled;
  tiling.structure.block_order = tile.block_order;
  tiling.structure.shared_limit = tile.room.most;
  tiling.structure.partial = ragged_axes(problem, tile.extents);
  if (with_halo) add_halo(problem, tiling);
  return tiling;
}

/// Sets a tiling's cell, which must divide its tile and its box, and how each operand is reached for it.
void set_cell(const Problem& problem, Mapping& mapping, const Sizes& cell) {
  Structure& structure = mapping.structure;
  structure.cell = cell;
  structure.ragged = ragged_axes(problem, cell);
  structure.lane_order = lane_order(mapping.box, cell, {});
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    Route& route = structure.routes[k];
    route = choose_route(problem, problem.operands[k], structure, std::move(route.rows));
  }
  lay_out_shared_memory(problem, mapping, false);
}

/// Once no store depends on the order of lanes, they may follow an input instead.
void visit_lane_orders(const Problem& problem, Mapping& mapping, const std::function<void(Mapping&)>& visit) {
  visit(mapping);
  Structure& structure = mapping.structure;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (problem.operands[k].writes && !structure.routes[k].rows) return;
  }
  std::set<Axes> seen = {structure.lane_order};
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (problem.operands[k].writes || !structure.routes[k].rows) continue;
    structure.lane_order = lane_order(mapping.box, structure.cell, problem.operands[k].order);
    if (seen.insert(structure.lane_order).second) visit(mapping);
  }
}

void visit_mappings(const Problem& problem, Mapping mapping, const std::function<void(Mapping&)>& visit) {
  Sizes divided = mapping.tile;
  for (int axis = 0; axis < problem.rank(); ++axis)
    divided[axis] = std::gcd(divided[axis], mapping.box[axis]);
  const std::set<Sizes> cells = tile_cells(problem, divided);
  std::vector<Route>& routes = mapping.structure.routes;
  for (const std::vector<bool>& staged : stagings(problem, mapping)) {
    routes.assign(staged.size(), {});
    mapping.layouts.assign(staged.size(), {});
    for (std::size_t k = 0; k < staged.size(); ++k) {
      if (staged[k]) routes[k].rows = rows_of(problem, problem.operands[k], mapping);
    }
    for (const Sizes& cell : cells) {
      set_cell(problem, mapping, cell);
      if (mapping.shared_bytes <= mapping.structure.shared_limit) visit_lane_orders(problem, mapping, visit);
    }
  }
}

}  // namespace

void set_threads(Mapping& mapping, int threads) {
  // L1 is what shared memory leaves over, and each load on its way through L1 holds a line of it.
  constexpr double most_shared_beside_l1 = 164 * 1024;
  const double shared_bytes = real(mapping.shared_bytes);
  mapping.structure.threads = threads;
  mapping.structure.through_l1 =
      resident_blocks(threads, 0, shared_bytes) * (shared_bytes + 1024) <= most_shared_beside_l1;
}

void for_each_tiled_mapping(const Problem& problem, const Tile& tile,
                            const std::function<void(Mapping&)>& visit) {
  visit_mappings(problem, tiling_of(problem, tile, false), visit);
  Mapping with_halo = tiling_of(problem, tile, true);
  if (with_halo.structure.halo_axis >= 0) visit_mappings(problem, std::move(with_halo), visit);
}

}  // namespace scalarjit
