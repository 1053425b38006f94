#include "plan/tiled/variants.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <set>
#include <utility>

#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"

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
      max_register_bytes / std::max<std::int64_t>(element_bytes, 1), 1, problem.largest_cell);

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
  // A lookup works out each coordinate once for each place along its axis, so it likes a cell that is square.
  for (std::size_t axis = 1; axis < tile.size() && !problem.expression->lookups.all.empty(); ++axis) {
    for (const std::int64_t width : {2, 4, 8, 16}) {
      Sizes cell(tile.size(), 1);
      cell[0] = divisor_up_to(tile[0], std::min(width, room));
      for (const std::int64_t elements : {8, 16, 32}) {
        cell[axis] = divisor_up_to(tile[axis], std::max<std::int64_t>(std::min(elements, room) / cell[0], 1));
        cells.insert(cell);
      }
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

/// Which operands pass through shared memory. Unless `all_inputs`, those that lie along the output do not.
std::vector<bool> staging_of(const Problem& problem, const Tiling& tiling, bool all_inputs, bool outputs) {
  std::vector<bool> staged;
  for (const Problem::Operand& operand : problem.operands) {
    const bool follows_lanes = operand.order.empty() || operand.order[0] == 0;
    staged.push_back((operand.writes ? outputs : all_inputs || !follows_lanes) &&
                     !rows_of(problem, operand, tiling).along.empty());
  }
  return staged;
}

/// L2 is slow to merge two blocks' parts of one sector. Where tiles cut an output's rows inside sectors, a
/// halo lets each block own whole ones. It evaluates some elements twice, which some texts would notice.
void add_halo(const Problem& problem, Tiling& tiling) {
  const auto output = std::ranges::find_if(problem.operands, &Problem::Operand::writes);
  if (!problem.is_repeatable || std::ranges::count_if(problem.operands, &Problem::Operand::writes) != 1)
    return;
  const Axes along = rows_of(problem, *output, tiling).along;
  if (along.empty()) return;
  const int axis = along.back();
  const std::int64_t stride = output->strides[axis];
  if (std::ranges::min(output->strides) < 0 || tiling.tile[axis] * stride < sector_bytes) return;

  std::int64_t halo = divide_up(sector_bytes - output->size, stride);
  halo = round_up(
      halo, std::gcd(tiling.tile[axis], std::min<std::int64_t>(4, std::bit_floor(std::uint64_t(halo)))));
  if (tiling.tile[axis] + halo >= problem.extents[axis] && !problem.axes[axis].varies()) return;
  tiling.box[axis] += halo;
  tiling.halo_axis = axis;
  if (!has(tiling.partial, axis)) tiling.partial.push_back(axis);
}

/// A plan with no cell yet. A halo is only added where an output may have one.
TiledPlan plan_for_tile(const Problem& problem, const TileShape& tile, bool with_halo) {
  TiledPlan plan{{}, tiling_of(problem, tile.extents, tile.block_order), tile.room.most};
  plan.cells.edge = Edge::masked;
  plan.tiling.patch = tile.patch;
  // A patch may hang over the edge by whole tiles.
  for (const int axis : plan.tiling.patch_axes()) {
    if (problem.axes[axis].divisor() % (tile.extents[axis] * tile.patch[axis]) != 0 &&
        !has(plan.tiling.partial, axis))
      plan.tiling.partial.push_back(axis);
  }
  if (with_halo) add_halo(problem, plan.tiling);
  return plan;
}

void set_staged(const Problem& problem, TiledPlan& plan, const std::vector<bool>& staged) {
  plan.cells.patterns.assign(staged.size(), {});
  plan.tiling.layouts.assign(staged.size(), {});
  for (std::size_t k = 0; k < staged.size(); ++k) {
    if (staged[k]) plan.cells.patterns[k].rows = rows_of(problem, problem.operands[k], plan.tiling);
  }
}

/// Sets the cell, which must divide the tile and the box, and how each operand is reached for it.
void set_cell(const Problem& problem, TiledPlan& plan, const Sizes& cell) {
  Cells& cells = plan.cells;
  cells.cell = cell;
  cells.ragged = ragged_axes(problem, cell);
  cells.lane_order = lane_order(plan.tiling.box, cell, {});
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    AccessPattern& pattern = cells.patterns[k];
    pattern = choose_pattern(problem, problem.operands[k], cells, std::move(pattern.rows));
  }
  lay_out_shared_memory(problem, cells, {}, plan.tiling);
}

/// Once no store depends on the order of lanes, they may follow an input instead.
void visit_lane_orders(const Problem& problem, TiledPlan& plan,
                       const std::function<void(TiledPlan&)>& visit) {
  Cells& cells = plan.cells;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (problem.operands[k].writes && !cells.patterns[k].rows) return;
  }
  std::set<Axes> seen = {cells.lane_order};
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (problem.operands[k].writes || !cells.patterns[k].rows) continue;
    cells.lane_order = lane_order(plan.tiling.box, cells.cell, problem.operands[k].order);
    if (seen.insert(cells.lane_order).second) visit(plan);
  }
}

/// The largest box that divides both the tile and its box.
Sizes common_divisor(const Tiling& tiling) {
  Sizes divisor = tiling.tile;
  for (std::size_t axis = 0; axis < divisor.size(); ++axis)
    divisor[axis] = std::gcd(divisor[axis], tiling.box[axis]);
  return divisor;
}

