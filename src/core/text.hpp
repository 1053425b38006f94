#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "scalarjit/options.hpp"
#include "scalarjit/span.hpp"

namespace scalarjit {

/// The last of the schedules that a Tuning may name.
inline constexpr Schedule last_schedule = Schedule::scan;

/// For example "(4, 8)".
std::string tuple_text(Span<std::int64_t> values);

/// Lower-cases ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes);

}  // namespace scalarjit
