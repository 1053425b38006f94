#include <algorithm>
#include <embedded/templates.hpp>

#include "core/dtype.hpp"
#include "plan/common/varieties.hpp"

namespace scalarjit {
namespace {

std::string access_type(const AccessPattern& pattern) {
  const Access& access = pattern.access;
  const std::string run = instance("Box", access.run) + ", " + instance("List", access.steps);
  std::string how =
      access.shifted ? fmt::format("Shifted<{}>", run) : fmt::format("Aligned<{}, {}>", access.word, run);
  if (access.crossing) how = fmt::format("Crossing<{}>", how);
  if (pattern.prefetches) how = fmt::format("Gapped<{}>", how);
  if (pattern.looks_ahead) how = fmt::format("Lookahead<{}>", how);
  return how;
}

std::string describe(const AccessPattern& pattern, int element_size) {
  const Access& access = pattern.access;
  std::string text = !pattern.rows                            ? ""
                     : pattern.rows->alignment >= chunk_bytes ? "staged, "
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
  if (pattern.prefetches) text += ", prefetched beside gaps";
  if (pattern.looks_ahead) text += ", prefetched";
  return text;
}

}  // namespace

std::string_view usage_of(const Problem::Operand& operand) {
  return !operand.writes ? "in" : operand.reads ? "inout" : "out";
}

std::string operand_type(const Problem::Operand& operand, const AccessPattern& pattern,
                         std::string_view plan) {
  const std::string arguments = fmt::format("{}, {}, {}, {}", plan, cpp_name_of(operand.dtype),
                                            usage_of(operand), access_type(pattern));
  if (!pattern.rows) return fmt::format("Tensor<{}>", arguments);
  return fmt::format("Staged<{}, Rows<{}, {}, {}, {}, {}>>", arguments,
                     instance("AxisList", pattern.rows->along), instance("AxisList", pattern.rows->across),
                     pattern.rows->alignment, pattern.rows->fetch_bytes, pattern.rows->period != 0);
}

void render_operand(const OrdinaryOperand& /*own*/, const Problem& problem, std::size_t k, const Cells& cells,
                    KernelConfig& config) {
  const Problem::Operand& operand = problem.operands[k];
  const AccessPattern& pattern = cells.patterns[k];
  config.operands[operand.slot] = OrdinaryCode{operand_type(operand, pattern)};
  config.descriptions.push_back({operand.slot, describe(pattern, operand.size)});
  config.has_barriers |= pattern.rows.has_value();
}

void render_operand(const InterleavedOperand& own, const Problem& problem, std::size_t k, const Cells& cells,
                    KernelConfig& config) {
  const Problem::Operand& operand = problem.operands[k];
  // The operands are one more axis of the run, before its others.
  AccessPattern pattern = cells.patterns[k];
  pattern.access.run.insert(pattern.access.run.begin(), std::ssize(own.slots));
  pattern.access.steps.insert(pattern.access.steps.begin(), size_of(operand.dtype));
  const std::string type = fmt::format("Interleaved<Plan, {}, {}, {}, {}>", cpp_name_of(operand.dtype),
                                       own.slots.size(), usage_of(operand), access_type(pattern));
  for (const int slot : own.slots) config.operands[slot] = InterleavedCode{type, own.slots};
  config.descriptions.push_back({operand.slot, describe(cells.patterns[k], size_of(operand.dtype))});
  config.include(embedded::interleaved);
}

}  // namespace scalarjit
