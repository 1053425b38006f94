#pragma once

#include <filesystem>
#include <string>

#include "compile/recipe.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::test {

inline std::string echo_binary(const Recipe& recipe) { return "binary of " + recipe.text; }

/// A recipe whose compiler takes no time.
inline Recipe echo_recipe(const std::string& text) {
  Recipe recipe;
  recipe.source.name = "echo";
  recipe.source.expression = "*x0 = *x1";
  recipe.source.types = "f16 f32";
  recipe.source.schedule = "tiled";
  recipe.compiler = "Echo 1.0";
  recipe.target = "sm_90";
  recipe.options = {"--one", "--two"};
  recipe.text = text;
  recipe.file_name = "echo.cu";
  recipe.build = echo_binary;
  return recipe;
}

/// Files of any kind in the current cache folder.
inline std::ptrdiff_t files_in_cache() {
  return std::distance(std::filesystem::directory_iterator(settings().cache_dir), {});
}

}  // namespace scalarjit::test
