#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace scalarjit::cli {

using Json = nlohmann::ordered_json;

/// One object a line. Bytes that are not UTF-8, as an expression's comments may have, are replaced.
inline std::string json_line(const Json& object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace scalarjit::cli
