#include "plan/lookups/sharing.hpp"

#include <algorithm>

namespace scalarjit {

const Problem::Operand* scatter_to_peel(const Problem& problem) {
  if (std::ranges::count_if(problem.operands, &Problem::Operand::writes) != 1) return nullptr;
  const Problem::Operand& written = *std::ranges::find_if(problem.operands, &Problem::Operand::writes);
  if (!written.is<IndexedOperand>() || written.lookup()->moving < 0 ||
      problem.extents[0] * written.size < 2 * sector_bytes)
    return nullptr;
  const bool adds = problem.expression->lookups.all[written.lookup()->number].adds;
  return adds || written.lookup()->row_alignment < chunk_bytes ? &written : nullptr;
}

bool may_share(const Problem& problem, const Sizes& cell) {
  if (problem.expression->lookups.all.empty() || product_of(cell) != cell[0] ||
      (cell[0] != 4 && cell[0] != 8 && cell[0] != 16)) {
    return false;
  }
  const auto has_ramp = [](const Problem::Operand& operand) {
    return operand.is<IndexedOperand>() && operand.lookup()->ramp;
  };
  return problem.axes[0].divisor() % cell[0] != 0 || std::ranges::any_of(problem.operands, has_ramp) ||
         scatter_to_peel(problem) != nullptr;
}

bool feeds_a_lookup(const Problem& problem, const Problem::Operand& input) {
  constexpr double cached_bytes = 4096;
  if (!input.is<OrdinaryOperand>() || input.writes || input.strides[0] != 0 ||
      has(input.dynamic_strides, 0) || input.bytes <= cached_bytes) {
    return false;
  }
  return std::ranges::any_of(problem.expression->lookups.all, [&](const Lookup& lookup) {
    return (lookup.inputs.operands >> input.slot & 1U) != 0;
  });
}

}  // namespace scalarjit
