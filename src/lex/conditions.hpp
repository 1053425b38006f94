#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "lex/tokens.hpp"

namespace scalarjit::lex {

/// The value of a constant made of integer literals and operators, as after `#if`. It is unknown if it
/// depends on a name, or on anything that signed 64-bit arithmetic might get wrong.
std::optional<std::int64_t> constant_value(std::span<const Token> tokens);

}  // namespace scalarjit::lex
