#include "syntax/globals.hpp"

#include <utility>

#include "lex/statements.hpp"

namespace scalarjit::syntax {

Globals::Globals(const lex::Tokens& tokens, lex::Range preamble, Parser& parser)
    : tokens_(tokens), opens_namespaces_(lex::Tokens::find(preamble, [&](int at) {
                                           return tokens[at].is("using") && tokens[at + 1].is("namespace");
                                         }) != lex::nowhere) {
  for (const lex::Range declaration : split_declarations(tokens, preamble)) {
    latest_.clear();
    try {
      for (const Node* node : parser.parse_global(declaration)) {
        const int parameters = node->kind == NodeKind::function ? node->at + 1 : lex::nowhere;
        add(node->at, {.declaration = declaration, .parameters = parameters, .tree = node});
        if (node->kind == NodeKind::alias) latest_.pop_back();
      }
    } catch (const Declined&) {
      add_declined(declaration, false);
    }
    for (const std::string_view name : latest_) parser.hide(name);
  }
}

std::span<const Global> Globals::named(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::span<const Global>() : found->second;
}

void Globals::add(int name, Global global) {
  global.name = name;
  by_name_[tokens_[name].text].push_back(global);
  latest_.push_back(tokens_[name].text);
}

void Globals::add_declined(lex::Range declaration, bool is_nested) {
  const lex::Token& start = tokens_[declaration.first];
  if (start.text.starts_with("#include")) wildcard = declaration.first;
  const int first = skip_template_head(tokens_, declaration.first);
  const int open = tokens_[declaration.last()].partner;
  const bool is_namespace =
      open != lex::nowhere &&
      (tokens_.has_any({first, std::min(first + 2, open)}, {"namespace"}) || tokens_[open - 2].is("extern"));
  const Global global{.declaration = declaration, .is_nested = is_nested};
  if (is_namespace || (start.is_directive() && start.opens())) {
    // A using-directive in the expression may bring these names out, so they count too.
    const bool is_closed =
        tokens_[first].is("namespace") && tokens_[first + 1].is_name() && !opens_namespaces_;
    for (const lex::Range inner : split_declarations(tokens_, tokens_.inside(open)))
      add_declined(inner, is_nested || is_closed);
    add_other({first, open}, first, global);
  } else if (!add_function(declaration, first, global)) {
    add_other(declaration, first, global);
  }
}

/// False unless it is surely a function with a body.
bool Globals::add_function(lex::Range declaration, int first, Global global) {
  if (!tokens_[declaration.last()].is("}")) return false;
  for (int at = first; at < declaration.end; at = tokens_.after(at)) {
    if (tokens_[at].is("operator")) {
      unnamed.push_back(declaration);
      const auto is_own_class = [&](int each) {
        return std::ranges::any_of(named(tokens_[each].text), [&](const Global& other) {
          return tokens_[other.name - 1].is_any({"struct", "class", "enum", "union"});
        });
      };
      const lex::Range head{first, tokens_[declaration.last()].partner};
      if (lex::Tokens::find(head, is_own_class) == lex::nowhere) wildcard = at;
      return true;
    }
    if (!tokens_[at].is("(") || tokens_[at - 1].is_keyword()) continue;
    if (!tokens_[at - 1].is_name() || tokens_[at - 2].is_any({"::", "~"})) {
      unnamed.push_back(declaration);
      return tokens_[at - 1].is_name();
    }
    global.parameters = at;
    add(at - 1, global);
    return true;
  }
  return false;
}

void Globals::add_other(lex::Range declaration, int first, Global global) {
  bool has_type = false;  // Until then, a name is that of the type.
  bool leaks = false;     // The braces of an enum or a union may declare names outside them.
  bool is_value = false;  // After `=`.
  for (int at = first; at < declaration.end; at = tokens_.after(at)) {
    const lex::Token& token = tokens_[at];
    is_value = token.is("=") || (is_value && !token.is(","));
    leaks |= token.is_any({"enum", "union"});
    has_type |= is_type_keyword(token) || token.is_any({"auto", "void", "decltype", "struct", "class", "enum",
                                                        "union", "using", "namespace"});
    const bool follows_name = !latest_.empty() && latest_.back().data() == tokens_[at - 1].text.data();
    if (is_value || token.is("[") || (token.is("(") && follows_name) || (token.is("{") && !leaks)) continue;
    for (int inner = at; inner < tokens_.after(at); ++inner) {
      if (tokens_[inner].is_name() && !tokens_[inner].is_keyword() && std::exchange(has_type, true))
        add(inner, global);
    }
  }
}

}  // namespace scalarjit::syntax
