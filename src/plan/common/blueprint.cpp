#include "plan/common/blueprint.hpp"

#include <algorithm>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/common/lookups.hpp"

namespace scalarjit {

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
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    if (problem.operands[k].lookup) continue;
    blueprint.operand_types.push_back(operand_type(problem.operands[k], cells.routes[k]));
    blueprint.routes.push_back(describe(cells.routes[k], size_of(problem.operands[k].dtype)));
    if (!problem.operands[k].strands.empty()) blueprint.weaves.push_back(problem.operands[k].strands);
    blueprint.has_barriers |= cells.routes[k].rows.has_value();
  }
  if (!blueprint.weaves.empty()) blueprint.templates.push_back(embedded::woven);
  add_lookups(problem, cells, blueprint);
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

std::string operand_type(const Problem::Operand& operand, const Route& route, std::string_view plan) {
  Access access = route.access;
  if (!operand.strands.empty()) {
    access.run.insert(access.run.begin(), std::ssize(operand.strands));
    access.steps.insert(access.steps.begin(), size_of(operand.dtype));
  }
  const std::string run = instance("Box", access.run) + ", " + instance("List", access.steps);
  std::string how =
      access.shifted ? fmt::format("Shifted<{}>", run) : fmt::format("Aligned<{}, {}>", access.word, run);
  if (access.crossing) how = fmt::format("Crossing<{}>", how);
  if (route.prefetches) how = fmt::format("Gapped<{}>", how);
  if (route.leads) how = fmt::format("Leading<{}>", how);
  if (route.rows) {
    how += fmt::format(", Rows<{}, {}, {}, {}>", instance("Axes", route.rows->along),
                       instance("Axes", route.rows->across), route.rows->alignment, route.rows->fetch_bytes);
  }
  const std::string_view use = !operand.writes ? "in" : operand.reads ? "inout" : "out";
  if (!operand.strands.empty()) {
    return fmt::format("Woven<{}, {}, {}, {}, {}>", plan, cpp_name_of(operand.dtype), operand.strands.size(),
                       use, how);
  }
  return fmt::format("{}<{}, {}, {}, {}>", route.rows ? "Staged" : "Tensor", plan, cpp_name_of(operand.dtype),
                     use, how);
}

std::string describe(const Route& route, int element_size) {
  const Access& access = route.access;
  std::string text = !route.rows                            ? ""
                     : route.rows->alignment >= chunk_bytes ? "staged, "
                                                            : "staged with skew, ";
  if (access.shifted) {
    text += fmt::format("{} words, shifted into place", access.words());
  } else if (access.word > element_size) {
    text += fmt::format("aligned {}-byte vectors", access.word);
  } else {
    text += "element by element";
  }
  bool is_broadcast = false;
  for (std::size_t axis = 0; axis < access.run.size(); ++axis)
    is_broadcast |= access.run[axis] > 1 && access.steps[axis] == 0;
  if (is_broadcast) text += ", broadcast";
  if (std::ranges::min(access.steps) < 0) text += ", reversed";
  if (access.crossing) text += ", gathered across row ends";
  if (route.prefetches) text += ", prefetched beside gaps";
  if (route.leads) text += ", prefetched";
  return text;
}

}  // namespace scalarjit
