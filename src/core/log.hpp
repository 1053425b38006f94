#pragma once

#include <fmt/core.h>

#include "scalarjit/settings.hpp"

namespace scalarjit {

void log_with(LogLevel level, fmt::string_view format, fmt::format_args arguments);

/// Takes a lock, so it has no place on a launch path.
template <class... Args>
void log_message(LogLevel level, fmt::format_string<const Args&...> format, const Args&... arguments) {
  log_with(level, format, fmt::make_format_args(arguments...));
}

/// Warns unless the process has already warned about `subject`.
void warn_once(const std::string& subject, std::string_view message);

}  // namespace scalarjit
