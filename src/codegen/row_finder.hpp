#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/expression.hpp"

namespace scalarjit {

/// How a function takes one of the text's names, and what it is given for it at a `site` of one element.
struct OfferedName {
  std::string parameter;
  std::string argument;
};
using OfferedNames = std::map<std::string, OfferedName>;

/// The source that works out a lookup's coordinates apart from the statement.
struct RowFinder {
  std::string function;
  std::string call;
};

/// It also works out the stages of a ramp, if any are given.
RowFinder row_finder(const Expression& expression, std::size_t lookup, std::string_view stages,
                     const OfferedNames& names);

}  // namespace scalarjit
