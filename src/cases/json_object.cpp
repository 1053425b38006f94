#include "cases/json_object.hpp"

#include <algorithm>

#include "cases/syntax.hpp"
#include "core/log.hpp"
#include "core/spelling.hpp"

namespace scalarjit {

CaseJson parse_json(std::string_view text, std::string_view origin) {
  try {
    return CaseJson::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const CaseJson::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorCode::invalid_argument, "{} is not valid JSON: {}", origin,
         message.substr(message.find(' ') + 1));
  }
}

void refuse_value(const CaseJson& value, std::string_view wanted) {
  const std::string found = value.is_structured() ? std::string("an ") + value.type_name() : value.dump();
  fail(ErrorCode::invalid_argument, "expected {}, but found {}", wanted, found);
}

std::string as_text(const CaseJson& value) {
  if (!value.is_string()) refuse_value(value, "a string");
  return value.get<std::string>();
}

bool as_flag(const CaseJson& value) {
  if (!value.is_boolean()) refuse_value(value, "true or false");
  return value.get<bool>();
}

std::vector<std::int64_t> as_integers(const CaseJson& list) {
  if (list.is_string()) return parse_integers(as_text(list));
  std::vector<std::int64_t> values;
  read_each(list, "axis ", [&](const CaseJson& value) { values.push_back(as_integer(value)); });
  return values;
}

JsonObject::JsonObject(const CaseJson& value, std::string_view origin) : value_(value), origin_(origin) {
  if (!value.is_object()) refuse_value(value, "an object");
}

const CaseJson* JsonObject::find(const char* key) {
  asked_.emplace_back(key);
  const auto found = value_.find(key);
  return found == value_.end() || found->is_null() ? nullptr : &*found;
}

void JsonObject::check_other_keys(std::string_view role) const {
  for (const auto& member : value_.items()) {
    if (std::ranges::count(asked_, member.key()) > 0) continue;
    const std::string key = CaseJson(member.key()).dump();
    if (const auto meant = misspelt_word(member.key(), asked_)) {
      fail(ErrorCode::invalid_argument,
           "the key {} is unknown; write \"{}\", or give a key of your own a name that is less like it", key,
           *meant);
    }
    const std::string message =
        fmt::format("{}: the key {} in {} is unknown and is ignored; the nearest is \"{}\"", origin_, key,
                    role, nearest_word(member.key(), asked_));
    warn_once(message, message);
  }
}

}  // namespace scalarjit
