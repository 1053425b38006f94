#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace scalarjit {

/// What each count of a demand costs, where a memcpy's time for one byte is 1. plan/weights.json names the
/// weights and holds their built-in values. Each gets its meaning from the cost.cpp that uses it.
struct Weights {
  /// The built-in ones.
  Weights();

  std::vector<double> values;  ///< In the order of weight_names().

  bool operator==(const Weights&) const = default;
};

const std::vector<std::string_view>& weight_names();

/// A weight's position among the values, if there is one of that name.
std::optional<std::size_t> find_weight(std::string_view name);

/// A weights file: one JSON object, from names to numbers.
std::string to_string(const Weights& weights);

/// Reads such a file. A weight that it leaves out keeps its built-in value, and an unknown one costs a
/// warning.
Weights read_weights(const std::string& path);

/// Those of the `weights_file` setting, which is read once for each path, or else the built-in ones.
Weights weights_in_use();

}  // namespace scalarjit
