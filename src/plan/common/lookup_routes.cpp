#include <algorithm>
#include <bit>
#include <cstdlib>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/common/access.hpp"
#include "plan/common/lookups.hpp"
#include "plan/common/traffic.hpp"
#include "plan/common/warp.hpp"

namespace scalarjit {
namespace {

/// A row's masks have a bit for each element.
constexpr std::int64_t longest_row = 16;

const Lookup& lookup_of(const Problem& problem, const Problem::Operand& operand) {
  return problem.expression->lookups.all[operand.lookup->number];
}

bool is_held(const Route& route) { return route.access.run[0] > 1; }

bool is_peeled(const Problem::Operand& operand, const Cells& cells) {
  return cells.peels() && operand.writes;
}

bool is_ramp(const Problem::Operand& operand, const Route& route) {
  return is_held(route) && operand.lookup->slope;
}

/// The most elements of the table that a cell of this length takes from a ramp.
std::int64_t span_of(const Problem::Slope& slope, std::int64_t length) {
  return (length + slope.ramp.divisor - 2) / slope.ramp.divisor + 1;
}

/// Nothing is known of a ramp's alignment. Narrow elements come as shifted words if that takes fewer loads.
Access ramp_access(const Problem::Operand& operand, Access access, std::int64_t length) {
  const Problem::Slope& slope = *operand.lookup->slope;
  const std::int64_t span = span_of(slope, length);
  const std::int64_t bytes = (span - 1) * std::abs(slope.pitch) + operand.size;
  access.run[0] = length;
  access.steps[0] = slope.pitch;
  const int word = bytes > chunk_bytes + 4 ? 8 : 4;
  access.shifted = operand.size < 4 && divide_up(bytes, word) + 1 < span;
  access.word = access.shifted ? word : operand.size;
  access.length = static_cast<int>(access.shifted ? bytes : span * operand.size);
  return access;
}

/// Whether a row that is written, and may start anywhere, is shifted into place with the help of other lanes.
bool is_realigned(const Problem::Operand& operand, const Access& access) {
  return operand.writes && access.length == chunk_bytes && (access.shifted || access.word < chunk_bytes);
}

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
  for (std::size_t own = 0; own < operand.lookup->axes.size(); ++own) {
    const Axes& axes = operand.lookup->axes[own];
    // Among a cell's indices the compiler loses track of ranges, and works in 64 bits.
    const double wide = cells.shares && holds_rows ? 0 : lookup_of(problem, operand).coordinates[own].work;
    const double each = work_of(problem, operand, own) + wide + (cells.breaks() ? 2 : 0);
    const double count = evaluations(cells, axes);
    const bool is_traced = operand.lookup->slope && has(axes, 0);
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
  for (std::size_t k = 0; k < problem.operands.size() && !problem.operands[k].lookup; ++k) {
    if ((inputs.operands >> problem.operands[k].slot & 1U) != 0)
      wait = std::max(wait, cells.routes[k].leads ? prefetched_wait : cached_wait);
  }
  return wait;
}

std::string ramp_type(const Problem::Slope& slope, const Access& access) {
  const std::string how =
      access.shifted ? fmt::format("{}<Box<{}>, List<{}>>", access.word == 8 ? "ShiftedPairs" : "Shifted",
                                   span_of(slope, access.run[0]), slope.pitch)
                     : fmt::format("Aligned<{}, Box<1>, List<0>>", access.word);
  return fmt::format("RampKind<{}, {}, {}, {}, {}, {}, {}>", slope.coordinate,
                     instance("List", slope.ramp.steps), instance("Axes", slope.ramp.bending),
                     slope.ramp.quotients, slope.ramp.divisor, slope.pitch, how);
}

std::string row_type(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                     const Route& route) {
  const Access& access = route.access;
  if (is_ramp(operand, route)) return ramp_type(*operand.lookup->slope, access);
  const std::string_view sink = lookup_of(problem, operand).adds ? "Adding" : "Storing";
  const std::string_view use = !operand.writes ? "in" : operand.reads ? "inout" : "out";
  if (is_peeled(operand, cells)) {
    return fmt::format("PeeledKind<{}, {}, {}, {}, {}, {}>", operand.lookup->moving,
                       operand.lookup->stays_inside, use, access.word, sink, cells.peel);
  }
  const std::string writer =
      !operand.writes ? ""
      : is_realigned(operand, access)
          ? fmt::format(", ShiftingWriter<{}>", sink)
          : fmt::format(", AlignedWriter<{}, {}>", sink, access.shifted ? operand.size : access.word);
  return fmt::format(
      "RowKind<{}, {}, {}, {}{}>", operand.lookup->moving, operand.lookup->stays_inside, use,
      access.shifted ? "Shifted<void, void>" : fmt::format("Aligned<{}, void, void>", access.word), writer);
}

std::string describe_lookup(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                            const Route& route) {
  const Access& access = route.access;
  if (!is_held(route)) return "element by element";
  const std::string_view verb = lookup_of(problem, operand).adds ? "added " : "";
  if (is_ramp(operand, route))
    return access.shifted ? "ramps as shifted words" : "ramps, checked once a cell";
  if (is_peeled(operand, cells))
    return fmt::format("rows {}as {}-byte words, peeled to align them", verb, access.word);
  if (is_realigned(operand, access)) return fmt::format("rows {}as vectors, shifted into place", verb);
  if (access.shifted)
    return operand.writes ? fmt::format("rows {}element by element", verb) : "rows as shifted words";
  return fmt::format("rows {}as aligned {}-byte words", verb, access.word);
}

}  // namespace

Route lookup_route(const Problem& problem, const Problem::Operand& operand, const Cells& cells) {
  const std::int64_t length = cells.cell[0];
  const std::int64_t bytes = length * operand.size;
  Access access{
      Sizes(cells.cell.size(), 1), Sizes(cells.cell.size(), 0), operand.size, false, false, operand.size};
  const bool may_hold =
      length > 1 && length <= longest_row && bytes >= 4 && std::has_single_bit(std::uint64_t(length));
  if (may_hold && cells.shares && operand.lookup->slope)
    return {ramp_access(operand, access, length), false, {}};
  if (!may_hold || operand.lookup->moving < 0) return {access, false, {}};
  const bool peels = is_peeled(operand, cells);
  Alignment alignment;
  alignment &= bytes;
  if (!peels) {
    alignment &= operand.lookup->row_alignment;
    alignment &= cells.peel * operand.size;
    alignment &= operand.alignment;
  }
  if (cells.wraps()) alignment &= problem.axes[0].multiple * operand.size;
  access.run[0] = length;
  access.steps[0] = operand.size;
  access.length = static_cast<int>(bytes);
  access.shifted = alignment.bytes() < 4;
  access.word = std::max(4, alignment.bytes());
  return {access, peels && operand.lookup->stays_inside, {}, peels && cells.peel == 1};
}

void add_lookup_demand(const Workload& workload, std::size_t k, Demand& demand, CellNeeds& needs) {
  const Problem& problem = workload.problem;
  const Cells& cells = workload.cells;
  const Problem::Operand& operand = problem.operands[k];
  const Problem::Reach& reach = *operand.lookup;
  const Access& access = cells.routes[k].access;
  const bool holds_rows = is_held(cells.routes[k]);
  const double elements = real(product_of(cells.cell));
  Axes varying;
  for (int axis = 0; axis < problem.rank(); ++axis) {
    if (std::ranges::any_of(reach.axes, [&](const Axes& axes) { return has(axes, axis); }))
      varying.push_back(axis);
  }
  const double runs = holds_rows ? elements / real(access.run[0]) : evaluations(cells, varying);
  const double pieces = holds_rows && cells.breaks() ? 2 : 1;
  const double warps = workload.cell_count / warp_lanes;
  const Lanes addresses = cell_addresses(workload.lane_box, cells, operand.strides);
  const double scattered = std::min<double>(warp_lanes, reach.scatter_bytes / 128) / 2;
  const double lines = scattered > 0 ? std::max(1.0, scattered)
                                     : std::max<double>(distinct_blocks(addresses, 128), access.word / 4.0);
  const double misaligned = holds_rows && access.word == chunk_bytes ? 1 : 1.25;

  const bool is_masked = holds_rows && !reach.stays_inside && !reach.slope;
  double instructions = finding(problem, operand, cells, holds_rows) + runs * pieces *
                                                                           (is_masked                   ? 16
                                                                            : holds_rows && reach.slope ? 32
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
  if (operand.writes) {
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
    if (lookup_of(problem, operand).adds && (!cells.routes[k].prefetches || access.length > chunk_bytes))
      demand.gaps += operand.bytes / problem.traffic / sector_bytes / 20;
    // The cell that holds a row's end writes the next row's start in small parts, and its warp waits.
    if (holds_rows && cells.breaks())
      instructions += std::min(1.0, warp_lanes * elements / real(problem.extents[0])) * 8 * elements;
    // Where a row is misaligned, each of a warp's stores ends inside a sector, which L2 must merge with
    // another's.
    if (!is_shifting && !cells.peels() && reach.moving >= 0 && reach.row_alignment < chunk_bytes)
      demand.split_by_blocks += warps * runs / 2;
    if (has_gaps(problem, operand) ||
        (holds_rows && access.word < chunk_bytes && access.length >= chunk_bytes)) {
      (cells.routes[k].prefetches ? demand.prefetched_gaps : demand.gaps) +=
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
    for (std::size_t own = 0; operand.lookup && own < operand.lookup->axes.size(); ++own)
      instructions += work_of(problem, operand, own);
  }
  return instructions;
}

double bent_cells(const Problem& problem, const Cells& cells) {
  const double row = real(problem.extents[0]);
  double count = 0;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (!problem.operands[k].lookup || !is_ramp(problem.operands[k], cells.routes[k])) continue;
    const Problem::Slope& slope = *problem.operands[k].lookup->slope;
    // Whatever does not start over stands still, runs backwards or is out of range, once the table ends.
    count = std::max(count, slope.ramp.repeats ? row / std::max(slope.stretch, 1.0)
                                               : std::max(row - slope.stretch, 0.0) / real(cells.cell[0]));
  }
  return count;
}

void add_lookups(const Problem& problem, const Cells& cells, Blueprint& blueprint) {
  for (const Problem::Table& table : problem.tables) {
    blueprint.table_types.push_back(fmt::format(
        "Table<{}, {}{}, {}, {}, {}>", table.slot,
        is_written(problem.expression->kinds[table.slot]) ? "" : "const ", cpp_name_of(table.dtype),
        table.shape.rank(), table.is_wide ? "int64_t" : "int32_t", table.merged ? table.merged->rank() : 1));
  }
  bool has_rows = false;
  bool has_ramps = false;
  bool writes_rows = false;
  bool adds_rows = false;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    if (!operand.lookup) continue;
    const Route& route = cells.routes[k];
    blueprint.operand_types.push_back(is_held(route) ? row_type(problem, operand, cells, route) : "");
    blueprint.ramps.push_back(is_ramp(operand, route) ? operand.lookup->slope->ramp.stages
                                                      : std::vector<ir::Id>());
    has_ramps |= is_ramp(operand, route);
    blueprint.routes.push_back(describe_lookup(problem, operand, cells, route));
    has_rows |= is_held(route);
    writes_rows |= is_held(route) && operand.writes;
    adds_rows |= is_held(route) && lookup_of(problem, operand).adds;
  }
  const Expression& expression = *problem.expression;
  if (!problem.tables.empty() || expression.uses.uses_extents) {
    blueprint.templates.insert(blueprint.templates.end(), {embedded::table, embedded::indexed});
  }
  if (has_rows) blueprint.templates.push_back(embedded::rows);
  if (writes_rows) blueprint.templates.push_back(embedded::row_writers);
  if (cells.shares) blueprint.templates.push_back(embedded::sharing);
  if (has_ramps) blueprint.templates.push_back(embedded::ramps);
  if (cells.peels()) blueprint.templates.push_back(embedded::peeled);
  if (adds_rows) blueprint.templates.push_back(embedded::row_sums);
}

}  // namespace scalarjit
