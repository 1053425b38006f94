#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/lookup.hpp"
#include "core/text_facts.hpp"
#include "scalarjit/options.hpp"

namespace scalarjit {

/// The user's text, and what scanning it has shown.
struct Expression {
  /// Without a byte-order mark, with "\n" line ends, and with included files in place.
  std::string text;
  std::string preamble;
  /// One for each operand, never `automatic`.
  std::vector<OperandKind> kinds;
  std::vector<DType> scalars;
  bool fast_math = false;
  OutOfRange out_of_range = OutOfRange::stop;

  /// Whether the text is `*x0 = *x1` alone, apart from space, comments and semicolons.
  bool is_copy = false;
  /// Whether it can be run on any values with no effect but on its outputs: it cannot trap, loop or reach
  /// memory. This errs towards false.
  bool is_harmless = false;
  /// Whether running it twice for one element has no more effect than once. This errs towards false.
  bool is_repeatable = false;
  /// Whether it surely ends, with no fault, whatever its operands hold.
  bool takes_any_values = false;
  /// Whether the text mentions `i`, and bit k for each `ik` that it mentions, other than its own locals.
  bool uses_flat_index = false;
  std::uint32_t coordinates = 0;
  /// Roughly the instructions for one element, with helpers, macros and loops written out. It has no cap.
  double work = 0;
  /// A call may pass up to this many operands. Those past `kinds` are named only by text that is never
  /// compiled.
  std::size_t most_operands = 0;

  /// Empty if the text does not reduce, and then the next six are not set.
  std::vector<Pass> passes;
  /// Whether it may do more than set its ordinary outputs.
  bool has_effects = false;
  bool finds_positions = false;
  bool has_own_reductions = false;
  /// The name of a reduction that has no value for an empty group, if there is one.
  std::string_view needs_members;
  /// The error for a kernel that has no axes to reduce over.
  std::string lack_of_axes;
  /// The macros of a text that reduces, which one pass must not leave to the next.
  std::set<std::string> own_macros;
  /// If set, `passes` has only those of one kernel, and the text's last alone runs as a plain statement.
  std::optional<Excerpt> excerpt;

  /// Whether the text asks for the call's `extent(axis)`.
  bool uses_extents = false;
  std::vector<Lookup> lookups;
  /// Bit k is set if the text may reach xk by row-major position.
  std::uint32_t positioned = 0;
  std::vector<RankNeeded> ranks_needed;
  /// What tells a mention of an operand how its element is reached. The text's branches include these.
  Insertions marks;

  std::set<Vocabulary> vocabulary;
  Overloads overloads;
  /// The markers for the branches of `?:`, which codegen puts in where there are narrow floats.
  Insertions text_branches;
  Insertions preamble_branches;
  /// A marker for each call for a random number that may share its work with its neighbours'.
  Insertions draws;
  /// One for each operand that the text mentions.
  std::vector<SizeNeeded> sizes_needed;

  /// For people: why each operand that was not stated so became `inout`, and a warning about a `double`
  /// constant that applies only where the operands are narrower.
  std::vector<std::string> notes;
  std::string double_constant_note;

  bool operator==(const Expression&) const = default;
};

/// Checks the limits, infers the kinds and finds the faults that a compiler would report poorly or not at
/// all.
std::shared_ptr<const Expression> scan_expression(std::string_view text, const KernelOptions& options = {});

/// The expression for a call with `count` operands: with inputs that it ignores, if `most_operands` allows
/// them.
std::shared_ptr<const Expression> with_operand_count(std::shared_ptr<const Expression> expression,
                                                     std::size_t count);

constexpr bool is_raw(OperandKind kind) { return kind == OperandKind::raw || kind == OperandKind::raw_out; }
constexpr bool is_indexed(OperandKind kind) {
  return kind == OperandKind::indexed || kind == OperandKind::indexed_out;
}
/// Whether the operand has an element for each of the call's. The others keep their own shapes.
constexpr bool is_ordinary(OperandKind kind) { return !is_raw(kind) && !is_indexed(kind); }
constexpr bool is_read(OperandKind kind) { return kind != OperandKind::out && kind != OperandKind::raw_out; }
constexpr bool is_written(OperandKind kind) {
  return kind != OperandKind::in && kind != OperandKind::raw && kind != OperandKind::indexed;
}

}  // namespace scalarjit
