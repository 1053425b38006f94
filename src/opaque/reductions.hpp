#pragma once

#include <map>
#include <string>
#include <vector>

#include "opaque/context.hpp"

// A reduction's term is worked out before the opaque statement that holds it, so nothing in that statement
// may have to come first.

namespace scalarjit::opaque {

/// The whole call, if the name at `at` is one of our reductions, and otherwise an empty range.
Range reduction_at(const Context& context, int at);

/// Throws unless the call may be moved to the start of the statement.
void check_reduction(const Context& context, Range statement, Range call);

/// The axes of its argument `along(...)`, if it has one. That argument is then respelt as nothing.
ir::Along take_along(const Context& context, Range call, std::map<int, std::string>& respellings);

/// Checks the function of a `reduce`, and wraps a mere name in a lambda, in which it may be overloaded.
void prepare_own_reduction(const Context& context, Range call, std::map<int, std::string>& respellings);

/// A declaration as its type and its declarators. Any other statement is one part, with no type.
struct Declarators {
  Range specifiers;
  std::vector<Range> parts;
};
Declarators split_declarators(const Context& context, Range statement);

}  // namespace scalarjit::opaque
