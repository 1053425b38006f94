#pragma once

#include "opaque/context.hpp"

namespace scalarjit::opaque {

/// Whether running the token may change something other than locals and operands. It errs towards true.
bool may_have_effect(const Context& context, int at);

/// Whether the token is a `return`, `goto` or `continue` that may end the element. It is part of `statement`.
bool may_leave(const Context& context, Range statement, int at);

}  // namespace scalarjit::opaque
