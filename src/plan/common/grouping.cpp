#include "plan/common/grouping.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "core/kinds.hpp"
#include "plan/common/access.hpp"
#include "plan/common/traffic.hpp"

namespace scalarjit {
namespace {

/// Each group in a cell has states and results of its own, in registers.
constexpr std::int64_t max_groups = 16;
/// An axis up to this long can lie whole in a cell.
constexpr std::int64_t short_axis = 24;
/// What one operand's cell may take of a thread's registers.
constexpr std::int64_t max_operand_bytes = 128;
/// The elements of a thread's code times the text's work. The time to compile follows it.
constexpr double most_code = 4000;
constexpr std::int64_t most_elements = 96;

LoadTime role_of(const Problem& problem, const Problem::Operand& operand) {
  if (operand.per_group) return operand.writes ? LoadTime::group_output : LoadTime::group_input;
  return !operand.is<IndexedOperand>() && readers_of(problem, operand) != 0 && is_large(problem, operand)
             ? LoadTime::early
             : LoadTime::late;
}

/// Two packs may share a group only if nobody could tell.
bool may_overlap(const Problem& problem) {
  return !finishes_all(problem) && problem.update == InPlaceUpdate::never;
}

/// The operand that gains most from aligned cells: an output, since a store cannot be shifted, and then the
/// narrowest.
int anchor_along(const Problem& problem, int axis) {
  int anchor = -1;
  const auto rank = [](const Problem::Operand& operand) { return std::pair{!operand.writes, operand.size}; };
  for (int k = 0; k < std::ssize(problem.operands); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    if (operand.per_group || !operand.is<OrdinaryOperand>() || operand.strides[axis] != operand.size ||
        !is_large(problem, operand))
      continue;
    if (anchor < 0 || rank(operand) < rank(problem.operands[anchor])) anchor = k;
  }
  return anchor;
}

/// The access pattern of an operand whose cells start wherever peeling makes the anchor's start.
AccessPattern peeled_pattern(const Problem& problem, const CellGrouping& grouping, Problem::Operand operand) {
  const Problem::Operand& anchor = problem.operands[grouping.anchor];
  const int period = grouping.peeled_bytes / anchor.size;
  const int word = std::min(chunk_bytes, period * operand.size);
  const auto agree = [&](std::int64_t own, std::int64_t other) {
    return (own / operand.size - other / anchor.size) % period == 0;
  };
  bool follows = operand.strides[grouping.ragged_axis] == operand.size &&
                 agree(operand.origin, anchor.origin) && operand.alignment >= word &&
                 anchor.alignment >= grouping.peeled_bytes;
  // Of a dynamic stride only the alignment is known, unless every launch gives both operands the same ones.
  const bool are_alike = operand.stays_dense && anchor.stays_dense && operand.order == anchor.order;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const bool is_known =
        are_alike || !(has(operand.dynamic_strides, axis) || has(anchor.dynamic_strides, axis));
    follows &= is_known ? agree(operand.strides[axis], anchor.strides[axis])
                        : agree(operand.strides[axis], 0) && agree(0, anchor.strides[axis]);
  }
  operand.alignment = std::min(operand.alignment, operand.size);
  AccessPattern pattern = choose_pattern(problem, operand, grouping.cells);
  if (!operand.is<OrdinaryOperand>() || (!follows && operand.slot != anchor.slot)) return pattern;

  Access& access = pattern.access;
  access.run = grouping.cells.cell;
  access.steps[grouping.ragged_axis] = operand.size;
  access.length = grouping.members() * operand.size;
  access.word = word;
  access.shifted = false;
  return pattern;
}

/// Sets which axes the cell does not divide, unless there are too many.
bool find_edges(const Problem& problem, CellGrouping& grouping, bool is_staged) {
  const Sizes& cell = grouping.cells.cell;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const Problem::Axis& own = problem.axes[axis];
    if (own.divisor() % cell[axis] == 0) continue;
    if (!own.is_reduced() &&
        (own.dynamic >= 0 || own.multiple < cell[axis] || is_staged || !may_overlap(problem)))
      return false;
    int& edge = own.is_reduced() ? grouping.ragged_axis : grouping.overlap_axis;
    if (edge >= 0) return false;
    edge = axis;
  }
  return true;
}