void visit_variants(const Problem& problem, TiledPlan plan, const std::function<void(TiledPlan&)>& visit) {
  const std::set<Sizes> cells = tile_cells(problem, common_divisor(plan.tiling));
  const bool has_one_order =
      staging_of(problem, plan.tiling, false, false) == std::vector(problem.operands.size(), false);
  std::set<std::vector<bool>> stagings;
  for (const bool all_inputs : {false, has_one_order}) {
    for (const bool outputs : {true, plan.tiling.halo_axis >= 0})
      stagings.insert(staging_of(problem, plan.tiling, all_inputs, outputs));
  }
  for (const std::vector<bool>& staged : stagings) {
    set_staged(problem, plan, staged);
    for (const Sizes& cell : cells) {
      set_cell(problem, plan, cell);
      if (plan.tiling.shared_bytes > plan.shared_limit + plan.shared_limit / 8)
        break;  // A cell changes it little.
      if (plan.tiling.shared_bytes <= plan.shared_limit) visit(plan);
    }
  }
}

}  // namespace

void for_each_variant(const Problem& problem, const TileShape& tile,
                      const std::function<void(TiledPlan&)>& visit) {
  visit_variants(problem, plan_for_tile(problem, tile, false), visit);
  const auto cuts_sectors = [&](const Problem::Operand& own) {
    return own.writes && stretch_alignment(problem, own, tile.extents, solid_bytes(own, tile.extents),
                                           sector_bytes) < sector_bytes;
  };
  if (std::ranges::none_of(problem.operands, cuts_sectors)) return;
  TiledPlan with_halo = plan_for_tile(problem, tile, true);
  if (with_halo.tiling.halo_axis >= 0) visit_variants(problem, std::move(with_halo), visit);
}

void for_each_tweak(const Problem& problem, TiledPlan plan, const std::function<void(TiledPlan&)>& visit) {
  visit_lane_orders(problem, plan, visit);
  const std::vector<bool> lean = staging_of(problem, plan.tiling, false, false);
  std::vector<bool> staged = staging_of(problem, plan.tiling, true, false);
  // Inputs that all have one order were weighed both ways already.
  if (staged == lean || lean == std::vector(lean.size(), false)) return;
  for (std::size_t k = 0; k < staged.size(); ++k) staged[k] = staged[k] || plan.cells.patterns[k].rows;
  set_staged(problem, plan, staged);
  set_cell(problem, plan, Sizes(plan.cells.cell));
  if (plan.tiling.shared_bytes > plan.shared_limit) return;
  visit(plan);
  visit_lane_orders(problem, plan, visit);
}

void pad(const Problem& problem, TiledPlan& plan) {
  const Cells& cells = plan.cells;
  lay_out_shared_memory(problem, cells, deal_cells(plan.tiling.box, cells.cell, cells.lane_order),
                        plan.tiling);
}

void set_threads(const Problem& problem, TiledPlan& plan, int threads) {
  plan.cells.threads = threads;
  plan.tiling.through_l1 = leaves_room_for_l1(problem, threads, plan.tiling);
}

bool may_persist(const Problem& problem, const TiledPlan& plan) {
  bool loads = false;
  bool stores = false;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    if (!plan.cells.patterns[k].rows) continue;
    if (operand.reads && operand.writes) return false;  // Its two tiles would share one place.
    (operand.reads ? loads : stores) = true;
  }
  return loads && stores && plan.tiling.patch.empty() && plan.tiling.shared_bytes >= rooms.back().least;
}

Choices TiledPlan::choices(const Problem& problem) const {
  return Choices(problem.rank())
      .add_box("tile", tiling.tile)
      .add_box("cell", cells.cell)
      .add_staged(problem, cells)
      .add("halo", tiling.halo_axis >= 0 ? 1 : 0)
      .add_axes("lanes", cells.lane_order)
      .add_axes("blocks", tiling.block_order)
      .add_box("patch", tiling.patch)
      .add("threads", cells.threads)
      .add("persists", persists ? 1 : 0);
}

TiledPlan TiledPlan::from(const Problem& problem, const Choices& choices) {
  const Sizes tile = choices.box("tile");
  const Sizes cell = choices.box("cell");
  const Axes block_order = choices.axes("blocks");
  choices.require(!tile.empty(), "tile");
  choices.require(!cell.empty() && product_of(cell) <= max_cell_elements, "cell");
  TiledPlan plan =
      plan_for_tile(problem, {tile, block_order, {}, choices.box("patch")}, choices.number("halo") != 0);
  const Sizes divisor = common_divisor(plan.tiling);
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const bool varies = problem.axes[axis].varies();
    choices.require(tile[axis] <= problem.extents[axis] || varies, "tile");
    choices.require(has(block_order, axis) == (tile[axis] < problem.extents[axis] || varies), "blocks");
    choices.require(
        plan.tiling.patch.empty() || plan.tiling.patch[axis] <= divide_up(problem.extents[axis], tile[axis]),
        "patch");
    choices.require(divisor[axis] % cell[axis] == 0, "cell");
  }
  set_staged(problem, plan, choices.staged(problem));
  set_cell(problem, plan, cell);
  plan.cells.lane_order = lane_order(plan.tiling.box, cell, choices.axes("lanes"));
  pad(problem, plan);
  choices.require(plan.tiling.shared_bytes <= problem.machine.block_shared_bytes, "tile");
  plan.shared_limit = room_for(plan.tiling.shared_bytes).most;
  set_threads(problem, plan, static_cast<int>(choices.number("threads")));
  plan.persists = choices.number("persists") != 0;
  choices.require(!plan.persists || may_persist(problem, plan), "persists");
  return plan;
}

}  // namespace scalarjit
