#include "cache/entry.hpp"

#include <gtest/gtest.h>

#include "cache/disk_cache.hpp"
#include "cache/echo_recipe.hpp"
#include "compile/files.hpp"
#include "support/scoped_settings.hpp"

namespace scalarjit {
namespace {

CacheEntry awkward_entry() {
  CacheEntry entry = entry_for(test::echo_recipe("binary 3\nabc\n{}"));
  entry.binary = std::string("\0\xFF\n\r", 4);
  return entry;
}

/// Gives `body` a header that is right for it.
std::string sealed_entry(const std::string& body, const std::string& version = "1") {
  return "scalarjit cache " + version + "\n" + hex_digest(body) + "\n" + body;
}

TEST(CacheEntry, HoldsAnyBytes) { EXPECT_EQ(decode_entry(encode_entry(awkward_entry())), awkward_entry()); }

TEST(CacheEntry, RefusesEveryTruncationAndEveryFlippedByte) {
  const std::string bytes = encode_entry(awkward_entry());
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    std::string flipped = bytes;
    flipped[k] ^= 1;
    EXPECT_FALSE(decode_entry(flipped)) << k;
    EXPECT_FALSE(decode_entry(bytes.substr(0, k))) << k;
  }
}

TEST(CacheEntry, RefusesOtherVersionsAndBadFieldsUnderAGoodChecksum) {
  const std::string bytes = encode_entry(awkward_entry());
  const std::string body = bytes.substr(bytes.find("name "));
  ASSERT_TRUE(decode_entry(sealed_entry(body)));
  EXPECT_FALSE(decode_entry(sealed_entry(body, "2")));
  EXPECT_FALSE(decode_entry(sealed_entry(body + "x")));
  for (const char* bad :
       {"", "name ", "name -1\n", "name 99\nx\n", "name 99999999999999999999999\n", "name 0\n"}) {
    EXPECT_FALSE(decode_entry(sealed_entry(bad))) << bad;
  }
}

TEST(CacheEntry, StillFindsAFileOfFormatVersionOne) {
  const test::ScopedSettings scope;
  std::filesystem::copy(SCALARJIT_SOURCE_DIR "/tests/cache/version_1", settings().cache_dir);
  std::filesystem::permissions(settings().cache_dir, std::filesystem::perms::owner_all);
  scope.set(&Settings::no_compile, true);
  EXPECT_EQ(find_or_compile(test::echo_recipe("a kernel")), "binary of a kernel");
}

}  // namespace
}  // namespace scalarjit
