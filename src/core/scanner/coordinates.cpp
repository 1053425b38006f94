#include "core/scanner/coordinates.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "core/expression.hpp"
#include "core/scanner/changes.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/literals.hpp"
#include "core/scanner/words.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit::scanner {
namespace {

/// Locals made of locals double in length at each step.
constexpr std::size_t longest_copy = 1024;
constexpr int deepest_local = 16;
/// Larger numbers go to the rest, so that no sum of terms can overflow.
constexpr std::int64_t largest_factor = 1 << 20;

}  // namespace

bool is_integer_word(const Token& token) {
  return token.is_any({"int", "long", "short", "char", "signed", "unsigned", "bool", "size_t", "int8_t",
                       "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t"});
}

std::optional<FixedLocal> constant_named(const Program& program, int at) {
  constexpr std::size_t most_mentions = 64;
  const Tokens& tokens = program.tokens;
  const Declaration* named = program.declaration_of(at);
  if (named == nullptr || named->kind != Declaration::Kind::variable || named->holds_state ||
      named->name < program.start || !tokens[named->name + 1].is("=") ||
      tokens[tokens[named->name].parent].is_any({"(", "["}) || named->mentions.size() > most_mentions) {
    return {};
  }
  const Phrase value = program.role(named->name + 2).clause;
  const auto only_reads = [&](int mention) {
    return mention > value.last && !may_change_variable(program, *named, {mention, mention});
  };
  if (!tokens[named->name - 1].is_any({",", "&", "&&"}) && !tokens[named->name - 1].is_name()) return {};
  if (value.first != named->name + 2 || !std::ranges::all_of(named->mentions, only_reads)) return {};

  // The type stands before the statement's first name. A member's first value is only a default.
  int word = named->name;
  while (!tokens[word - 1].is_any({";", "{", "}"})) word = tokens.before(word - 1) + 1;
  if (tokens[word - 1].is("{") && tokens[word - 2].is_name() && !is_keyword(tokens[word - 2])) return {};
  FixedLocal constant{{}, value};
  for (; !program.role(word).declares; ++word) {
    if (is_integer_word(tokens[word]) && program.is_built_in(word)) {
      constant.type.append(constant.type.empty() ? "" : " ").append(tokens[word].text);
    } else if (!tokens[word].is_any({"auto", "const", "constexpr", "&", "&&"})) {
      return {};
    }
  }
  return constant;
}

namespace {

class Copier {
 public:
  Copier(const Program& program, const std::vector<OperandKind>& kinds)
      : program_(program), tokens_(program.tokens), kinds_(kinds) {}

  Copy copy;

  void add(Phrase phrase, int depth) {
    for (int at = phrase.first; at <= phrase.last && !copy.inputs.is_opaque; ++at) {
      if (const std::optional<FixedLocal> constant =
              depth < deepest_local ? constant_named(program_, at) : std::nullopt) {
        copy.text += constant->type.empty() ? "(" : fmt::format("static_cast<{}>(", constant->type);
        add(constant->value, depth + 1);
        copy.text += ") ";
        continue;
      }
      copy.inputs.is_opaque =
          !(tokens_[at].is_name() ? note_name(at) : note_sign(at)) || copy.text.size() > longest_copy;
      const bool is_tight = tokens_[at].is_any({"(", "[", "."}) ||
                            tokens_[at + 1].is_any({")", "]", ",", "."}) ||
                            (tokens_[at].is_name() && tokens_[at + 1].opens()) || is_dereference(at);
      copy.text.append(tokens_[at].text).append(is_tight || at == phrase.last ? "" : " ");
    }
  }

 private:
  [[nodiscard]] bool is_dereference(int at) const {
    const auto operand = program_.numbered('x', at + 1);
    return tokens_[at].is("*") && operand && kinds_[*operand] == OperandKind::in;
  }

