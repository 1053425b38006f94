#pragma once

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cases/within.hpp"

// Reading JSON that people write. An error says where the value is, and what was expected.

namespace scalarjit {

using CaseJson = nlohmann::ordered_json;

/// It may have comments. `origin` names the file.
CaseJson parse_json(std::string_view text, std::string_view origin);

[[noreturn]] void refuse_value(const CaseJson& value, std::string_view wanted);

std::string as_text(const CaseJson& value);
bool as_flag(const CaseJson& value);
/// An array, or a string such as "4x8".
std::vector<std::int64_t> as_integers(const CaseJson& list);

/// Programs that know only one kind of number write 4096.0 or 1e6.
template <class Integer = std::int64_t>
Integer as_integer(const CaseJson& value) {
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (number != std::trunc(number) || std::abs(number) > std::ldexp(1.0, 8 * sizeof(Integer) - 2)) {
    refuse_value(value, fmt::format("a {}-bit integer", 8 * sizeof(Integer)));
  }
  return value.get<Integer>();
}

/// Calls `read` on each element. An error says which, by `label` and its position.
template <class Read>
void read_each(const CaseJson& list, std::string_view label, const Read& read) {
  if (!list.is_array()) refuse_value(list, "an array");
  for (std::size_t k = 0; k < list.size(); ++k) within(fmt::format("{}{}", label, k), [&] { read(list[k]); });
}

/// An object that notes the keys asked for, so that any others can be pointed out. A null counts as absent.
class JsonObject {
 public:
  /// `origin` names the file.
  JsonObject(const CaseJson& value, std::string_view origin);

  /// What `read` makes of a key's value.
  template <class Read>
  auto optional(const char* key, const Read& read) {
    std::optional<decltype(read(value_))> result;
    if (const CaseJson* found = find(key)) within(fmt::format("\"{}\"", key), [&] { result = read(*found); });
    return result;
  }

  template <class Read>
  auto required(const char* key, const Read& read) {
    auto result = optional(key, read);
    if (!result) fail(ErrorCode::invalid_argument, "the key \"{}\" is missing", key);
    return *std::move(result);
  }

  /// Calls `read` on the object that a key holds, if it is there.
  template <class Read>
  void nested(const char* key, const Read& read) {
    if (const CaseJson* found = find(key))
      within(fmt::format("\"{}\"", key), [&] { read_inner(*found, key, read); });
  }

  /// Calls `read` on each object in a key's array.
  template <class Read>
  void each(const char* key, std::string_view label, const Read& read) {
    if (const CaseJson* found = find(key)) {
      read_each(*found, label, [&](const CaseJson& element) { read_inner(element, key, read); });
    }
  }

  /// Refuses a key that is nearly one that was asked for, and warns of any other, once a file. `role` says
  /// whose keys they are.
  void check_other_keys(std::string_view role) const;

 private:
  const CaseJson* find(const char* key);

  template <class Read>
  void read_inner(const CaseJson& value, std::string_view key, const Read& read) const {
    JsonObject inner(value, origin_);
    read(inner);
    inner.check_other_keys(fmt::format("\"{}\"", key));
  }

  const CaseJson& value_;
  std::string_view origin_;
  std::vector<std::string_view> asked_;
};

}  // namespace scalarjit
