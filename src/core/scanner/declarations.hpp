#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "core/scanner/tokens.hpp"

namespace scalarjit::scanner {

/// Whether the token is a keyword that a value follows, such as `return`, and so is no type and no function.
bool is_keyword(const Token& token);

/// Whether the token is `auto`, or a word of a type that the language or the prelude provides.
bool is_known_type(const Token& token);

/// The `<` that the `>` at `close` would end if they held template arguments, or `nowhere`.
int template_start(const Tokens& tokens, int close);

/// Whether there is a reference to something mutable among the tokens in (open, close).
bool has_mutable_reference(const Tokens& tokens, int open, int close);

/// A set of a call's arguments: bit k stands for argument k.
using Arguments = std::uint64_t;
inline constexpr Arguments all_arguments = ~Arguments{0};

/// The argument of the bracket at `open` that holds the token at `position`. In doubt, all of them.
Arguments argument_at(const Tokens& tokens, int open, int position);

/// The last token that can see the name declared at `declarator`. In doubt, an earlier one.
int scope_end(const Tokens& tokens, int declarator);

using Names = std::set<std::string_view>;

/// One of the user's two texts.
struct Unit {
  Tokens tokens;
  /// For each token, whether it is the name that a declaration introduces.
  std::vector<bool> declares{};
};

/// Both texts, which it borrows, and the names that they define in any scope.
struct Program {
  Program(std::string_view preamble_text, std::string_view expression_text);

  Unit preamble;
  Unit expression;
  Names macros;
  /// Functions and types: the names that template arguments may follow.
  Names templates;
  /// Every declared name, and the arguments that calling it could change.
  std::map<std::string_view, Arguments> written_arguments;
  /// Whether the code may declare a mutable reference, and whether a macro may write to an argument. With
  /// neither, every call only reads.
  bool binds_references = false;
  bool macros_write = false;
};

}  // namespace scalarjit::scanner
