#pragma once

#include <optional>

#include "cases/case.hpp"

namespace scalarjit {

/// The call that gives an input random ones of the values that the case states for it. Without any, an
/// integer input that coordinates are made of gets some that are likely to be in range, and distinct ones if
/// it leads a scatter. Other operands need no such call.
std::optional<Case> values_case(const Case& item, const Call& call, std::size_t operand);

}  // namespace scalarjit
