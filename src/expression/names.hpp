#pragma once

#include <string_view>

#include "core/text.hpp"
#include "lex/lexer.hpp"

namespace scalarjit {

/// Whether an operand or a scalar may have this name.
inline bool is_usable_name(std::string_view name) {
  return lex::is_identifier(name) && !starts_with_any(name, {"sj_", "SJ_"}) &&
         !lex::Token{.text = name}.is_any({"INFINITY", "NAN", "M_PI"});
}

}  // namespace scalarjit
