#pragma once

#include <string>
#include <vector>

#include "runtime/arguments.hpp"
#include "scalarjit/tensor_view.hpp"

// Staging can cost far more than the call itself, so it is never silent.

namespace scalarjit {

/// For an inspection: what is copied for the overlap that a prepared op declares.
void note_declared_staging(const Call& call, Span<Overlap> declared, std::vector<std::string>& notes);

/// The same for a direct call's raw inputs, whose copies do not shrink with the call.
void note_raw_staging(const Call& call, std::vector<std::string>& notes);

/// Warns once for each text and operand.
void warn_of_staging(const Expression& expression, OperandSet staged, Span<TensorView> operands);

}  // namespace scalarjit
