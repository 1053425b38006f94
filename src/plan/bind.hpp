#pragma once

#include "plan/numbers.hpp"

namespace scalarjit {

/// Lays out the parameter block, fills it for the largest extents, and returns the kernel's fields.
std::vector<Field> lay_out_parameters(Binding& binding, const std::vector<DType>& scalars);

}  // namespace scalarjit
