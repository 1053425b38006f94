#include "plan/common/weights.hpp"

#include <algorithm>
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
  std::vector<std::string_view> names(named_weights.size());
  std::ranges::transform(named_weights, names.begin(), &NamedWeight::name);
  if (const auto meant = misspelt_word(key, names))
    fail(ErrorCode::invalid_argument, "there is no weight '{}', which '{}' has; write '{}'", key, path,
         *meant);
}

}  // namespace

std::string to_string(const Weights& weights) {
  std::string text;
  for (const auto& [name, member] : named_weights)
    text += fmt::format("{}\n  \"{}\": {:.3g}", text.empty() ? '{' : ',', name, weights.*member);
  return text + "\n}\n";
}

Weights read_weights(const std::string& path) {
  Weights weights;
  const nlohmann::json object = read_weights_object(path);
  for (const auto& item : object.items()) {
    const auto* named = std::ranges::find(named_weights, item.key(), &NamedWeight::name);
    const nlohmann::json& value = item.value();
    if (named == named_weights.end()) {
      refuse_if_misspelt(item.key(), path);
      log_message(LogLevel::warning, "'{}' has a weight '{}' that this release does not use", path,
                  item.key());
    } else if (value.is_number() && value > 0 && value <= largest_weight) {
      weights.*named->member = value;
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
