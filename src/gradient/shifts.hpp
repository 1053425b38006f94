#pragma once

#include <span>

#include "gradient/gradient.hpp"

namespace scalarjit::gradient {

/// Whether it is a maximum that the endings would be the same without, but for rounding, as a softmax's is.
/// The gradients that reach it then cancel, and a backward pass saves two reductions by leaving them out.
bool is_only_a_shift(const Request& request, std::span<const ir::Id> endings, ir::Id maximum);

}  // namespace scalarjit::gradient
