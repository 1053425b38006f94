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
  /// For an excerpt, the passes that only give types, and what each of its own passes starts with.
  std::vector<std::string> earlier{};
  std::vector<std::string> openings{};
  std::string after_pass{};  ///< It undefines the text's macros.
};

/// The type of the results that the text has when that pass starts.
std::string known_before(std::size_t pass);

/// What the text's functions call an operand.
std::string parameter_name(const Expression& expression, std::size_t operand);

/// Throws if the text reaches past the end of an element of these types.
UserText user_text(const Expression& expression, Span<DType> dtypes);

/// What a person should know about the text with these types, each in a sentence.
std::vector<std::string> notes_on(const Expression& expression, Span<DType> dtypes);

}  // namespace scalarjit
