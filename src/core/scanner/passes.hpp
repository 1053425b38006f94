#pragma once

#include "core/expression.hpp"
#include "core/scanner/readings.hpp"

namespace scalarjit::scanner {

/// Sets what the expression says about reductions, once the effects are known. Throws if one is out of place.
void find_passes(const Readings& readings, Expression& expression);

}  // namespace scalarjit::scanner
