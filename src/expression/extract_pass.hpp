#pragma once

#include <memory>

#include "expression/expression.hpp"

// One pass of a typed text that reduces, as an expression of its own. After the text's
// operands it has one for each reduction so far: inputs for those of earlier passes, and outputs for its own.

namespace scalarjit {

/// Whether the text is understood, and has only ordinary operands and no other effect.
bool can_extract_passes(const Expression& whole);

/// Bit k of `stored` is set if the extracted pass is to write xk. That value must need no later pass.
std::shared_ptr<const Expression> extract_pass(const Expression& whole, std::size_t pass,
                                               std::uint32_t stored);

}  // namespace scalarjit
