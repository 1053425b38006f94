#pragma once

#include "plan/common/demand.hpp"

namespace scalarjit {

/// The estimated time, where memcpy is 1.
double cost_of(const Demand& demand, const Machine& machine);

/// What the problem would cost if every operand were dense and aligned.
double streaming_cost(const Problem& problem);

}  // namespace scalarjit
