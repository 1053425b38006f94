#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compile/recipe.hpp"

namespace scalarjit {

/// The binary from the cache folder, or else compiled and stored there. Threads and processes that share the
/// folder normally compile a recipe once between them. An unusable folder costs one warning and nothing else.
std::string find_or_compile(const Recipe& recipe);

/// The binary, if it is in the cache folder, which the caller has opened.
std::optional<std::string> find_in_cache(const Recipe& recipe);

/// Throws the error for a kernel that `obstacle` keeps from being compiled. It says how to warm the cache.
[[noreturn]] void fail_cache_miss(std::string_view obstacle, const KernelSource& source,
                                  std::string_view target, std::string_view cause);

/// find_or_compile for its effect on the folder alone, so an unusable folder is an error. True if it
/// compiled.
bool warm_cache(const Recipe& recipe);

}  // namespace scalarjit
