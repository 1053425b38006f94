#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/opaque.hpp"
#include "lex/source.hpp"
#include "scalarjit/dtype.hpp"
#include "scalarjit/options.hpp"

// The IR: what the text does for one element, as a list of instructions. Each defines at most one value, and
// is known by its position. Control flow is structured: an instruction belongs to a scope, which is a
// `branch`, an `otherwise`, a `loop` or an `update`, and runs when that does. There are no variables and no
// jumps.

namespace scalarjit::ir {

using Id = std::int32_t;
inline constexpr Id none = -1;

/// Stands for `i` where a number stands for one of `i0`, `i1`, ...
inline constexpr int flat_index = -1;
/// Stands for the call's own shape where a number stands for an operand.
inline constexpr int whole_call = -1;

/// The `number` of a load whose place is known to be in range.
inline constexpr int sure_load = 1;

/// In brackets are an instruction's inputs. Those with a star are defined later than it is. Code tests
/// for ranges of these, so a new one goes among its like: up to `contains` they only compute, and from
/// `reduce` on they stand at the top level.
enum class Op : std::uint8_t {
  // Leaves, which belong to no scope.
  constant,  ///< An integer is `number`. Any other is its spelling, `name`, and a string is a u64.
  element,   ///< What operand `number` holds when the text starts.
  scalar,    ///< Scalar `number`.
  index,     ///< The coordinate along axis `number`, or the flat index.
  size,      ///< The elements of operand `number`, or of the whole call.

  // Arithmetic, by the rules of C++. `name` is the operator or the function.
  extent,      ///< (axis), of operand `number` or of the whole call.
  coordinate,  ///< (axis), which only the call's rank makes an `index`. No typed program has it.
  unary,       ///< (a)
  binary,      ///< (a, b)
  cast,        ///< (a). If `number` is 1, it has that type already or the text is at fault.
  construct,   ///< (parts...), of a complex number or a pair.
  member,      ///< (a), for `a.real()` and the like.
  call,        ///< (arguments...), of a built-in.
  select,      ///< (condition, a, b), all worked out. Only coordinates have it, as `?:` is a join.

  // Operands that are reached by coordinates.
  place,         ///< (coordinates...) in operand `number`. `name` is "[" for a position, and otherwise "(".
  contains,      ///< (place)
  load,          ///< (place)
  load_or_zero,  ///< (place), which may be out of range.
  store,         ///< (place, value)
  atomic,        ///< (place, values...). It gives the old element.
  update,  ///< (place, new*). It gives the old element, and is the scope that makes the new one from it.

  // Control flow.
  branch,     ///< (condition)
  otherwise,  ///< (branch)
  join,       ///< (branch, value if it was taken, value if not)
  loop,       ///< (test*). `name` is its pragma, if it has one.
  carry,      ///< (first, next*): a value that changes from one round of its loop to the next.
  test,       ///< (condition). Its loop ends here if that is false.
  after,      ///< (loop, value): what that value was when the loop ended.

  reduce,  ///< (term), by the built-in `name`. If the term is opaque, (what must have run before it...).
  scan,    ///< The same, over the group's members up to this one. If `number` is 1, this one is left out.
  output,  ///< (value), which becomes the element of operand `number`.
  opaque,  ///< (what must have run before it...)
};

/// The axes that `along(...)` names, for a call of any rank. With none, the kernel's reduce_axes hold.
struct Along {
  std::uint32_t from_start = 0;  ///< Bit k is set for axis k,
  std::uint32_t from_end = 0;    ///< and here for axis -1 - k.

  [[nodiscard]] bool empty() const { return (from_start | from_end) == 0; }
  /// As they were written, though perhaps in another order.
  [[nodiscard]] std::vector<int> axes() const;
  /// Throws unless the axis is a constant that some call may have, and is new.
  void add(std::optional<std::int64_t> axis, lex::Location where);
  auto operator<=>(const Along&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Instruction {
  Op op = Op::constant;
  std::vector<Id> inputs{};
  std::string_view name{};
  std::int64_t number = 0;
  /// Unset if it has no value, or until the operands' types are known.
  std::optional<DType> type{};
  /// Until then, a value whose type it takes. That value is not read.
  Id like = none;
  /// For an opaque statement or term, its position in OpaqueText::pieces.
  int opaque = none;
  Id scope = none;
  lex::Location where{};
  std::string_view label{};  ///< The variable that first held it.
  Along along{};             ///< For a reduction or a scan.

  [[nodiscard]] bool is_leaf() const { return op <= Op::size; }
  [[nodiscard]] bool is(Op wanted, std::string_view wanted_name) const {
    return op == wanted && name == wanted_name;
  }
  /// Whether its last input is defined later than it is.
  [[nodiscard]] bool looks_ahead() const { return op == Op::loop || op == Op::carry || op == Op::update; }
};

struct Operand {
  std::string name;
  OperandKind kind = OperandKind::automatic;
  std::optional<DType> type{};
};

struct Scalar {
  std::string name;
  DType type = DType::f32;
};

struct Program {
  std::shared_ptr<const lex::Source> source;  ///< What names and locations point into.
  /// Whether an operand's name stands for its element. If not, it is `xk`, and the element is `*xk`.
  bool is_named = false;
  std::vector<Operand> operands{};
  std::vector<Scalar> scalars{};
  std::vector<Instruction> code{};
  std::shared_ptr<const OpaqueText> opaque_text{};  ///< Null if all was understood.

  [[nodiscard]] Id size() const { return static_cast<Id>(code.size()); }
  const Instruction& operator[](Id id) const { return code[id]; }
  [[nodiscard]] const Opaque& opaque_of(Id id) const { return opaque_text->pieces[code[id].opaque]; }
  /// The operand that a load, a store or the like reaches.
  [[nodiscard]] int table_of(Id access) const {
    return static_cast<int>(code[code[access].inputs[0]].number);
  }
  /// The value of an integer constant.
  [[nodiscard]] std::optional<std::int64_t> integer(Id id) const;
  /// Whether the instruction is in that scope, at any depth. All are in `none`.
  [[nodiscard]] bool is_within(Id id, Id scope) const;
};

constexpr bool is_access(Op op) { return op >= Op::contains && op <= Op::update; }
/// Whether it combines the terms of several elements.
constexpr bool is_collective(Op op) { return op == Op::reduce || op == Op::scan; }
constexpr bool is_scope(Op op) {
  return op == Op::branch || op == Op::otherwise || op == Op::loop || op == Op::update;
}

/// The operands that are `indexed_out` or `raw_out`.
std::uint32_t written_tables(const Program& program);

/// Whether it gives the same value wherever it stands, and does nothing else but perhaps fault.
bool is_pure(const Program& program, const Instruction& instruction);

/// Whether it changes something that outlives the element, other than an ordinary output.
bool has_effect(const Program& program, const Instruction& instruction);

/// Whether it is a division of integers whose divisor may be 0 or -1.
bool may_trap(const Program& program, const Instruction& instruction);

}  // namespace scalarjit::ir
