#pragma once

#include <fmt/core.h>

#include "scalarjit/error.hpp"

namespace scalarjit {

[[noreturn]] void fail_with(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

/// Throws an Error. The formatting stays out of line, so a check costs a hot path only its comparison.
template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Args&...> format, const Args&... arguments) {
  fail_with(code, format, fmt::make_format_args(arguments...));
}

}  // namespace scalarjit
