#include "cache/entry.hpp"

#include <gtest/gtest.h>

#include "cache/echo_recipe.hpp"
#include "compile/files.hpp"

namespace scalarjit {
namespace {

CacheEntry awkward_entry() {
  CacheEntry entry = entry_for(test::echo_recipe("binary 3\nabc\n{}"));
  entry.binary = std::string("\0\xFF\n\r", 4);
  return entry;
}

/// Gives `body` a header that is right for it.
std::string sealed_entry(const std::string& body, const std::string& version = "2") {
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
  EXPECT_FALSE(decode_entry(sealed_entry(body, "3")));
  EXPECT_FALSE(decode_entry(sealed_entry(body + "x")));
  for (const char* bad :
       {"", "name ", "name -1\n", "name 99\nx\n", "name 99999999999999999999999\n", "name 0\n"}) {
    EXPECT_FALSE(decode_entry(sealed_entry(bad))) << bad;
  }
}

TEST(CacheEntry, HasTheSameDigestInEveryBuild) {
  EXPECT_EQ(hex_digest(""), "2d06800538d394c2");
  EXPECT_EQ(hex_digest("abc"), "78af5f94892f3950");
}

TEST(CacheEntry, StillReadsAFileOfFormatVersionOne) {
  std::string bytes =
      read_regular_file(SCALARJIT_SOURCE_DIR "/tests/compatibility/0.2/cache/8f36e7bbc1fc4801.sjkernel")
          .value_or("");
  EXPECT_EQ(decode_entry(bytes).value_or(CacheEntry()).expression, "*x0 = *x1 + 1");
  bytes[bytes.size() - 2] ^= 1;
  EXPECT_FALSE(decode_entry(bytes));
}

}  // namespace
}  // namespace scalarjit
