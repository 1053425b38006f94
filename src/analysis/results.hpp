#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace scalarjit::analysis {

/// For each operand whose type is not known, the type of what the text assigns to it, before that is
/// converted. It is unset where that depends on an unknown type, or only opaque text assigns it.
std::vector<std::optional<DType>> assigned_types(const ir::Program& program);

}  // namespace scalarjit::analysis
