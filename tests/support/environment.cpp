#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "compile/files.hpp"
#include "scalarjit/settings.hpp"

namespace scalarjit::test {
namespace {

/// Keeps the tests out of the user's own cache, unless SCALARJIT_CACHE_DIR names one.
class PrivateCacheEnvironment : public testing::Environment {
 public:
  void SetUp() override {
    if (std::getenv("SCALARJIT_CACHE_DIR") != nullptr) return;
    Settings changed = settings();
    changed.cache_dir = folder_.emplace().path();
    set_settings(changed);
    setenv("SCALARJIT_CACHE_DIR", changed.cache_dir.c_str(), 1);  // For the programs that tests start.
  }

  void TearDown() override {
    if (folder_) unsetenv("SCALARJIT_CACHE_DIR");
    folder_.reset();
  }

 private:
  std::optional<ScratchFolder> folder_;
};

[[maybe_unused]] const auto* const private_cache =
    testing::AddGlobalTestEnvironment(new PrivateCacheEnvironment());

}  // namespace
}  // namespace scalarjit::test
