#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/common/varieties.hpp"
#include "plan/lookups/rows.hpp"

namespace scalarjit {
namespace {

std::string table_type(const Problem& problem, const Problem::TableLayout& table) {
  return fmt::format("Table<{}, {}{}, {}, {}, {}>", table.slot,
                     is_written(problem.expression->kinds[table.slot]) ? "" : "const ",
                     cpp_name_of(table.dtype), table.shape.rank(), table.is_wide ? "int64_t" : "int32_t",
                     table.merged ? table.merged->rank() : 1);
}

std::string ramp_type(const TableRamp& ramp, const Access& access) {
  const std::string how =
      access.shifted ? fmt::format("{}<Box<{}>, List<{}>>", access.word == 8 ? "ShiftedPairs" : "Shifted",
                                   span_of(ramp, access.run[0]), ramp.pitch)
                     : fmt::format("Aligned<{}, Box<1>, List<0>>", access.word);
  return fmt::format("RampKind<{}, {}, {}, {}>", ramp.coordinate, pace_type(ramp), ramp.pitch, how);
}

std::string row_type(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                     const AccessPattern& pattern) {
  const Access& access = pattern.access;
  if (is_ramp(operand, pattern)) return ramp_type(*operand.lookup()->ramp, access);
  const std::string_view sink = lookup_of(problem, operand).adds ? "Adding" : "Storing";
  const std::string_view use = usage_of(operand);
  if (is_peeled(operand, cells)) {
    return fmt::format("PeeledKind<{}, {}, {}, {}, {}, {}>", operand.lookup()->moving,
                       operand.lookup()->stays_inside, use, access.word, sink, cells.peel);
  }
  const std::string writer =
      !operand.writes ? ""
      : is_realigned(operand, access)
          ? fmt::format(", ShiftingWriter<{}>", sink)
          : fmt::format(", AlignedWriter<{}, {}>", sink, access.shifted ? operand.size : access.word);
  return fmt::format(
      "RowKind<{}, {}, {}, {}{}>", operand.lookup()->moving, operand.lookup()->stays_inside, use,
      access.shifted ? "Shifted<void, void>" : fmt::format("Aligned<{}, void, void>", access.word), writer);
}

std::string describe_lookup(const Problem& problem, const Problem::Operand& operand, const Cells& cells,
                            const AccessPattern& pattern) {
  const Access& access = pattern.access;
  if (!is_held(pattern)) return "element by element";
  const std::string_view verb = lookup_of(problem, operand).adds ? "added " : "";
  if (is_ramp(operand, pattern))
    return access.shifted ? "ramps as shifted words" : "ramps, checked once a cell";
  if (is_peeled(operand, cells))
    return fmt::format("rows {}as {}-byte words, peeled to align them", verb, access.word);
  if (is_realigned(operand, access)) return fmt::format("rows {}as vectors, shifted into place", verb);
  if (access.shifted)
    return operand.writes ? fmt::format("rows {}element by element", verb) : "rows as shifted words";
  return fmt::format("rows {}as aligned {}-byte words", verb, access.word);
}

}  // namespace

std::string pace_type(const TableRamp& ramp) {
  return fmt::format("Pace<{}, {}, {}, {}, {}>", ramp.coordinate, instance("List", ramp.steps),
                     instance("AxisList", ramp.bending), ramp.quotients, ramp.divisor);
}

void render_tables(const Problem& problem, KernelConfig& config) {
  for (const Problem::TableLayout& table : problem.tables)
    config.operands[table.slot] = IndexedCode{table_type(problem, table)};
  if (!problem.tables.empty() || problem.expression->uses.uses_extents) {
    config.include(embedded::table);
    config.include(embedded::indexed);
  }
}

void render_operand(const IndexedOperand& own, const Problem& problem, std::size_t k, const Cells& cells,
                    KernelConfig& config) {
  const Problem::Operand& operand = problem.operands[k];
  const AccessPattern& pattern = cells.patterns[k];
  config.descriptions.push_back({operand.slot, describe_lookup(problem, operand, cells, pattern)});
  if (!is_held(pattern)) return;
  config.held_rows.push_back({static_cast<std::size_t>(own.number),
                              row_type(problem, operand, cells, pattern),
                              own.ramp ? own.ramp->stages : std::vector<ir::Id>()});
  config.include(embedded::rows);
  if (operand.writes) config.include(embedded::row_writers);
  if (own.ramp) {
    config.include(embedded::sharing);
    config.include(embedded::pace);
    config.include(embedded::ramps);
  }
  if (is_peeled(operand, cells)) {
    config.include(embedded::sharing);
    config.include(embedded::peeled);
  }
  if (lookup_of(problem, operand).adds) config.include(embedded::row_sums);
}

}  // namespace scalarjit
