#pragma once

#include <string>
#include <string_view>

#include "program/operation.hpp"

// The format is in docs/fusion.md.

namespace scalarjit::program {

/// One JSON object, with a node a line.
std::string saved_text(const Description& description);

/// Its nodes are yet to be checked, and its external steps have no functions.
Description parse_saved(std::string_view text);

}  // namespace scalarjit::program
