#include "syntax/parser.hpp"

#include "ir/builtins.hpp"

// What statements and expressions share: tokens, names and types.

namespace scalarjit::syntax {
namespace {

constexpr int deepest_rule = 300;

bool is_integer_keyword(const lex::Token& token) {
  return token.is_any({"signed", "unsigned", "char", "short", "int", "long"});
}

}  // namespace

bool is_type_keyword(const lex::Token& token) {
  return is_integer_keyword(token) || token.is_any({"bool", "float", "double"});
}

bool Parser::take(std::string_view wanted) {
  const bool is_next = next().is(wanted);
  at_ += is_next ? 1 : 0;
  return is_next;
}

void Parser::expect(std::string_view wanted) {
  if (!take(wanted)) decline();
}

void Parser::check_depth() const {
  if (depth_ > deepest_rule) decline();
}

int Parser::declared_name(Sort sort) {
  if (!next().is_name() || next().is_keyword()) decline();
  names_.declare(next().text, sort);
  return at_++;
}

bool Parser::starts_type(int at) const {
  const lex::Token& token = tokens_[at];
  if (const Sort* sort = names_.find(token.text)) return *sort == Sort::type;
  return token.is_name() &&
         (is_type_keyword(token) || token.is_any({"const", "constexpr", "auto", "decltype", "complex"}) ||
          ir::find_type(token.text));
}

// type-name = qualifier* plain-type qualifier*
TypeName Parser::type_name() {
  bool is_const = false;
  while (take("const") || take("constexpr")) is_const = true;
  TypeName type = plain_type();
  while (take("const") || take("constexpr")) is_const = true;
  type.is_const = is_const;
  return type;
}

// plain-type = "auto" | integer-type | name | "complex" type-argument | "decltype" "(" "*" name ")"
TypeName Parser::plain_type() {
  if (!starts_type(at_)) decline();
  if (is_integer_keyword(next())) return {.dtype = integer_type()};
  if (names_.find(next().text) != nullptr) return {.kind = TypeName::Kind::alias, .at = at_++};
  if (take("auto")) return {.kind = TypeName::Kind::automatic};
  if (take("decltype")) {
    expect("(");
    expect("*");
    const int name = at_++;
    expect(")");
    return {.kind = TypeName::Kind::element, .at = name};
  }
  if (take("complex")) {
    const TypeName part = type_argument();
    if (part.kind != TypeName::Kind::built_in || (part.dtype != DType::f32 && part.dtype != DType::f64))
      decline();
    return {.dtype = part.dtype == DType::f32 ? DType::c64 : DType::c128};
  }
  const std::optional<DType> dtype = ir::find_type(next().text);
  if (!dtype) decline();
  ++at_;
  return {.dtype = *dtype};
}

// integer-type = ("signed" | "unsigned" | "char" | "short" | "int" | "long")+
DType Parser::integer_type() {
  const int first = at_;
  while (is_integer_keyword(next())) ++at_;
  const auto has = [&](std::string_view word) { return tokens_.has_any({first, at_}, {word}); };
  if (has("unsigned"))
    return has("char") ? DType::u8 : has("short") ? DType::u16 : has("long") ? DType::u64 : DType::u32;
  return has("char") ? DType::i8 : has("short") ? DType::i16 : has("long") ? DType::i64 : DType::i32;
}

// type-argument = "<" type-name ">"
TypeName Parser::type_argument() {
  expect("<");
  const TypeName type = type_name();
  expect(">");
  return type;
}

}  // namespace scalarjit::syntax
