#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scalarjit/options.hpp"

namespace scalarjit {

/// The user's text, and what scanning it has shown.
struct Expression {
  /// Without a byte-order mark, and with "\n" line ends.
  std::string text;
  std::string preamble;
  /// One for each operand, never `automatic`.
  std::vector<OperandKind> kinds;
  std::vector<DType> scalars;
  bool fast_math = false;

  /// Whether the text is `*x0 = *x1` alone, apart from space, comments and semicolons.
  bool is_copy = false;
  /// Whether it can be run on any values with no effect but on its outputs: it cannot trap, loop or reach
  /// memory. This errs towards false.
  bool is_harmless = false;
  /// Whether running it twice for one element has no more effect than once. This errs towards false.
  bool is_repeatable = false;
  /// Whether the text mentions `i`, and bit k for each `ik` that it mentions, other than its own locals.
  bool uses_flat_index = false;
  std::uint32_t coordinates = 0;
  /// Whether the text or the preamble names a narrow float type, or anything complex.
  bool names_narrow_float = false;
  bool names_complex = false;
  /// The offsets, rising, at which the branches of `?:` operators start. A narrow float converts to and from
  /// float, so `c ? *x1 : 0` is ambiguous until codegen widens the branches there.
  std::vector<std::size_t> text_branches;
  std::vector<std::size_t> preamble_branches;

  bool operator==(const Expression&) const = default;
};

/// Checks the limits, infers the kinds and finds the faults that a compiler would report poorly or not at
/// all.
std::shared_ptr<const Expression> scan_expression(std::string_view text, const KernelOptions& options = {});

constexpr bool is_raw(OperandKind kind) { return kind == OperandKind::raw || kind == OperandKind::raw_out; }
constexpr bool is_read(OperandKind kind) { return kind != OperandKind::out && kind != OperandKind::raw_out; }
constexpr bool is_written(OperandKind kind) { return kind != OperandKind::in && kind != OperandKind::raw; }

}  // namespace scalarjit
