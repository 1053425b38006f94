#include <algorithm>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/common/varieties.hpp"

namespace scalarjit {
namespace {

std::string access_type(const Route& route) {
  const Access& access = route.access;
  const std::string run = instance("Box", access.run) + ", " + instance("List", access.steps);
  std::string how =
      access.shifted ? fmt::format("Shifted<{}>", run) : fmt::format("Aligned<{}, {}>", access.word, run);
  if (access.crossing) how = fmt::format("Crossing<{}>", how);
  if (route.prefetches) how = fmt::format("Gapped<{}>", how);
  if (route.leads) how = fmt::format("Leading<{}>", how);
  return how;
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

}  // namespace

std::string_view usage_of(const Problem::Operand& operand) {
  return !operand.writes ? "in" : operand.reads ? "inout" : "out";
}

std::string operand_type(const Problem::Operand& operand, const Route& route, std::string_view plan) {
  const std::string arguments =
      fmt::format("{}, {}, {}, {}", plan, cpp_name_of(operand.dtype), usage_of(operand), access_type(route));
  if (!route.rows) return fmt::format("Tensor<{}>", arguments);
  return fmt::format("Staged<{}, Rows<{}, {}, {}, {}>>", arguments, instance("Axes", route.rows->along),
                     instance("Axes", route.rows->across), route.rows->alignment, route.rows->fetch_bytes);
}

void render_operand(const OrdinaryOperand& /*own*/, const Problem& problem, std::size_t k, const Cells& cells,
                    Blueprint& blueprint) {
  const Problem::Operand& operand = problem.operands[k];
  const Route& route = cells.routes[k];
  blueprint.operands[operand.slot] = OrdinaryCode{operand_type(operand, route)};
  blueprint.descriptions.push_back({operand.slot, describe(route, operand.size)});
  blueprint.has_barriers |= route.rows.has_value();
}

void render_operand(const InterleavedOperand& own, const Problem& problem, std::size_t k, const Cells& cells,
                    Blueprint& blueprint) {
  const Problem::Operand& operand = problem.operands[k];
  // The operands are one more axis of the run, before its others.
  Route route = cells.routes[k];
  route.access.run.insert(route.access.run.begin(), std::ssize(own.slots));
  route.access.steps.insert(route.access.steps.begin(), size_of(operand.dtype));
  const std::string type = fmt::format("Woven<Plan, {}, {}, {}, {}>", cpp_name_of(operand.dtype),
                                       own.slots.size(), usage_of(operand), access_type(route));
  for (const int slot : own.slots) blueprint.operands[slot] = InterleavedCode{type, own.slots};
  blueprint.descriptions.push_back({operand.slot, describe(cells.routes[k], size_of(operand.dtype))});
  blueprint.include(embedded::woven);
}

}  // namespace scalarjit
