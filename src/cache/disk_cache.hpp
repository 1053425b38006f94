#pragma once

#include <string>

#include "compile/recipe.hpp"

namespace scalarjit {

/// The binary from the cache folder, or else compiled and stored there. Threads and processes that share the
/// folder normally compile a recipe once between them. An unusable folder costs one warning and nothing else.
std::string find_or_compile(const Recipe& recipe);

/// The same for its effect on the folder alone, so an unusable folder is an error. True if it compiled.
bool warm_cache(const Recipe& recipe);

}  // namespace scalarjit
