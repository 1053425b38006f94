#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "ir/inputs.hpp"
#include "lex/tokens.hpp"

// Text that the parser declined is opaque: it is printed as it was written. This is all that the IR knows of
// it.

namespace scalarjit::ir {

/// A statement, or the call of a reduction within one.
struct Opaque {
  lex::Range tokens;
  bool is_reduction = false;
  /// The type that goes before it, if it is one declarator of several.
  lex::Range specifiers{};
  /// What it may read or change, and what of that it mentions outside any reduction.
  Inputs reach{};
  Inputs direct{};
  /// The operand whose element it surely assigns without reading it, or -1.
  int assigns = -1;
  /// The operands that it writes by coordinates in statements of their own, and those that it uses otherwise.
  std::uint32_t scatters = 0;
  std::uint32_t other_uses = 0;
  /// A token that may have an effect on anything but locals and operands.
  int effect = lex::nowhere;
  bool may_leave = false;  ///< Whether it may end the element.
  double work = 0;
};

/// For each CUDA function that shares its name with helpers, their lists of parameters. In those, `int`
/// stands for any integer, `double` for any type that may take a real number, and `void*` for the rest.
using Overloads = std::map<std::string, std::set<std::string>>;

struct OpaqueText {
  std::vector<Opaque> pieces;
  /// The token at which the parser first gave up.
  int first_declined = lex::nowhere;
  /// The names in the pieces and the preamble, any of which may hide one of ours.
  std::unordered_set<std::string_view> names;
  /// Those that the preamble surely declares.
  std::unordered_set<std::string_view> globals;
  /// What to print in place of a token, by its position.
  std::map<int, std::string> respellings;
  Overloads overloads;
  bool calls_index = false;
};

}  // namespace scalarjit::ir
