#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "syntax/provided.hpp"

// Opaque text is not parsed, so what its names mean can only be guessed. This folder guesses only where a
// wrong guess costs speed or ends in a compile error. All that a result depends on follows from which names
// are spelt.

namespace scalarjit::opaque {

using lex::nowhere;
using lex::Range;

/// The opaque statements of a text, with the part of the preamble that they can reach.
class Context {
 public:
  Context(const ir::Program& own_program, const syntax::Globals& own_globals,
          std::span<const Range> statements);

  /// Whether it is a name that is looked up: no keyword, no member, and not part of a qualified name.
  [[nodiscard]] bool is_free_name(int at) const;
  /// Whether the code seems to declare the name here.
  [[nodiscard]] bool declares(int at) const;
  /// Where a statement seems to declare the local that this name refers to, or `nowhere`.
  [[nodiscard]] int local_of(int at) const;
  /// What the name would stand for if no local hid it.
  [[nodiscard]] std::optional<syntax::Provided> spelt(int at) const;
  /// Whether nothing of the user's seems to hide the library's or CUDA's meaning of this name.
  [[nodiscard]] bool is_ours(int at) const;
  [[nodiscard]] bool is_type(int at) const;
  /// Whether the `&` or `&&` at `at` seems to declare a reference that is not const.
  [[nodiscard]] bool is_mutable_reference(int at) const;
  /// Whether the token ends an operand, so that a `*` or `&` after it has two.
  [[nodiscard]] bool ends_value(int at) const;
  /// The name that the bracket at `open` calls, perhaps past template arguments, or else the token before it.
  [[nodiscard]] int callee_of(int open) const;

  const ir::Program& program;
  const lex::Tokens& tokens;
  const syntax::Globals& globals;
  /// The declarations that the statements name, directly or through others.
  std::vector<Range> helpers;
  /// Whether any of this code can bind a reference that is not const. If not, a call only reads its
  /// arguments.
  bool binds_references = false;

 private:
  void find_helpers(std::span<const Range> statements);
  void find_types(Range range);
  [[nodiscard]] bool starts_declaration(int at) const;

  std::unordered_set<std::string_view> types_;
  std::unordered_map<std::string_view, std::vector<Range>>
      locals_;  ///< Each from its name to its scope's end.
};

}  // namespace scalarjit::opaque
