#include "syntax/parser.hpp"

namespace scalarjit::syntax {

// expression = assignment ("," assignment)*
const Node* Parser::expression() {
  const Node* left = assignment();
  while (next().is(",")) left = make({NodeKind::binary, at_++, {left, assignment()}});
  return left;
}

// assignment = binary ("?" expression ":" assignment | assignment-operator initializer)?
const Node* Parser::assignment() {
  const Depth depth(depth_);
  check_depth();
  const Node* left = binary(1);
  const int sign = at_;
  if (next().assigns()) return make({NodeKind::assignment, at_++, {left, initializer()}});
  if (!take("?")) return left;
  const Node* first = expression();
  expect(":");
  return make({NodeKind::conditional, sign, {left, first, assignment()}});
}

// binary = unary (binary-operator unary)*, grouped by precedence
const Node* Parser::binary(int loosest) {
  const Node* left = unary();
  for (int level = 0; (level = precedence_of(next())) >= loosest;)
    left = make({NodeKind::binary, at_++, {left, binary(level + 1)}});
  return left;
}

// unary = (unary-operator | "++" | "--" | "(" type-name ")") unary | postfix
const Node* Parser::unary() {
  // `(float(v) + 1)` starts like a cast too.
  const bool is_cast =
      next().is("(") && starts_type(at_ + 1) && !tokens_.has_any(tokens_.inside(at_), {"(", "{"});
  if (!is_cast && !next().is_any({"+", "-", "!", "~", "*", "&", "++", "--"})) return postfix();
  const Depth depth(depth_);
  check_depth();
  const int sign = at_++;
  if (!is_cast)
    return make({tokens_[sign].is_any({"++", "--"}) ? NodeKind::prefix : NodeKind::unary, sign, {unary()}});
  const TypeName type = type_name();
  expect(")");
  return make({NodeKind::cast, sign, {unary()}, type});
}

// postfix = primary ("++" | "--" | ("." | "->") name arguments)?
const Node* Parser::postfix() {
  const Node* object = primary();
  if (next().is_any({"++", "--"})) return make({NodeKind::postfix, at_++, {object}});
  if (!take(".") && !take("->")) return object;
  const int member = at_++;
  if (!next().is("(")) decline();
  Nodes parts = arguments();
  parts.insert(parts.begin(), object);
  return make({NodeKind::member, member, std::move(parts)});
}

// primary = literal | "(" expression ")" | plain-type arguments | "static_cast" type-argument "(" expression
// ")"
//         | name (type-argument? arguments | "[" expression "]")?
const Node* Parser::primary() {
  const int first = at_;
  if (next().kind == lex::Token::Kind::literal) return make({NodeKind::literal, at_++});
  if (next().is("(")) return in_brackets();
  if (take("static_cast")) {
    const TypeName type = type_argument();
    return make({NodeKind::cast, first, {in_brackets()}, type});
  }
  if (starts_type(at_)) {
    const TypeName type = plain_type();
    return make({NodeKind::cast, first, arguments(), type});
  }
  if (!next().is_name() || next().is_keyword()) decline();
  ++at_;
  if (take("[")) {
    const Node* position = expression();
    expect("]");
    return make({NodeKind::subscript, first, {position}});
  }
  // `a < T(b)` compares.
  const bool has_type = next().is("<") && starts_type(at_ + 1) &&
                        (tokens_[at_ + 1].is("decltype") || !tokens_[at_ + 2].opens());
  const std::optional<TypeName> type = has_type ? std::optional(type_argument()) : std::nullopt;
  if (next().is("(")) return make({NodeKind::call, first, arguments(), type});
  if (type) decline();
  return make({NodeKind::name, first});
}

// initializer = assignment | "{" (assignment ("," assignment)*)? "}"
const Node* Parser::initializer() {
  return next().is("{") ? make({NodeKind::list, at_, arguments()}) : assignment();
}

// arguments = "(" (assignment ("," assignment)*)? ")", or the same in braces
Nodes Parser::arguments() {
  if (!next().is_any({"(", "{"})) decline();
  const int close = tokens_[at_++].partner;
  Nodes items;
  while (at_ != close) {
    if (!items.empty()) expect(",");
    items.push_back(assignment());
  }
  ++at_;
  return items;
}

const Node* Parser::in_brackets() {
  expect("(");
  const Node* inner = expression();
  expect(")");
  return inner;
}

}  // namespace scalarjit::syntax
