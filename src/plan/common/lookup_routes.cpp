#include <algorithm>
#include <bit>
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
  return problem.expression->lookups[operand.lookup->number];
}

bool is_held(const Route& route) { return route.access.run[0] > 1; }

/// Whether a row that is written, and may start anywhere, is shifted into place with the help of other lanes.
bool is_realigned(const Problem::Operand& operand, const Access& access) {
  return operand.writes && access.length == chunk_bytes && (access.shifted || access.word < chunk_bytes);
}

/// How often a cell works out something that changes along these axes.
double evaluations(const Cells& cells, const Axes& axes) {
  if (cells.wraps()) return axes.empty() ? 1 : real(cells.cell[0]);
  double count = 1;
  for (const int axis : axes) count *= real(cells.cell[axis]);
  return count;
}

/// The instructions that find and check a cell's elements. Indices have 64 bits, so an operation on them
/// counts twice.
double finding(const Problem& problem, const Problem::Operand& operand, const Cells& cells, bool holds_rows) {
  const bool is_checked = is_indexed(problem.expression->kinds[operand.slot]);
  double instructions = 0;
  for (std::size_t own = 0; own < operand.lookup->axes.size(); ++own) {
    const Axes& axes = operand.lookup->axes[own];
    const double each = 2 * lookup_of(problem, operand).coordinates[own].work + (is_checked ? 3 : 1) +
                        (cells.wraps() ? 2 : 0);
    const double count = evaluations(cells, axes);
    instructions += each * (!holds_rows     ? count
                            : cells.wraps() ? 2
                            : has(axes, 0)  ? count / real(cells.cell[0])
                                            : count);
  }
  return instructions;
}

std::string row_type(const Problem& problem, const Problem::Operand& operand, const Access& access) {
  const std::string_view sink = lookup_of(problem, operand).adds ? "Adding" : "Storing";
  const std::string writer =
      !operand.writes ? ""
      : is_realigned(operand, access)
          ? fmt::format(", ShiftingWriter<{}>", sink)
          : fmt::format(", AlignedWriter<{}, {}>", sink, access.shifted ? operand.size : access.word);
  return fmt::format(
      "RowKind<{}, {}, {}, {}{}>", operand.lookup->moving, operand.lookup->stays_inside,
      !operand.writes ? "in"
      : operand.reads ? "inout"
                      : "out",
      access.shifted ? "Shifted<void, void>" : fmt::format("Aligned<{}, void, void>", access.word), writer);
}

std::string describe_lookup(const Problem& problem, const Problem::Operand& operand, const Route& route) {
  const Access& access = route.access;
  if (!is_held(route)) return "element by element";
  const std::string_view verb = lookup_of(problem, operand).adds ? "added " : "";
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
  if (operand.lookup->moving < 0 || length == 1 || length > longest_row || bytes < 4 ||
      !std::has_single_bit(std::uint64_t(length))) {
    return {access, false, {}};
  }
  Alignment alignment;
  alignment &= operand.lookup->row_alignment;
  alignment &= operand.alignment;
  alignment &= bytes;
  if (cells.wraps()) alignment &= problem.axes[0].multiple * operand.size;
  access.run[0] = length;
  access.steps[0] = operand.size;
  access.length = static_cast<int>(bytes);
  access.shifted = alignment.bytes() < 4;
  access.word = std::max(4, alignment.bytes());
  return {access, false, {}};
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
  const double pieces = holds_rows && cells.wraps() ? 2 : 1;
  const double warps = workload.cell_count / warp_lanes;
  const Lanes addresses = cell_addresses(workload.lane_box, cells, operand.strides);
  const double scattered = std::min<double>(warp_lanes, reach.scatter_bytes / 128) / 2;
  const double lines = scattered > 0 ? std::max(1.0, scattered)
                                     : std::max<double>(distinct_blocks(addresses, 128), access.word / 4.0);
  const double misaligned = holds_rows && access.word == chunk_bytes ? 1 : 1.25;

  double instructions = finding(problem, operand, cells, holds_rows) + runs * pieces *
                                                                           (!holds_rows          ? 6
                                                                            : reach.stays_inside ? 6
                                                                                                 : 16);
  // Each element keeps its address and its coordinates until the cell is done.
  if (!holds_rows) needs.registers += 2 * runs;
  if (operand.reads) {
    instructions += runs * pieces * access.words() * (access.shifted ? 2 : 1) +
                    (holds_rows && !reach.stays_inside ? elements * operand.size : 0);
    demand.global_wavefronts += warps * runs * access.words() * lines * misaligned;
    demand.sectors += operand.bytes / problem.traffic /
                      std::min<double>(sector_bytes, real(stretch_bytes(operand, problem.extents)));
    demand.unstaged_reads += operand.bytes / problem.traffic;
    needs.registers += runs * pieces * access.words() * std::max(1, access.word / 4);
    // Coordinates that come from memory must arrive first, though mostly from a cache.
    needs.load_wait = std::max(needs.load_wait, lookup_of(problem, operand).inputs.operands != 0 ? 1.7 : 1);
  }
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
    // Where a row is misaligned, each of a warp's stores ends inside a sector, which L2 must merge with
    // another's.
    if (!is_shifting && reach.moving >= 0 && reach.row_alignment < chunk_bytes)
      demand.split_by_blocks += warps * runs / 2;
    if (has_gaps(problem, operand) ||
        (holds_rows && access.word < chunk_bytes && access.length >= chunk_bytes)) {
      demand.gaps += real(problem.count() * operand.size) / problem.traffic * operand.share /
                     real(solid_bytes(operand, problem.extents));
    }
  }
  demand.index_instructions += workload.cell_count * instructions;
  if (operand.size < 4 && holds_rows) demand.data_instructions += workload.cell_count * elements;
}

void add_lookups(const Problem& problem, const Cells& cells, Blueprint& blueprint) {
  for (const Problem::Table& table : problem.tables) {
    blueprint.table_types.push_back(fmt::format(
        "Table<{}, {}{}, {}, {}, {}>", table.slot,
        is_written(problem.expression->kinds[table.slot]) ? "" : "const ", cpp_name_of(table.dtype),
        table.shape.rank(), table.is_wide ? "int64_t" : "int32_t", table.merged ? table.merged->rank() : 1));
  }
  bool has_rows = false;
  bool writes_rows = false;
  bool adds_rows = false;
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    const Problem::Operand& operand = problem.operands[k];
    if (!operand.lookup) continue;
    const Route& route = cells.routes[k];
    blueprint.operand_types.push_back(is_held(route) ? row_type(problem, operand, route.access) : "");
    blueprint.routes.push_back(describe_lookup(problem, operand, route));
    has_rows |= is_held(route);
    writes_rows |= is_held(route) && operand.writes;
    adds_rows |= is_held(route) && lookup_of(problem, operand).adds;
  }
  const Expression& expression = *problem.expression;
  if (!problem.tables.empty() || expression.uses_extents || !expression.marks.empty()) {
    blueprint.templates.insert(blueprint.templates.end(), {embedded::table, embedded::indexed});
  }
  if (has_rows) blueprint.templates.push_back(embedded::rows);
  if (writes_rows) blueprint.templates.push_back(embedded::row_writers);
  if (adds_rows) blueprint.templates.push_back(embedded::row_sums);
}

}  // namespace scalarjit
