#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compile/recipe.hpp"

namespace scalarjit {

/// One file of the disk cache. cache/README.md gives the format.
struct CacheEntry {
  // Labels for people.
  std::string name;
  std::string expression;
  std::string types;
  std::string schedule;

  // The identity: all that the binary depends on, in full.
  std::string compiler;
  std::string target;
  std::string options;
  std::string file_name;
  std::string text;

  std::string binary;

  bool operator==(const CacheEntry&) const = default;
};

inline constexpr std::string_view entry_extension = ".sjkernel";
inline constexpr std::string_view lock_suffix = ".lock";

/// The entry that a recipe would get, without its binary.
CacheEntry entry_for(const Recipe& recipe);

/// Equal exactly when one entry's binary serves for the other.
std::string identity_of(const CacheEntry& entry);

std::string encode_entry(const CacheEntry& entry);

/// Nothing, if the bytes are damaged or of a later format version.
std::optional<CacheEntry> decode_entry(std::string_view bytes);

}  // namespace scalarjit