/// Adds `cell` with an operand's run made `elements` long, along its axes from the `place`-th on.
void add_runs(const Problem& problem, const Problem::Operand& operand, Sizes cell, std::size_t place,
              std::int64_t elements, std::set<Sizes>& cells) {
  if (place == operand.order.size() || elements == 1) return void(cells.insert(cell));
  const int axis = operand.order[place];
  const std::int64_t extent = problem.extents[axis];
  const std::int64_t least = cell[axis];
  if (extent > elements) {
    for (const std::int64_t count : {elements, std::gcd(elements, problem.axes[axis].divisor())}) {
      cell[axis] = std::max(least, count);
      cells.insert(cell);
    }
  }
  const bool is_known = problem.axes[axis].dynamic < 0 && !problem.axes[axis].varies();
  if (extent > elements && (extent > short_axis || !is_known || extent % elements == 0)) return;
  cell[axis] = is_known ? extent : least;
  cells.insert(cell);
  const std::size_t next = place + 1;
  if (next < operand.order.size() && std::abs(operand.strides[operand.order[next]]) <
                                         extent * std::abs(operand.strides[axis]) + sector_bytes) {
    add_runs(problem, operand, cell, next, elements / std::gcd(elements, extent), cells);
  }
}

/// More members share the work of merging a state, and more groups that of finding addresses.
void add_repeats(const Problem& problem, const Sizes& cell, std::set<Sizes>& cells) {
  for (const bool reduced : {true, false}) {
    int first = -1;
    std::int64_t count = 1;
    for (int axis = problem.rank() - 1; axis >= 0; --axis) {
      if (problem.axes[axis].is_reduced() != reduced) continue;
      count *= cell[axis];
      if (cell[axis] < problem.extents[axis]) first = axis;
    }
    if (first < 0 || count > 2) continue;
    const std::int64_t extent = problem.extents[first];
    const bool is_short = extent <= short_axis && !problem.axes[first].varies();
    for (const std::int64_t more : {std::int64_t{2}, std::int64_t{4}, is_short ? extent : 8}) {
      Sizes repeated = cell;
      repeated[first] = more;
      if (more > cell[first] && more <= extent && (reduced || more <= 4)) cells.insert(repeated);
    }
  }
}

}  // namespace

std::uint32_t readers_of(const Problem& problem, const Problem::Operand& operand) {
  std::uint32_t readers = 0;
  std::uint32_t slots = bit(operand.slot);
  if (const auto* interleaved = std::get_if<InterleavedOperand>(&operand.variety)) {
    for (const int slot : interleaved->slots) slots |= bit(slot);
  }
  for (int pass = 0; operand.reads && pass <= reducing_passes(problem); ++pass) {
    if ((problem.expression->passes[pass].operands & slots) != 0) readers |= bit(pass);
  }
  // What the text leaves as it was is stored again.
  return readers | (operand.reads && operand.writes ? 1U << reducing_passes(problem) : 0);
}

bool is_large(const Problem& problem, const Problem::Operand& operand) {
  const bool is_shared = std::ranges::any_of(problem.operands, [&](const Problem::Operand& other) {
    return other.order.size() > operand.order.size();
  });
  if (operand.is_partial_sum) return false;
  return !is_shared || operand.bytes > problem.traffic / 16;
}

