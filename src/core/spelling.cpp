#include "core/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace scalarjit {
namespace {

/// The letters to add and to drop.
std::size_t spelling_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t k = 1; k < row.size(); ++k) {
      diagonal = std::exchange(row[k], letter == to[k - 1] ? diagonal : std::min(row[k], row[k - 1]) + 1);
    }
  }
  return row.back();
}

std::string without_separators(std::string_view word) {
  std::string letters = lower_case(word);
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  return letters;
}

}  // namespace

std::optional<std::string_view> misspelt_word(std::string_view typed, Span<std::string_view> words) {
  const std::string letters = without_separators(typed);
  std::vector<std::string_view> near;
  for (const std::string_view word : words) {
    const std::string wanted = without_separators(word);
    // A wrong letter, or a swap of two, is a distance of 2. A short word is too near to others for that.
    const std::size_t allowed = wanted.size() < 4 ? 0 : wanted.size() < 9 ? 2 : 4;
    const bool is_cut_short = letters.size() >= 3 && wanted.starts_with(letters);
    if (is_cut_short || spelling_distance(letters, wanted) <= allowed) near.push_back(word);
  }
  return near.empty() ? std::nullopt : std::optional(nearest_word(typed, near));
}

std::string_view nearest_word(std::string_view typed, Span<std::string_view> words) {
  const std::string lower = lower_case(typed);
  return *std::ranges::min_element(words, {}, [&](std::string_view word) {
    const bool is_cut_short = word.starts_with(lower) || lower.starts_with(word);
    // As a share of both lengths, or else the shortest word would be near to everything.
    const auto distance = static_cast<double>(spelling_distance(lower, word));
    return std::pair(!is_cut_short, distance / static_cast<double>(lower.size() + word.size()));
  });
}

}  // namespace scalarjit
