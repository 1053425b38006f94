#pragma once

#include <string>
#include <string_view>

#include "scalarjit/span.hpp"

namespace scalarjit {

/// Files of templates/ as one text, without the `#pragma once` and includes that their order makes needless.
std::string join_templates(Span<std::string_view> files);

}  // namespace scalarjit
