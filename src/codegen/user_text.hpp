#pragma once

#include <string>

#include "core/expression.hpp"
#include "scalarjit/span.hpp"

// What a source holds for the sake of the user's text, whatever the schedule.

namespace scalarjit {

/// The files of templates/ that give the text its types and functions, joined into one.
std::string vocabulary_for(const Expression& expression, Span<DType> dtypes);

/// The user's two texts as the compiler reads them.
struct UserText {
  std::string preamble;
  std::string statement;
};

UserText user_text(const Expression& expression, Span<DType> dtypes);

}  // namespace scalarjit
