#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scalarjit/dtype.hpp"

namespace scalarjit::test {

/// Several small programs, each in braces and with operands of its own, so that they share a compile. The
/// text is plain C++ too, given pointers for operands, and no value makes its behaviour undefined.
/// Plain C++ has no `?:` between a class and a number, so the comment `/*+*/` shows where it needs a `+`.
struct RandomPrograms {
  static constexpr int count = 8;
  static constexpr int most_reductions = 6;

  /// A text that reduces is one program, and adds up its results in its last operand. With `scatters`, that
  /// operand is a table that it adds to atomically. Those that look up are from random_subset.hpp.
  enum class Style : std::uint8_t { elementwise, reduces, scatters, looks_up };

  RandomPrograms(std::uint64_t seed, Style own_style);

  [[nodiscard]] bool reduces() const { return style == Style::reduces || style == Style::scatters; }

  Style style;
  std::string text;
  std::string preamble;
  std::vector<DType> dtypes;
};

}  // namespace scalarjit::test
