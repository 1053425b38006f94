#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

// What the scanner tells codegen about the user's text.

namespace scalarjit {

/// The files of templates/ that define words for the user, each after those that it needs.
enum class Vocabulary : std::uint8_t {
  prelude,
  constants,
  math,
  arithmetic,
  random,
  overload,
  narrow,
  half_intrinsics,
  pairs,
  complex,
  complex_math
};

/// What to put into a text, by offset. At one offset, what closes (false) comes before what opens (true).
using Insertions = std::map<std::pair<std::size_t, bool>, std::string>;

/// For each CUDA function that shares its name with helpers, their lists of parameters. In those, `int`
/// stands for any integer, `double` for any type that may take a real number, and `void*` for the rest.
using Overloads = std::map<std::string, std::set<std::string>>;

/// The bytes that the text reaches through an element's address, and the error for an element that has fewer.
struct SizeNeeded {
  std::uint64_t bytes = 0;
  std::string complaint{};

  bool operator==(const SizeNeeded&) const = default;
};

}  // namespace scalarjit