  bool note_name(int at) {
    const Token& name = tokens_[at];
    if (tokens_[at - 1].is("."))
      return program_.numbered('x', at - 2) && name.is_any({"extent", "size", "contains"});
    if (!program_.is_built_in(at)) return false;
    if (const auto operand = program_.numbered('x', at)) {
      copy.inputs.operands |= 1U << *operand;
      if (kinds_[*operand] == OperandKind::in) return tokens_[at - 1].is("*");
      if (tokens_[at + 1].opens()) {
        copy.inputs.tables |= 1U << *operand;
        copy.work += 8;
      }
      return (kinds_[*operand] == OperandKind::indexed && tokens_[at + 1].opens()) ||
             (is_indexed(kinds_[*operand]) && tokens_[at + 1].is("."));
    }
    if (const auto scalar = program_.numbered('s', at)) {
      copy.inputs.scalars |= 1U << *scalar;
      return true;
    }
    if (const auto axis = program_.numbered('i', at); axis && *axis < max_rank) {
      copy.inputs.coordinates |= 1U << *axis;
      return true;
    }
    copy.inputs.uses_flat_index |= name.is("i");
    if (name.is_any({"min", "max", "abs", "wrap", "reflect", "clamp", "floor_div", "floor_mod"})) {
      const Word* word = find_word(name.text);
      copy.work += name.is_any({"wrap", "reflect"}) ? 5 : word->work;  // They are quick within one period.
      return program_.declarations_named(name.text).empty();
    }
    return name.is_any({"i", "extent", "true", "false", "static_cast"}) || is_integer_word(name);
  }

  bool note_sign(int at) {
    const Token& token = tokens_[at];
    if (token.kind == Token::Kind::literal) return integer_value(token).has_value();
    if (token.is_any({"/", "%"})) {
      const bool is_by_literal = integer_value(tokens_[at + 1]).value_or(0) > 0;
      if (!is_by_literal) copy.text += "/ detail::AnyDivisor() ";
      copy.work += is_by_literal ? 3 : 24;
      return true;
    }
    if (token.is_any({"*", "&"}) && !ends_value(tokens_, at - 1)) return is_dereference(at);
    copy.work += takes_value(token) || token.is("?") ? 1 : 0;
    return takes_value(token) || token.is_any({"(", ")", "[", "]", ",", ".", "?", ":"});
  }

  const Program& program_;
  const Tokens& tokens_;
  const std::vector<OperandKind>& kinds_;
};

/// Takes a phrase that is not opaque apart into terms and a rest.
class SumReader {
 public:
  SumReader(const Program& program, const std::vector<OperandKind>& kinds)
      : program_(program), tokens_(program.tokens), kinds_(kinds) {}

  Coordinate sum;
  /// Whether the rest is only plain literals, whose sum no type can wrap.
  bool is_rest_small = true;

  void add_sum(Phrase phrase, std::int64_t factor) {
    std::vector<Phrase> terms;
    for (int at = phrase.first; at <= phrase.last; at = tokens_.after(at)) {
      const Token& token = tokens_[at];
      const bool binds_tightly =
          token.kind != Token::Kind::symbol || token.is_any({"+", "-", "*", "/", "%", "(", "[", "."});
      if (!binds_tightly) return add_rest(phrase, factor);
      if (terms.empty() || (token.is_any({"+", "-"}) && ends_value(tokens_, at - 1)))
        terms.push_back({at, at});
      terms.back().last = tokens_.after(at) - 1;
    }
    for (const Phrase term : terms) {
      const Token& sign = tokens_[term.first];
      add_product({term.first + (sign.is_any({"+", "-"}) ? 1 : 0), term.last},
                  sign.is("-") ? -factor : factor);
    }
  }