std::optional<CellGrouping> CellGrouping::of(const Problem& problem, const Sizes& cell, const Axes& order,
                                             bool peels, const std::vector<std::optional<StagedRows>>& rows) {
  CellGrouping grouping;
  grouping.cells.cell = grouping.groups = cell;
  grouping.cells.lane_order = order;
  Axes member_axes;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (!problem.axes[axis].is_reduced()) continue;
    grouping.groups[axis] = 1;
    if (cell[axis] > 1) member_axes.push_back(axis);
  }
  // A cell's members must have evenly spaced positions.
  if (product_of(cell) > max_cell_elements || grouping.group_count() > max_groups ||
      (member_axes.size() > 1 && problem.expression->finds_positions) ||
      !find_edges(problem, grouping, !rows.empty())) {
    return {};
  }
  if (peels) {
    const auto members = static_cast<unsigned>(grouping.members());
    if (member_axes.size() != 1 || grouping.group_count() > 1 || !std::has_single_bit(members) ||
        !rows.empty())
      return {};
    grouping.ragged_axis = member_axes[0];
    grouping.anchor = anchor_along(problem, member_axes[0]);
    if (grouping.anchor < 0) return {};
    grouping.peeled_bytes =
        std::min(chunk_bytes, grouping.members() * problem.operands[grouping.anchor].size);
  }

  Cells first_members;
  first_members.cell = grouping.groups;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    Problem::Operand operand = problem.operands[k];
    if (grouping.overlap_axis >= 0) {
      operand.alignment = (Alignment() &= operand.strides[grouping.overlap_axis]).bytes(operand.alignment);
    }
    // An axis of extent 1 has no stride, but a store must not take that for a broadcast.
    if (const int axis = grouping.ragged_axis;
        axis >= 0 && operand.writes && !operand.per_group && operand.strides[axis] == 0)
      operand.strides[axis] = operand.size;
    const std::optional<StagedRows> own_rows = rows.empty() ? std::nullopt : rows[k];
    // Pads follow whole cells, so the rows of a tile cannot have remainders between them.
    if (own_rows && has(own_rows->across, grouping.ragged_axis)) return {};
    grouping.roles.push_back(role_of(problem, operand));
    grouping.cells.patterns.push_back(operand.per_group
                                          ? choose_pattern(problem, operand, first_members, own_rows)
                                      : peels ? peeled_pattern(problem, grouping, operand)
                                              : choose_pattern(problem, operand, grouping.cells, own_rows));
    grouping.cells.patterns.back().prefetches &= own_rows.has_value();
  }
  return grouping;
}

Axes CellGrouping::order(const Problem& problem, bool reduced) const {
  Axes axes = cells.lane_order;
  std::erase_if(axes, [&](int axis) { return problem.axes[axis].is_reduced() != reduced; });
  return axes;
}

Counts CellGrouping::count(const Problem& problem, Span<std::int64_t> extents, bool at_most) const {
  Counts counts;
  std::int64_t rows = 1;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    const std::int64_t along = cells_along(axis, extents[axis]);
    (problem.axes[axis].is_reduced() ? counts.items : counts.packs) *= along;
    if (problem.axes[axis].is_reduced() && axis != ragged_axis) rows *= along;
  }
  if (ragged_axis < 0) return counts;

  // Peeling may take so many from a row that it loses a whole cell.
  const std::int64_t size = cells.cell[ragged_axis];
  const std::int64_t most = size - 1 + (anchor < 0 ? 0 : peeled_bytes / problem.operands[anchor].size - 1);
  const std::int64_t rest = extents[ragged_axis] % size;
  const bool varies =
      at_most && (problem.axes[ragged_axis].dynamic >= 0 || problem.axes[ragged_axis].varies());
  counts.row_remainders = std::min(extents[ragged_axis], varies                ? most
                                                         : rest + size <= most ? rest + size
                                                                               : rest);
  counts.remainders = rows * counts.row_remainders;
  return counts;
}

