#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/scanner/tokens.hpp"

namespace scalarjit::scanner {

/// A set of a call's arguments: bit k stands for argument k.
using Arguments = std::uint64_t;
inline constexpr Arguments all_arguments = ~Arguments{0};

/// A name that the user's text introduces.
struct Declaration {
  enum class Kind : std::uint8_t { variable, function, type };

  Kind kind = Kind::variable;
  int name = nowhere;
  int scope_end = nowhere;  ///< The last token that can see it. In doubt, an earlier one.
  /// For a function, or a variable that holds a lambda: the `(` of its parameters and the `{` of its body.
  int parameters = nowhere;
  int body = nowhere;
  /// For a variable that is a number or an array of them, or an alias of a number's type: that type's last
  /// word, with aliases followed.
  int number_type = nowhere;
  bool is_fixed = false;     ///< It is such a variable, and const.
  bool is_global = false;    ///< It stands in the preamble, outside every function and class.
  bool holds_state = false;  ///< It is a variable that outlives one element's run.
  std::vector<int> mentions{};

  [[nodiscard]] bool is_number() const { return number_type != nowhere; }
};

/// What is known about one token of a program.
struct Role {
  /// The index of the declaration that introduces this name, or else that it refers to.
  int declaration = nowhere;
  bool declares = false;
  /// False in the helpers of the preamble that the expression cannot reach.
  bool is_used = true;
  /// Whether running this may have an effect beyond ordinary outputs and locals. It errs towards true.
  bool has_effect = false;
  /// Whether it is part of a lookup whose coordinates the scanner follows. The planner counts their work
  /// itself.
  bool is_coordinate = false;
  /// The last token of the statement that starts here, if one does.
  int statement_end = nowhere;
  /// The stretch around it that commas, semicolons and brackets bound, and on the left assignments too.
  Phrase clause;
  /// Which argument of the bracket around it holds it. In doubt, `nowhere`.
  int argument = nowhere;
};

/// The code that a compiler sees, with macros expanded: the preamble, a `;`, and from `start` on the
/// expression.
struct Program {
  Program(const std::vector<Token>& preamble, const std::vector<Token>& expression);

  /// Any position is allowed.
  [[nodiscard]] const Role& role(int at) const { return at >= 0 && at < tokens.size() ? roles[at] : no_role; }
  /// The declaration of the user's that the name at `at` introduces or refers to, if there is one in scope.
  [[nodiscard]] const Declaration* declaration_of(int at) const {
    return role(at).declaration == nowhere ? nullptr : &declarations[role(at).declaration];
  }
  /// The indices of the declarations of a name, in any scope.
  [[nodiscard]] const std::vector<int>& declarations_named(std::string_view name) const;
  /// Whether the name at `at` is one of ours or of CUDA's: no member, and hidden by nothing of the user's.
  [[nodiscard]] bool is_built_in(int at) const;
  /// The k of a built-in name such as `xk`.
  [[nodiscard]] std::optional<unsigned> numbered(char letter, int at) const;

  Tokens tokens;
  int start = 0;
  std::vector<Role> roles;
  std::vector<Declaration> declarations;
  std::unordered_map<std::string_view, std::vector<int>> declarations_by_name;
  /// For each name that used code declares, the arguments that calling it could change.
  std::unordered_map<std::string_view, Arguments> written_arguments;
  /// Whether used code may declare a mutable reference. Without one, every call only reads.
  bool binds_references = false;
  /// Whether a used class may keep one, as a member or by way of a constructor.
  bool has_reference_members = false;
  /// Whether the text gives an operator other than `()` a meaning of its own.
  bool defines_operators = false;
  /// Whether such an operator may change what it is given.
  bool operators_bind_references = false;
  /// Whether the compiler may see text that is not here, so that nothing is certain.
  bool has_unread_text = false;

  static constexpr Role no_role{};
};

/// The k of a name such as `xk`.
std::optional<unsigned> number_after(char letter, std::string_view name);

/// Whether the name has the form of an operand, a scalar or an index.
bool is_provided(std::string_view name);

}  // namespace scalarjit::scanner
