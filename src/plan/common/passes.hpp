#pragma once

#include <algorithm>

#include "plan/common/problem.hpp"

namespace scalarjit {

/// The passes that reduce. The one after them finishes the text.
inline int reducing_passes(const Problem& problem) {
  return static_cast<int>(problem.expression->passes.size()) - 1;
}

/// Whether the last pass runs for every element, and not only for each group's first.
inline bool finishes_all(const Problem& problem) {
  return problem.expression->effects.needs_every_element ||
         std::ranges::any_of(problem.operands, [](const Problem::Operand& operand) {
           return operand.writes && !operand.per_group;
         });
}

}  // namespace scalarjit
