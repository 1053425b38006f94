#pragma once

#include <memory>

#include "core/expression.hpp"

// An excerpt is one pass of a text that reduces, as an expression of its own. After the text's operands it
// has one of 8 bytes for each reduction so far: inputs for those of earlier passes, and outputs for its own.

namespace scalarjit {

/// Whether the text has only ordinary operands and no other effect, and results that are sure to fit 8 bytes
/// unless an operand is complex.
bool has_excerpts(const Expression& whole);

/// Bit k of `stored` is set if the excerpt is to write xk. An excerpt that reduces and writes any of them
/// runs the text's last pass too.
std::shared_ptr<const Expression> excerpt_of(const Expression& whole, std::size_t pass, std::uint32_t stored);

}  // namespace scalarjit
