#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "syntax/scopes.hpp"
#include "syntax/tree.hpp"

namespace scalarjit::syntax {

/// Reads the subset of C++ by recursive descent, with a function for each rule. It resolves no name, and
/// knows of one only whether it is a type. The trees last as long as it does.
class Parser {
 public:
  explicit Parser(const lex::Tokens& tokens) : tokens_(tokens) {}

  /// Each of these reads the whole range, or throws Declined. A declaration gives a node for each name.
  Nodes parse_statement(lex::Range range);
  Nodes parse_global(lex::Range range);

  /// Tells it of a name that it has not seen declared, and that is no type.
  void hide(std::string_view name) { names_.declare(name, Sort::value); }

 private:
  enum class Sort : std::uint8_t { value, type };

  // parse_statements.cpp
  void statement(Nodes& into);
  const Node* scoped_statement();
  const Node* block();
  const Node* choice();
  const Node* loop();
  const Node* jump();
  void declaration(Nodes& into);
  const Node* alias();
  const Node* function();
  const Node* parameter();

  // parse_expressions.cpp
  const Node* expression();
  const Node* assignment();
  const Node* binary(int loosest);
  const Node* unary();
  const Node* postfix();
  const Node* primary();
  const Node* initializer();
  Nodes arguments();
  const Node* in_brackets();

  // parser.cpp
  [[nodiscard]] bool starts_type(int at) const;
  TypeName type_name();
  TypeName plain_type();
  DType integer_type();
  TypeName type_argument();
  int declared_name(Sort sort);

  [[nodiscard]] const lex::Token& next() const { return tokens_[at_ < end_ ? at_ : lex::nowhere]; }
  bool take(std::string_view wanted);
  void expect(std::string_view wanted);
  [[noreturn]] void decline() const { throw Declined{std::min(at_, end_ - 1)}; }
  /// Declines once the nesting is so deep that the stack might not hold it.
  void check_depth() const;
  const Node* make(Node node) { return &nodes_.emplace_back(std::move(node)); }

  const lex::Tokens& tokens_;
  int at_ = 0;
  int end_ = 0;
  int depth_ = 0;
  Scopes<Sort> names_;
  std::deque<Node> nodes_;
};

/// Whether it is one of the keywords that name a number's type.
bool is_type_keyword(const lex::Token& token);

}  // namespace scalarjit::syntax
