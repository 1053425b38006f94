#pragma once

#include "plan/common/problem.hpp"

namespace scalarjit {

/// The operand whose order the axes take: the widest output of the full shape, or else the least broadcast
/// input. Null if none is ordinary.
const Call::Operand* leading_operand(const Call& call);

Problem normalize(const Call& call, const Machine& machine = {});

}  // namespace scalarjit
