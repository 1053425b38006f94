#pragma once

#include <string>
#include <string_view>

#include "core/kernel_source.hpp"
#include "lex/text.hpp"

// Printed code carries marks that say where the user wrote each part. They are zero bytes, which no text has,
// around a number, and the last step of rendering turns them into a source map.

namespace scalarjit {

/// Empty for no location.
std::string mark_for(lex::Location where);

/// The length of code without its marks.
std::size_t visible_length(std::string_view code);

/// Takes the marks out of the source's text, and into its map.
void extract_marks(KernelSource& source);

}  // namespace scalarjit
