#pragma once

#include <string_view>

#include "scalarjit/span.hpp"

namespace scalarjit {

/// The word that `typed` most likely stands for, whatever its letter case. There must be at least one.
std::string_view nearest_word(std::string_view typed, Span<std::string_view> words);

}  // namespace scalarjit