std::vector<Lanes> CellGrouping::deal_to_warp(const Problem& problem, const Sizes& extents, int width,
                                              int size, int step) const {
  std::vector<Lanes> numbers(problem.rank(), Lanes{});
  for (int thread = 0; thread < warp_lanes; ++thread) {
    int item = thread / width % size * step;
    int pack = thread / width / size * width + thread % width;
    for (const int axis : cells.lane_order) {
      int& number = problem.axes[axis].is_reduced() ? item : pack;
      if (number == 0) continue;
      const auto along = static_cast<int>(
          std::clamp<std::int64_t>(cells_along(axis, extents[axis]), 1, std::int64_t{warp_lanes} * step));
      numbers[axis][thread] = number % along;
      number /= along;
    }
  }
  return numbers;
}

std::int64_t CellGrouping::early_bytes(const Problem& problem) const {
  std::int64_t bytes = 0;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (roles[k] == LoadTime::early) bytes += round_up(product_of(cells.cell) * problem.operands[k].size, 4);
  }
  return std::max<std::int64_t>(bytes, 4);
}

std::int64_t CellGrouping::most_unroll(const Problem& problem) const {
  const double work = std::max(1.0, problem.expression->work);
  const auto elements =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(most_code / work), 1, most_elements);
  return std::min<std::int64_t>(16, elements / product_of(cells.cell));
}

bool gains_from_peeling(const CellGrouping& plain, const CellGrouping& peeled) {
  const Access& access = plain.cells.patterns[peeled.anchor].access;
  return access.shifted || access.word < peeled.peeled_bytes;
}

Sizes invariant_cell(const Problem& problem, const Axes& order) {
  Sizes cell(problem.rank(), 1);
  int widest = 2;
  for (const Problem::Operand& operand : problem.operands)
    widest = std::max(widest, operand.reads ? operand.size : 1);
  const auto last = std::ranges::find_if(order, [&](int axis) { return problem.axes[axis].is_reduced(); });
  if (last != order.end() && problem.expression->work * 8 * 4 <= most_code)
    cell[*last] = chunk_bytes / widest;
  return cell;
}

std::set<Sizes> promising_cells(const Problem& problem) {
  const Sizes unit(problem.rank(), 1);
  std::set<Sizes> cells = {unit};
  std::vector<const Problem::Operand*> leaders;
  int widest = 1;
  for (const Problem::Operand& operand : problem.operands) {
    if (operand.order.empty() || !is_large(problem, operand)) continue;
    widest = std::max(widest, operand.size);
    const auto is_alike = [&](const auto* other) {
      return other->order == operand.order && other->size == operand.size;
    };
    if (leaders.size() < 3 && std::ranges::none_of(leaders, is_alike)) leaders.push_back(&operand);
  }
  // A cell that gives each of two operands a run transposes in registers.
  for (const Problem::Operand* operand : leaders) {
    for (const Sizes& cell : std::set<Sizes>(cells)) {
      for (const int bytes : {8, chunk_bytes}) {
        if (bytes >= operand->size) add_runs(problem, *operand, cell, 0, bytes / operand->size, cells);
      }
    }
  }
  for (const Sizes& cell : std::set<Sizes>(cells)) add_repeats(problem, cell, cells);
  std::erase_if(cells, [&](const Sizes& cell) {
    return cell != unit && product_of(cell) * widest > max_operand_bytes;
  });
  return cells;
}

std::set<Axes> promising_orders(const Problem& problem) {
  std::set<Axes> orders;
  const auto add = [&](Axes order) {
    for (int axis = 0; axis < problem.rank(); ++axis) {
      if (!has(order, axis)) order.push_back(axis);
    }
    const auto reduced = std::stable_partition(order.begin(), order.end(),
                                               [&](int axis) { return !problem.axes[axis].is_reduced(); });
    if (problem.batch_invariant || problem.scans) {
      std::ranges::sort(reduced, order.end(), std::greater(),
                        [&](int axis) { return problem.axes[axis].caller_axis; });
    }
    orders.insert(std::move(order));
  };
  add({});
  for (const Problem::Operand& operand : problem.operands) {
    if (orders.size() < 3 && is_large(problem, operand)) add(operand.order);
  }
  return orders;
}

}  // namespace scalarjit
