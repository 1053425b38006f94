#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

// What the scanner tells codegen about the user's text.

namespace scalarjit {

/// The files of templates/ that define words for the user, each after those that it needs.
enum class Vocabulary : std::uint8_t {
  prelude,
  constants,
  math,
  arithmetic,
  random,
  atomics,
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

/// One run through a text that reduces. Each but the last returns the terms of some reductions.
struct Pass {
  /// The expression with what the pass leaves out blanked, so that offsets and lines are as they were.
  std::string text;
  Insertions insertions{};
  std::uint32_t operands = 0;  ///< Bit k is set if it mentions xk.
  int reductions = 0;
  /// Roughly the instructions for one element, and for merging two states.
  double work = 0;
  int merge_work = 0;
  /// The size of one group's states if they hold floats, and whatever they hold.
  int state_bytes = 0;
  int most_state_bytes = 0;

  bool operator==(const Pass&) const = default;
};

/// What sets an expression apart that is one pass of a text. See core/excerpt.hpp.
struct Excerpt {
  std::vector<Pass> earlier;     ///< Other kernels run these, and here they only give the results' types.
  std::size_t first_result = 0;  ///< The first operand that is not the text's.
  std::uint32_t discarded = 0;   ///< Bit k is set if the text writes xk, but only to a copy.

  bool operator==(const Excerpt&) const = default;
};

}  // namespace scalarjit
