#include "plan/common/blueprint.hpp"

#include <algorithm>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/common/varieties.hpp"

namespace scalarjit {
namespace {

std::string table_type(const Problem& problem, const Problem::Table& table) {
  return fmt::format("Table<{}, {}{}, {}, {}, {}>", table.slot,
                     is_written(problem.expression->kinds[table.slot]) ? "" : "const ",
                     cpp_name_of(table.dtype), table.shape.rank(), table.is_wide ? "int64_t" : "int32_t",
                     table.merged ? table.merged->rank() : 1);
}

}  // namespace

void Blueprint::include(std::string_view file) {
  if (std::ranges::count(templates, file) == 0) templates.push_back(file);
}

void Blueprint::add_type(std::string_view name, std::string_view type) {
  members += fmt::format("  using {} = {};\n", name, type);
}

void Blueprint::add_constant(std::string_view name, bool value) {
  members += fmt::format("  static constexpr bool {} = {};\n", name, value);
}

void Blueprint::add_constant(std::string_view name, int value) {
  members += fmt::format("  static constexpr int {} = {};\n", name, value);
}

Blueprint blueprint_of(const Problem& problem, const Cells& cells) {
  Blueprint blueprint;
  blueprint.templates = {embedded::index, embedded::memory, embedded::access, embedded::operand};
  blueprint.threads = cells.threads;
  blueprint.add_type("Cell", instance("Box", cells.cell));
  blueprint.add_type("Ragged", instance("Axes", cells.ragged));
  blueprint.add_type("LaneOrder", instance("Axes", cells.lane_order));
  blueprint.add_constant("inlined", std::min(problem.most_inlined, static_cast<int>(product_of(cells.cell))));
  blueprint.operands.resize(problem.expression->kinds.size());
  for (const Problem::Table& table : problem.tables)
    blueprint.operands[table.slot] = IndexedCode{table_type(problem, table)};
  if (!problem.tables.empty() || problem.expression->uses.uses_extents) {
    blueprint.include(embedded::table);
    blueprint.include(embedded::indexed);
  }
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    std::visit([&](const auto& own) { render_operand(own, problem, k, cells, blueprint); },
               problem.operands[k].variety);
  }
  return blueprint;
}

bool may_bound_registers(const Problem& problem) {
  constexpr double most_bounded_work = 80;
  return problem.expression->work <= most_bounded_work &&
         problem.machine.block_shared_bytes > usual_shared_bytes;
}

void add_tiling(const Problem& problem, const Tiling& tiling, Blueprint& blueprint) {
  blueprint.templates.push_back(embedded::staging);
  blueprint.add_type("Partial", instance("Axes", tiling.partial));
  blueprint.add_type("BlockOrder", instance("Axes", tiling.block_order));
  blueprint.add_type("Patched", instance("Axes", tiling.patch_axes()));
  blueprint.add_constant("is_harmless", problem.is_harmless);
  blueprint.add_constant("through_l1", tiling.through_l1);
  blueprint.add_constant("halo_axis", tiling.halo_axis);
}

}  // namespace scalarjit
