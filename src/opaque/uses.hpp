#pragma once

#include <string_view>

#include "opaque/context.hpp"

namespace scalarjit::opaque {

/// The lvalue with the brackets around it that call nothing.
Range with_brackets(const Context& context, Range value);

/// Whether the lvalue is assigned, stepped, given to an atomic or has its address taken, right where it
/// stands.
bool is_plainly_written(const Context& context, Range value);

/// How the code around an lvalue may change it, as in "takes its address". It is empty if that only reads it.
std::string_view how_it_may_change(const Context& context, Range value);

}  // namespace scalarjit::opaque
