#pragma once

#include <string>
#include <string_view>

namespace scalarjit {

/// An expression's text as a message shows it: without its `#line` directives, and cut short if it is long.
std::string quoted_text(std::string_view text);

}  // namespace scalarjit
