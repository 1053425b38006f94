#pragma once

#include <fmt/core.h>

#include <concepts>

#include "scalarjit/error.hpp"

namespace scalarjit {

[[noreturn]] void fail_with(ErrorCode code, fmt::string_view format, fmt::format_args arguments,
                            std::optional<int> operand = {});

/// Throws an Error. The formatting stays out of line, so a check costs a hot path only its comparison.
template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Args&...> format, const Args&... arguments) {
  fail_with(code, format, fmt::make_format_args(arguments...));
}

/// The same for an error that is about one operand.
template <class... Args>
[[noreturn]] void fail_for(std::integral auto operand, ErrorCode code,
                           fmt::format_string<const Args&...> format, const Args&... arguments) {
  fail_with(code, format, fmt::make_format_args(arguments...), static_cast<int>(operand));
}

}  // namespace scalarjit
