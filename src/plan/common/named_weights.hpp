#pragma once

#include <embedded/weights.hpp>
#include <stdexcept>

#include "plan/common/weights.hpp"

namespace scalarjit {

/// Lets a formula write `w["base"]`. The compiler looks the name up in plan/weights.json, so that it costs
/// nothing and cannot be misspelt.
class NamedWeights {
 public:
  struct Key {
    // NOLINTNEXTLINE(*-explicit-*)
    consteval Key(const char* name) {
      for (std::string_view rest = embedded::weights; quoted(rest) != name;) ++position;
    }

    std::size_t position = 0;
  };

  explicit NamedWeights(const Weights& weights) : values_(weights.values.data()) {}

  double operator[](Key key) const { return values_[key.position]; }

 private:
  /// Takes the next quoted word from the text.
  static constexpr std::string_view quoted(std::string_view& text) {
    const std::size_t open = text.find('"');
    if (open == std::string_view::npos) throw std::logic_error("plan/weights.json has no such weight");
    const std::string_view word = text.substr(open + 1, text.find('"', open + 1) - open - 1);
    text.remove_prefix(open + word.size() + 2);
    return word;
  }

  const double* values_;
};

}  // namespace scalarjit
