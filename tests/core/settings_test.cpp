#include "core/settings.hpp"

#include <map>

#include "core/log.hpp"
#include "support/expect_error.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

Settings settings_with(const std::map<std::string, std::string>& variables) {
  return settings_from(
      [&](const char* name) { return variables.contains(name) ? variables.at(name).c_str() : nullptr; });
}

TEST(Settings, FindTheCacheFolder) {
  EXPECT_EQ(settings_with({}).cache_dir, "");
  EXPECT_EQ(settings_with({{"HOME", "/h"}, {"SCALARJIT_CACHE_DIR", ""}}).cache_dir, "/h/.cache/scalarjit");
  EXPECT_EQ(settings_with({{"HOME", "/h"}, {"XDG_CACHE_HOME", "relative"}}).cache_dir, "/h/.cache/scalarjit");
  EXPECT_EQ(settings_with({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/x"}}).cache_dir, "/x/scalarjit");
  EXPECT_EQ(settings_with({{"XDG_CACHE_HOME", "/x"}, {"SCALARJIT_CACHE_DIR", "mine"}}).cache_dir, "mine");
}

TEST(Settings, ReadEveryVariable) {
  const Settings read = settings_with({{"SCALARJIT_CACHE_MAX_MB", "20"},
                                       {"SCALARJIT_LOG", "Debug"},
                                       {"SCALARJIT_DUMP_DIR", "dump"},
                                       {"SCALARJIT_NO_COMPILE", "TRUE"},
                                       {"SCALARJIT_DEPENDENT_LAUNCH", "0"},
                                       {"SCALARJIT_RECORD", "cases.json"},
                                       {"SCALARJIT_NVRTC", "libnvrtc.so"},
                                       {"SCALARJIT_COMPILE_PROCESSES", "3"},
                                       {"SCALARJIT_BACKGROUND_COMPILE", "on"},
                                       {"SCALARJIT_CXX", "clang++"}});
  EXPECT_TRUE(read.background_compile);
  EXPECT_EQ(read.compile_processes, 3);
  EXPECT_EQ(read.cache_max_mb, 20);
  EXPECT_EQ(read.log_level, LogLevel::debug);
  EXPECT_TRUE(read.no_compile);
  EXPECT_FALSE(read.dependent_launch);
  EXPECT_EQ((std::vector{read.dump_dir, read.record_file, read.nvrtc, read.host_compiler}),
            (std::vector<std::string>{"dump", "cases.json", "libnvrtc.so", "clang++"}));
}

TEST(Settings, NameABadValue) {
  for (const std::string size : {"1GB", "0", "-5", "1.5", "99999999999999999999"}) {
    EXPECT_ERROR(invalid_argument, "SCALARJIT_CACHE_MAX_MB is '" + size,
                 settings_with({{"SCALARJIT_CACHE_MAX_MB", size}}));
  }
  EXPECT_ERROR(invalid_argument, "SCALARJIT_LOG is 'loud'; write debug",
               settings_with({{"SCALARJIT_LOG", "loud"}}));
  EXPECT_ERROR(invalid_argument, "SCALARJIT_NO_COMPILE is '2'",
               settings_with({{"SCALARJIT_NO_COMPILE", "2"}}));
  EXPECT_ERROR(invalid_argument, "SCALARJIT_COMPILE_PROCESSES is '-1'",
               settings_with({{"SCALARJIT_COMPILE_PROCESSES", "-1"}}));
  EXPECT_ERROR(invalid_argument, "cache_max_mb is 0", set_settings({.cache_max_mb = 0}));
}

TEST(Log, GoesToTheCallbackFromItsLevelUp) {
  const test::ScopedSettings scope;
  log_message(LogLevel::info, "quiet");
  log_message(LogLevel::warning, "{}", "{braces}");
  scope.set(&Settings::log_level, LogLevel::debug);
  log_message(LogLevel::debug, "detail");
  scope.set(&Settings::log_level, LogLevel::off);
  log_message(LogLevel::error, "silenced");
  EXPECT_EQ(scope.messages(), (std::vector<std::string>{"{braces}", "detail"}));
}

TEST(Log, GoesToStandardErrorWithoutACallback) {
  const test::ScopedSettings scope;
  set_log_callback({});
  testing::internal::CaptureStderr();
  log_message(LogLevel::warning, "{}", "{braces}");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "scalarjit: warning: {braces}\n");
}

}  // namespace
}  // namespace scalarjit
