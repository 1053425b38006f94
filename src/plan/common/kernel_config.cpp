#include "plan/common/kernel_config.hpp"

#include <algorithm>
#include <embedded/templates.hpp>

#include "plan/common/varieties.hpp"

namespace scalarjit {

void KernelConfig::include(std::string_view file) {
  if (std::ranges::count(templates, file) == 0) templates.push_back(file);
}

void KernelConfig::add_type(std::string_view name, std::string_view type) {
  members += fmt::format("  using {} = {};\n", name, type);
}

void KernelConfig::add_constant(std::string_view name, bool value) {
  members += fmt::format("  static constexpr bool {} = {};\n", name, value);
}

void KernelConfig::add_constant(std::string_view name, int value) {
  members += fmt::format("  static constexpr int {} = {};\n", name, value);
}

KernelConfig config_of(const Problem& problem, const Cells& cells) {
  KernelConfig config;
  config.templates = {embedded::index, embedded::memory, embedded::access, embedded::operand};
  config.threads = cells.threads;
  config.add_type("Cell", instance("Box", cells.cell));
  config.add_type("Ragged", instance("AxisList", cells.ragged));
  config.add_type("LaneOrder", instance("AxisList", cells.lane_order));
  config.add_constant("inlined", std::min(problem.most_inlined, static_cast<int>(product_of(cells.cell))));
  config.operands.resize(problem.expression->kinds.size());
  render_tables(problem, config);
  for (std::size_t k = 0; k < problem.operands.size(); ++k) {
    std::visit([&](const auto& own) { render_operand(own, problem, k, cells, config); },
               problem.operands[k].variety);
  }
  return config;
}

bool may_bound_registers(const Problem& problem) {
  constexpr double most_bounded_work = 80;
  return problem.expression->work <= most_bounded_work &&
         problem.machine.block_shared_bytes > usual_shared_bytes;
}

void add_tiling(const Problem& problem, const Tiling& tiling, KernelConfig& config) {
  config.templates.push_back(embedded::staging);
  config.add_type("Partial", instance("AxisList", tiling.partial));
  config.add_type("BlockOrder", instance("AxisList", tiling.block_order));
  config.add_type("Patched", instance("AxisList", tiling.patch_axes()));
  config.add_constant("is_harmless", problem.is_harmless);
  config.add_constant("through_l1", tiling.through_l1);
  config.add_constant("halo_axis", tiling.halo_axis);
}

}  // namespace scalarjit
