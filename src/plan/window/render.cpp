#include <algorithm>
#include <embedded/templates.hpp>

#include "plan/common/varieties.hpp"
#include "plan/window/cell_code.hpp"
#include "plan/window/plan.hpp"

namespace scalarjit {
namespace {

bool has_call(const ir::Program& program, std::string_view name) {
  return std::ranges::any_of(program.code,
                             [&](const ir::Instruction& own) { return own.is(ir::Op::call, name); });
}

std::string describe_taps(const CellCode& code, int slot) {
  const TableLoads loads = loads_from(code, slot);
  return fmt::format("{} load(s) of up to {} bytes for a cell, {} of them sure to be in range", loads.count,
                     loads.widest, loads.sure);
}

}  // namespace

Grid WindowPlan::list_numbers(NumberLister& lister) const {
  const std::int64_t items = lister.put_items(
      cells, [&](int axis, std::int64_t extent) { return divide_up(extent, cells.cell[axis]); });
  lister.put_extents(cells.ragged);
  lister.put_operands(cells);
  return {divide_up(items, cells.threads)};
}

KernelConfig WindowPlan::render(const Problem& problem) const {
  KernelConfig config = config_of(problem, cells);
  config.runner = "Windows";
  config.include(embedded::window);
  config.cell_program = {code, &code->program};
  config.add_constant("wraps", false);
  config.add_constant("may_decline",
                      has_call(code->program, "sj_expect") || has_call(code->program, "sj_require"));
  for (KernelConfig::Description& each : config.descriptions) {
    if (is_indexed(problem.expression->kinds[each.slot])) each.words = describe_taps(*code, each.slot);
  }
  config.summary =
      fmt::format("The text is written out for a cell of {} element(s), which share their loads and checks.",
                  product_of(cells.cell));
  return config;
}

std::string WindowPlan::reason(const Problem& /*problem*/) const {
  return "the text reads many elements of a table, which a cell's elements share";
}

}  // namespace scalarjit
