#include "compile/recipe.hpp"

#include <chrono>
#include <filesystem>

#include "compile/files.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"

namespace scalarjit {

std::string compile(const Recipe& recipe) {
  const auto start = std::chrono::steady_clock::now();
  std::string binary = recipe.build(recipe);
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  increment(Counter::compiles);
  log_message(LogLevel::info, "compiled {} for {} in {:.0f} ms", recipe.source.name, recipe.target,
              elapsed.count());
  return binary;
}

std::string dump_source(const KernelSource& source) {
  const std::string folder = settings().dump_dir;
  if (!folder.empty()) {
    try {
      std::filesystem::create_directories(folder);
      std::string path =
          std::filesystem::absolute(folder) / fmt::format("{}-{}.cu", source.name, hex_digest(source.text));
      replace_file(path, source.text);
      return path;
    } catch (const std::runtime_error& error) {
      warn_once(folder, fmt::format("sources are not dumped: {}", error.what()));
    }
  }
  return source.name + ".cu";
}

}  // namespace scalarjit
