#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lex/tokens.hpp"
#include "scalarjit/dtype.hpp"

namespace scalarjit::syntax {

/// Thrown for a statement that is outside the subset, or at fault. It is then left to the compiler.
struct Declined {
  int at = lex::nowhere;
};

struct TypeName {
  enum class Kind : std::uint8_t {
    built_in,   ///< `dtype`
    alias,      ///< The name at `at`.
    automatic,  ///< `auto`
    element,    ///< `decltype(*x0)`, with the operand's name at `at`.
  };

  Kind kind = Kind::built_in;
  DType dtype = DType::i32;
  int at = lex::nowhere;
  bool is_const = false;
  bool is_reference = false;
};

/// In brackets are a node's parts, of which those with a `?` may be null or missing.
enum class NodeKind : std::uint8_t {
  literal,
  name,
  unary,        ///< (operand)
  binary,       ///< (left, right), with `&&`, `||` and `,` too
  assignment,   ///< (target, value)
  prefix,       ///< (target), for `++` and `--`
  postfix,      ///< (target)
  conditional,  ///< (condition, first, second)
  cast,         ///< (arguments...), to `type`
  list,         ///< (items...), in braces
  call,         ///< (arguments...), of the name at `at`, with `type` in angle brackets
  subscript,    ///< (position), of the name at `at`
  member,       ///< (object, arguments...), a call of the member at `at`

  block,     ///< (statements...)
  variable,  ///< (value?), named at `at`
  alias,     ///< of `type`, named at `at`. A template's parameter has no type.
  choice,    ///< (condition, statement, otherwise?)
  loop,      ///< (condition?, step?, body), with `for`, `while` or `do` at `at`
  jump,      ///< (value?), with `return`, `break` or `continue` at `at`
  function,  ///< (aliases..., variables..., body), named at `at`. It has no `type` if it is void.
};

struct Node {
  NodeKind kind = NodeKind::literal;
  int at = lex::nowhere;  ///< Its operator, keyword or name.
  std::vector<const Node*> parts{};
  std::optional<TypeName> type{};
};

using Nodes = std::vector<const Node*>;

}  // namespace scalarjit::syntax
