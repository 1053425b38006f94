#include "cache/entry.hpp"
#include "compile/files.hpp"
#include "fuzzer.hpp"

/// The input is a whole entry, and also the body of one. Only a right checksum gets a body past the header.
void scalarjit::test::fuzz(std::string_view input) {
  const std::string sample = encode_entry({});
  const std::string first_line = sample.substr(0, sample.find('\n') + 1);
  for (const std::string& bytes :
       {std::string(input), first_line + hex_digest(input) + "\n" + std::string(input)}) {
    // An entry of an earlier version is written again with another header.
    const auto body_of = [](const std::string& whole) { return whole.substr(whole.find("\nname ")); };
    if (const std::optional<CacheEntry> entry = decode_entry(bytes))
      require(body_of(encode_entry(*entry)) == body_of(bytes));
  }
}
