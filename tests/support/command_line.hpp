#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "compile/files.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::test {

struct CommandResult {
  int status = 0;
  std::string out;
  std::string err;

  /// Whether it ended with this status, and printed `text`: as a result for status 0, else as a message.
  [[nodiscard]] testing::AssertionResult is(int expected, std::string_view text = "") const {
    if (status == expected && (status == 0 ? out : err).find(text) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << status << "\nout: " << out << "\nerr: " << err;
  }
};

/// A scratch folder in which to run the `scalarjit` that was built beside the tests, with the tests' cache.
class CommandLine {
 public:
  /// `arguments` and `variables` are shell text.
  CommandResult operator()(std::string_view arguments, std::string_view variables = "") const {
    setenv("TEST_BIN", std::filesystem::canonical("/proc/self/exe").parent_path().c_str(), 1);
    setenv("TEST_FOLDER", folder_.path().c_str(), 1);
    setenv("TEST_CACHE", settings().cache_dir.c_str(), 1);
    const std::string command = fmt::format(
        R"(cd "$TEST_FOLDER" && SCALARJIT_CACHE_DIR="$TEST_CACHE" {} "$TEST_BIN/scalarjit" >.out 2>.err {})",
        variables, arguments);
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_.path() + "/" + name; }
  [[nodiscard]] std::string read(const std::string& name) const {
    return read_regular_file(path(name)).value_or("(none)");
  }
  void write(const std::string& name, std::string_view bytes) const { replace_file(path(name), bytes); }

 private:
  ScratchFolder folder_;
};

}  // namespace scalarjit::test