 private:
  void add_product(Phrase product, const std::int64_t outer) {
    std::int64_t factor = outer;
    std::vector<Phrase> others;
    for (int at = product.first, first = at; at <= product.last + 1; at = tokens_.after(at)) {
      if (at <= product.last && tokens_[at].is_any({"/", "%"})) return add_rest(product, outer);
      if (at <= product.last && !(tokens_[at].is("*") && ends_value(tokens_, at - 1))) continue;
      const Token& token = tokens_[first];
      const bool is_plain =
          at == first + 1 && token.text.find_first_not_of("0123456789") == std::string_view::npos;
      const auto value =
          static_cast<std::int64_t>(is_plain && token.text.size() < 8 ? integer_value(token).value_or(0) : 0);
      if (value > 0 && std::abs(factor * value) <= largest_factor) {
        factor *= value;
      } else if (!is_plain || !token.is("0") || product.first != product.last) {
        others.push_back({first, at - 1});
      } else {
        return;
      }
      first = at + 1;
    }
    if (others.empty()) return add_multiple(factor);
    if (others.size() > 1) return add_rest(product, factor);
    add_factor(others[0], factor);
  }

  void add_factor(Phrase phrase, std::int64_t factor) {
    const int at = phrase.first;
    if (tokens_[at].is("(") && tokens_[at].partner == phrase.last)
      return add_sum({at + 1, phrase.last - 1}, factor);
    if (tokens_[at + 1].is("(") && tokens_[at + 1].partner == phrase.last &&
        add_cast(tokens_[at].text, {at + 2, phrase.last - 1}, factor))
      return;
    if (tokens_[at].is("(") && tokens_[at].partner == at + 2 &&
        add_cast(tokens_[at + 1].text, {at + 3, phrase.last}, factor))
      return;
    if (at != phrase.last) return add_rest(phrase, factor);
    if (const std::optional<FixedLocal> constant = constant_named(program_, at)) {
      if (!add_cast(constant->type, constant->value, factor)) add_rest(phrase, factor);
    } else if (const auto axis = program_.numbered('i', at); axis || tokens_[at].is("i")) {
      sum.terms[axis ? static_cast<int>(*axis) : flat_index] += factor;
      ++terms_added_;
    } else {
      add_rest(phrase, factor);
    }
  }

  /// False if converting to the type may change a sum.
  bool add_cast(std::string_view type, Phrase value, std::int64_t factor) {
    const bool is_narrow = type == "int" || type == "int32_t";
    if (!is_narrow && !type.empty() && type != "int64_t" && type != "long" && type != "long long")
      return false;
    const int terms_before = terms_added_;
    add_sum(value, factor);
    sum.is_narrowed |= is_narrow && terms_added_ != terms_before;
    return true;
  }

  void add_multiple(std::int64_t value) {
    const std::int64_t bits = sum.rest_multiple | value;
    sum.rest_multiple = bits & -bits;
  }

  void add_rest(Phrase phrase, std::int64_t factor) {
    sum.rest |= copy_phrase(program_, kinds_, phrase).inputs;
    is_rest_small = false;
    add_multiple(factor);
  }

  const Program& program_;
  const Tokens& tokens_;
  const std::vector<OperandKind>& kinds_;
  int terms_added_ = 0;
};

}  // namespace

Copy copy_phrase(const Program& program, const std::vector<OperandKind>& kinds, Phrase phrase) {
  Copier copier(program, kinds);
  copier.add(phrase, 0);
  return copier.copy;
}

Coordinate read_coordinate(const Program& program, const std::vector<OperandKind>& kinds, Phrase phrase) {
  const Copy copy = copy_phrase(program, kinds, phrase);
  SumReader reader(program, kinds);
  if (!copy.inputs.is_opaque) reader.add_sum(phrase, 1);
  // In 32 bits, a rest of any size could make the sum wrap in the middle of a row.
  if (copy.inputs.is_opaque || (reader.sum.is_narrowed && !reader.is_rest_small)) {
    return {.terms = {}, .rest = copy.inputs, .rest_multiple = 1, .work = copy.work};
  }
  reader.sum.work = copy.work;
  return reader.sum;
}

}  // namespace scalarjit::scanner
