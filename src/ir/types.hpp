#pragma once

#include <optional>

#include "ir/program.hpp"

// The types of values, as the compiler will find them. A test has it assert each.

namespace scalarjit::ir {

/// The type of `+a`.
DType promoted(DType type);

/// The type of `a + b`.
DType common_type(DType a, DType b);

/// Unset if it has no value, or if a type that it depends on is not known yet.
std::optional<DType> type_of(const Program& program, const Instruction& instruction);

}  // namespace scalarjit::ir
