#pragma once

#include <set>
#include <string>

#include "expression/expression.hpp"
#include "ir/builtins.hpp"
#include "scalarjit/span.hpp"

namespace scalarjit {

/// The files of templates/ that give the text its types and functions.
std::set<ir::Header> headers_for(const Expression& expression, Span<DType> dtypes);

/// Those files joined into one, with what lets the preamble's helpers overload CUDA's functions.
std::string vocabulary_of(const Expression& expression, const std::set<ir::Header>& headers);

}  // namespace scalarjit
