#include "plan/cpu/rules.hpp"

#include <algorithm>
#include <bit>

namespace scalarjit::cpu {

std::vector<const Problem::Operand*> streamed_operands(const Problem& problem) {
  constexpr double least_share = 1.0 / 16;
  std::vector<const Problem::Operand*> streamed;
  for (const Problem::Operand& operand : problem.operands) {
    if (!operand.is<IndexedOperand>() &&
        operand.bytes >= least_share * static_cast<double>(problem.count() * operand.size))
      streamed.push_back(&operand);
  }
  return streamed;
}

bool gives_coordinates(const Problem& problem, const Problem::Operand& operand) {
  return std::ranges::any_of(problem.expression->lookups.all, [&](const Lookup& lookup) {
    return has_bit(lookup.inputs.operands, operand.slot);
  });
}

bool may_stage(const Problem& problem, const Problem::Operand& operand) {
  return operand.size <= 8 && !operand.per_group && !gives_coordinates(problem, operand);
}

bool fits_buffer(const Problem::Operand& operand, std::int64_t width, std::int64_t strips) {
  const std::int64_t row = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(width)) * operand.size;
  return (row < 4 * line_bytes ? row : row + line_bytes) * strips <= LoopPlan::staged_bytes;
}

void stage(LoopPlan& plan, const Problem::Operand& operand, const Axes& spanned) {
  constexpr std::size_t most_buffers = 4;
  const auto nearest = std::ranges::find_first_of(operand.order, spanned);
  if (nearest != operand.order.end() && plan.staged.size() < most_buffers)
    plan.staged[operand.slot] = *nearest;
}

}  // namespace scalarjit::cpu
