#pragma once

#include <string_view>
#include <vector>

#include "gradient/gradient.hpp"

namespace scalarjit::gradient {

/// For each instruction, whether a gradient flows through it: it is a float that comes from a wanted input
/// and reaches a given output, a scatter of one, or a scope that holds one. Throws for a text whose effects
/// a backward pass could not follow.
std::vector<bool> find_active(const Request& request);

[[noreturn]] void refuse_gradient(lex::Location where, std::string_view reason);

}  // namespace scalarjit::gradient
