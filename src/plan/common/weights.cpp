#include "plan/common/weights.hpp"

#include <algorithm>
#include <embedded/weights.hpp>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/immortal.hpp"
#include "core/log.hpp"
#include "core/spelling.hpp"

namespace scalarjit {
namespace {

/// Far above any fit, and low enough that no cost overflows.
constexpr double largest_weight = 1e12;

struct BuiltInWeights {
  BuiltInWeights() {
    for (const auto& [name, value] : file.get_ref<const nlohmann::ordered_json::object_t&>()) {
      names.emplace_back(name);
      values.push_back(value);
    }
  }

  nlohmann::ordered_json file = nlohmann::ordered_json::parse(embedded::weights);
  std::vector<std::string_view> names;
  std::vector<double> values;
};

struct WeightFiles {
  std::mutex mutex;
  std::map<std::string, Weights> by_path;
};

nlohmann::json read_weights_object(const std::string& path) {
  std::ifstream file(path);
  try {
    if (file) return nlohmann::json::parse(file).get<nlohmann::json::object_t>();
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorCode::invalid_argument, "'{}' (SCALARJIT_WEIGHTS) is no file from `scalarjit tune`: {}", path,
         error.what());
  } catch (const std::ios_base::failure&) {
    // It is a folder, say.
  }
  fail(ErrorCode::io, "cannot read the weights in '{}'; correct or unset SCALARJIT_WEIGHTS", path);
}

void refuse_if_misspelt(std::string_view key, const std::string& path) {
  if (const auto meant = misspelt_word(key, weight_names()))
    fail(ErrorCode::invalid_argument, "there is no weight '{}', which '{}' has; write '{}'", key, path,
         *meant);
}

}  // namespace

Weights::Weights() : values(immortal<BuiltInWeights>().values) {}

const std::vector<std::string_view>& weight_names() { return immortal<BuiltInWeights>().names; }

std::optional<std::size_t> find_weight(std::string_view name) {
  const auto found = std::ranges::find(weight_names(), name);
  if (found == weight_names().end()) return std::nullopt;
  return found - weight_names().begin();
}

std::string to_string(const Weights& weights) {
  std::string text;
  for (std::size_t k = 0; k < weights.values.size(); ++k)
    text +=
        fmt::format("{}\n  \"{}\": {:.3g}", text.empty() ? '{' : ',', weight_names()[k], weights.values[k]);
  return text + "\n}\n";
}

Weights read_weights(const std::string& path) {
  Weights weights;
  const nlohmann::json object = read_weights_object(path);
  for (const auto& item : object.items()) {
    const std::optional<std::size_t> position = find_weight(item.key());
    const nlohmann::json& value = item.value();
    if (!position) {
      refuse_if_misspelt(item.key(), path);
      log_message(LogLevel::warning, "'{}' has a weight '{}' that this release does not use", path,
                  item.key());
    } else if (value.is_number() && value > 0 && value <= largest_weight) {
      weights.values[*position] = value;
    } else {
      fail(ErrorCode::invalid_argument, "weight '{}' in '{}' must be a positive number up to {:g}",
           item.key(), path, largest_weight);
    }
  }
  return weights;
}

Weights weights_in_use() {
  const std::string path = settings().weights_file;
  if (path.empty()) return {};
  auto& files = immortal<WeightFiles>();
  const std::lock_guard lock(files.mutex);
  if (!files.by_path.contains(path)) files.by_path.emplace(path, read_weights(path));
  return files.by_path.at(path);
}

}  // namespace scalarjit
