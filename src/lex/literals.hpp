#pragma once

#include <cstdint>
#include <optional>

#include "lex/tokens.hpp"
#include "scalarjit/dtype.hpp"

namespace scalarjit::lex {

/// The value of an integer literal that 64 bits can hold.
std::optional<std::uint64_t> integer_value(const Token& token);

/// The type of a plain number, in which `long` counts as i64. There is none for a suffix that no operand has.
std::optional<DType> type_of_number(const Token& token);

/// Throws if the token is a number too large for its type. Compilers would only warn of some.
void check_range(const Token& token);

}  // namespace scalarjit::lex
