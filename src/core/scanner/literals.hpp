#pragma once

#include <cstdint>
#include <optional>

#include "core/scanner/tokens.hpp"

namespace scalarjit::scanner {

/// The value of an integer literal that 64 bits can hold.
std::optional<std::uint64_t> integer_value(const Token& token);

/// Whether the token is a floating literal with no suffix.
bool is_double_literal(const Token& token);

/// Throws if the token is a number too large for its type. Compilers would only warn of some.
void check_range(const Token& token);

}  // namespace scalarjit::scanner
