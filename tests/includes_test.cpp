#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace scalarjit {
namespace {

struct IncludeLine {
  std::string file;      ///< Relative to the folder that was searched.
  std::string included;  ///< With its opening quote or bracket.
};

std::vector<IncludeLine> includes_under(const std::string& folder) {
  const std::filesystem::path root = SCALARJIT_SOURCE_DIR "/" + folder;
  const std::string directive = "#include ";
  std::vector<IncludeLine> includes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with(directive))
        includes.push_back({entry.path().lexically_relative(root), line.substr(directive.size())});
    }
  }
  EXPECT_FALSE(includes.empty()) << root;
  return includes;
}

TEST(Includes, RunOneWayThroughTheLayers) {
  const std::vector<std::string> layers = {
      "scalarjit", "core",  "lex",        "ir",      "syntax",   "opaque", "lower",   "analysis",
      "rewrite",   "print", "expression", "fusion",  "gradient", "plan",   "codegen", "compile",
      "cache",     "cases", "runtime",    "program", "backend",  "capi"};
  const auto layer_of = [&](const std::string& path) {
    return std::ranges::find(layers, path.substr(0, path.find('/')));
  };
  for (const auto& [file, included] : includes_under("src")) {
    ASSERT_TRUE(layer_of(file) != layers.end()) << file << " is in no layer";
    if (included.starts_with('"')) {
      EXPECT_TRUE(layer_of(included.substr(1)) <= layer_of(file)) << file << " includes " << included;
    }
  }
}

TEST(Includes, KeepEachScheduleToItself) {
  const auto folder_of = [](const std::string& path) {
    return std::filesystem::path(path).parent_path().string();
  };
  for (const auto& [file, included] : includes_under("src/plan")) {
    if (folder_of(file).empty() || !included.starts_with("\"plan/")) continue;
    const std::string header = included.substr(6, included.size() - 7);
    const bool is_input = header == "call.hpp" || header == "form.hpp" || header == "groups.hpp";
    const bool is_below =
        folder_of(header) == "common" || (folder_of(header) == "lookups" && folder_of(file) != "common");
    EXPECT_TRUE(is_input || is_below || folder_of(header) == folder_of(file))
        << file << " includes " << included;
  }
}

TEST(Includes, PublicHeadersNeedOnlyEachOtherAndTheStandardLibrary) {
  for (const auto& [file, included] : includes_under("include")) {
    const bool is_standard = included.starts_with("<std") ||
                             (included.starts_with('<') && included.find_first_of("./") == std::string::npos);
    EXPECT_TRUE(is_standard || included.starts_with("\"scalarjit/")) << file << " includes " << included;
  }
}

}  // namespace
}  // namespace scalarjit
