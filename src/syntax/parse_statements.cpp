#include "syntax/parser.hpp"

namespace scalarjit::syntax {

Nodes Parser::parse_statement(lex::Range range) {
  at_ = range.first;
  end_ = range.end;
  Nodes nodes;
  statement(nodes);
  if (at_ != end_) decline();
  return nodes;
}

// global = alias | function | specifier* declaration, of constants
Nodes Parser::parse_global(lex::Range range) {
  at_ = range.first;
  end_ = range.end;
  if (tokens_[range.last()].is("}")) return {function()};
  while (next().is_any({"static", "inline", "__device__", "__constant__"})) ++at_;
  if (!starts_type(at_) && !next().is_any({"using", "typedef"})) decline();
  Nodes nodes = parse_statement({at_, end_});
  for (const Node* node : nodes) {
    if (node->kind == NodeKind::variable && (!node->type || !node->type->is_const)) decline();
  }
  return nodes;
}

// statement = block | choice | pragma? loop | jump | alias | declaration | expression? ";"
void Parser::statement(Nodes& into) {
  const Depth depth(depth_);
  check_depth();
  if (take(";")) return;
  if (next().text.starts_with("#pragma")) ++at_;
  if (next().is("{")) return into.push_back(block());
  if (next().is("if")) return into.push_back(choice());
  if (next().is_any({"for", "while", "do"})) return into.push_back(loop());
  if (next().is_any({"return", "break", "continue"})) return into.push_back(jump());
  if (next().is_any({"using", "typedef"})) return into.push_back(alias());
  if (starts_type(at_)) return declaration(into);
  if (next().is("(") && tokens_[at_ + 1].is("void") && tokens_[at_ + 2].is(")")) at_ += 3;
  into.push_back(expression());
  expect(";");
}

const Node* Parser::scoped_statement() {
  const Scopes<Sort>::Scope scope(names_);
  Node node{NodeKind::block, at_};
  statement(node.parts);
  return node.parts.size() == 1 && node.parts[0]->kind == NodeKind::block ? node.parts[0]
                                                                          : make(std::move(node));
}

// block = "{" statement* "}"
const Node* Parser::block() {
  const Scopes<Sort>::Scope scope(names_);
  Node node{NodeKind::block, at_};
  expect("{");
  while (!take("}")) statement(node.parts);
  return make(std::move(node));
}

// choice = "if" "(" expression ")" statement ("else" statement)?
const Node* Parser::choice() {
  Node node{NodeKind::choice, at_++, {in_brackets(), scoped_statement()}};
  if (take("else")) node.parts.push_back(scoped_statement());
  return make(std::move(node));
}

// loop = "for" "(" statement expression? ";" expression? ")" statement
//      | "while" "(" expression ")" statement | "do" statement "while" "(" expression ")" ";"
const Node* Parser::loop() {
  const int keyword = at_;
  if (take("while")) return make({NodeKind::loop, keyword, {in_brackets(), nullptr, scoped_statement()}});
  if (take("do")) {
    const Node* body = scoped_statement();
    expect("while");
    const Node* condition = in_brackets();
    expect(";");
    return make({NodeKind::loop, keyword, {condition, nullptr, body}});
  }
  const Scopes<Sort>::Scope scope(names_);
  Node whole{NodeKind::block, at_++};
  expect("(");
  statement(whole.parts);
  const Node* condition = next().is(";") ? nullptr : expression();
  expect(";");
  const Node* step = next().is(")") ? nullptr : expression();
  expect(")");
  whole.parts.push_back(make({NodeKind::loop, keyword, {condition, step, scoped_statement()}}));
  return make(std::move(whole));
}

// jump = ("return" initializer? | "break" | "continue") ";"
const Node* Parser::jump() {
  Node node{NodeKind::jump, at_++};
  if (tokens_[node.at].is("return") && !next().is(";")) node.parts.push_back(initializer());
  expect(";");
  return make(std::move(node));
}

// declaration = type-name declarator ("," declarator)* ";"
// declarator  = ("&" | "&&")? name ("=" initializer | arguments)?
void Parser::declaration(Nodes& into) {
  TypeName type = type_name();
  if (type.kind == TypeName::Kind::element) decline();
  do {
    type.is_reference = take("&") || take("&&");
    Node node{NodeKind::variable, declared_name(Sort::value), {}, type};
    // `float f(float(v))` and `float f()` declare functions.
    if (next().is("(") && (starts_type(at_ + 1) || tokens_[at_ + 1].is(")"))) decline();
    if (next().is_any({"(", "{"})) {
      node.parts.push_back(make({NodeKind::list, at_, arguments()}));
    } else if (take("=")) {
      node.parts.push_back(initializer());
    }
    into.push_back(make(std::move(node)));
  } while (take(","));
  expect(";");
}

// alias = "using" name "=" type-name ";" | "typedef" type-name name ";"
const Node* Parser::alias() {
  const bool is_typedef = tokens_[at_++].is("typedef");
  const int first = at_;
  if (!is_typedef) {
    ++at_;
    expect("=");
  }
  const TypeName type = type_name();
  if (type.is_const || type.kind == TypeName::Kind::element || type.kind == TypeName::Kind::automatic)
    decline();
  const int name = is_typedef ? at_++ : first;
  expect(";");
  names_.declare(tokens_[name].text, Sort::type);
  return make({NodeKind::alias, name, {}, type});
}

// function = ("template" "<" type-parameter ("," type-parameter)* ">")? specifier* ("void" | type-name) name
//            "(" (parameter ("," parameter)*)? ")" block
const Node* Parser::function() {
  const Scopes<Sort>::Scope scope(names_);
  Node node{NodeKind::function};
  if (take("template")) {
    expect("<");
    do {
      if (!take("class")) expect("typename");
      node.parts.push_back(make({NodeKind::alias, declared_name(Sort::type)}));
    } while (take(","));
    expect(">");
  }
  while (next().is_any(
      {"static", "inline", "constexpr", "__device__", "__host__", "__forceinline__", "__inline__"}))
    ++at_;
  if (!take("void")) node.type = type_name();
  node.at = declared_name(Sort::value);
  expect("(");
  for (bool is_first = true; !take(")"); is_first = false) {
    if (!is_first) expect(",");
    node.parts.push_back(parameter());
  }
  node.parts.push_back(block());
  if (at_ != end_) decline();
  return make(std::move(node));
}

// parameter = type-name ("&" | "&&")? name
const Node* Parser::parameter() {
  TypeName type = type_name();
  type.is_reference = take("&") || take("&&");
  return make({NodeKind::variable, declared_name(Sort::value), {}, type});
}

}  // namespace scalarjit::syntax
