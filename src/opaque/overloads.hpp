#pragma once

#include "opaque/context.hpp"

namespace scalarjit::opaque {

/// The preamble's functions that share their names with CUDA's.
ir::Overloads find_overloads(const Context& context);

}  // namespace scalarjit::opaque
