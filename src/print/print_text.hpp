#pragma once

#include <string>

#include "print/print_code.hpp"

namespace scalarjit {

/// A typed program that no rewrite has touched, as a text in the subset that means the same. It has no opaque
/// text, and none of its operands' names is reserved.
std::string print_text(const ir::Program& program);

}  // namespace scalarjit
