#pragma once

#include <optional>
#include <string_view>

#include "scalarjit/span.hpp"

namespace scalarjit {

/// The word that `typed` most likely stands for, whatever its letter case. There must be at least one.
std::string_view nearest_word(std::string_view typed, Span<std::string_view> words);

/// The word that `typed` is so close to that it must be a slip: it differs in case, in separators or in a
/// letter or two, or it is the word cut short.
std::optional<std::string_view> misspelt_word(std::string_view typed, Span<std::string_view> words);

}  // namespace scalarjit
