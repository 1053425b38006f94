#pragma once

#include <string>
#include <vector>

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
  std::vector<std::string> passes{};  ///< If it reduces, these stand in for the statement.
};

/// Throws if the text reaches past the end of an element of these types.
UserText user_text(const Expression& expression, Span<DType> dtypes);

/// What a person should know about the text with these types, each in a sentence.
std::vector<std::string> notes_on(const Expression& expression, Span<DType> dtypes);

}  // namespace scalarjit
