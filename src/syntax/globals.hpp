#pragma once

#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "syntax/parser.hpp"

namespace scalarjit::syntax {

/// A name that the preamble declares, or may declare.
struct Global {
  int name = lex::nowhere;
  lex::Range declaration{};
  int parameters = lex::nowhere;  ///< The `(` of a function.
  bool is_nested = false;         ///< Whether it is in a named namespace that no using-directive opens.
  const Node* tree = nullptr;     ///< Null if it is outside the subset.
};

/// The preamble's names. Of a declaration that the parser declines, it lists every name that could be new.
class Globals {
 public:
  Globals(const lex::Tokens& tokens, lex::Range preamble, Parser& parser);

  [[nodiscard]] std::span<const Global> named(std::string_view name) const;
  [[nodiscard]] const auto& all() const { return by_name_; }

  /// The declarations that code can use without naming them: operators, and members that are defined apart.
  std::vector<lex::Range> unnamed;
  /// A token that may change what any statement means, such as an operator for `half` or an `#include`.
  int wildcard = lex::nowhere;

 private:
  void add_declined(lex::Range declaration, bool is_nested);
  bool add_function(lex::Range declaration, int first, Global global);
  void add_other(lex::Range declaration, int first, Global global);
  void add(int name, Global global);

  const lex::Tokens& tokens_;
  bool opens_namespaces_;
  std::unordered_map<std::string_view, std::vector<Global>> by_name_;
  std::vector<std::string_view> latest_;
};

}  // namespace scalarjit::syntax
