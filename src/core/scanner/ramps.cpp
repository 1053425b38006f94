#include "core/scanner/ramps.hpp"

#include <cstdlib>
#include <optional>

#include "core/scanner/coordinates.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/literals.hpp"
#include "scalarjit/strided_shape.hpp"

namespace scalarjit::scanner {
namespace {

/// Each stage is one more test for every cell.
constexpr std::size_t most_stages = 10;
/// At a faster pace a cell's elements lie far apart, and at a slower one they take many tests to sort out.
constexpr std::int64_t fastest_pace = 8;
constexpr std::int64_t largest_divisor = 8;

/// Takes a coordinate apart from the outside in. It knows only operations whose result grows by at most a
/// known multiple of what their argument does, whatever the types and the other arguments are.
class RampReader {
 public:
  RampReader(const Program& program, const std::vector<OperandKind>& kinds, int index)
      : program_(program), tokens_(program.tokens), kinds_(kinds), index_(index) {}

  std::optional<Ramp> read(Phrase whole) {
    for (std::optional<Phrase> phrase = whole; phrase && ramp_.stages.size() < most_stages;) {
      while (tokens_[phrase->first].is("(") && tokens_[phrase->first].partner == phrase->last)
        phrase = inside(phrase->first);
      ramp_.stages.push_back(copy_phrase(program_, kinds_, *phrase).text);
      ramp_.steps.push_back(1);
      if (phrase->first != phrase->last) {
        const int sign = loosest_sign(*phrase);
        phrase = sign == nowhere ? unwrap(*phrase) : split(*phrase, sign);
      } else if (const std::optional<FixedLocal> local = constant_named(program_, phrase->first)) {
        phrase = local->value;
      } else {
        return ramp_;
      }
    }
    return {};
  }

 private:
  [[nodiscard]] Phrase inside(int open) const { return {open + 1, tokens_[open].partner - 1}; }

  /// Whether the token opens the brackets of a cast such as `(unsigned int)`.
  [[nodiscard]] bool starts_cast(int open) const {
    return tokens_[open].is("(") && is_integer_word(tokens_[open + 1]) &&
           is_integer_word(tokens_[tokens_[open].partner - 1]);
  }

  /// The next token outside brackets, past the angle brackets of a static_cast too.
  [[nodiscard]] int after(int at) const {
    if (!tokens_[at].is("static_cast")) return tokens_.after(at);
    while (at < tokens_.size() && !tokens_[at].is("(")) ++at;
    return at;
  }

  /// The binary operator that is applied last, or else any that binds more loosely than a shift.
  [[nodiscard]] int loosest_sign(Phrase phrase) const {
    int loosest = nowhere;
    int loosest_level = 0;
    for (int at = phrase.first; at <= phrase.last; at = after(at)) {
      const Token& token = tokens_[at];
      if (at == phrase.first || token.kind != Token::Kind::symbol || token.is_any({"(", "[", "."}) ||
          !ends_value(tokens_, at - 1)) {
        continue;
      }
      const int level = token.is_any({"*", "/", "%"}) ? 1
                        : token.is_any({"+", "-"})    ? 2
                        : token.is_any({"<<", ">>"})  ? 3
                                                      : 4;
      if (level < loosest_level) continue;
      loosest = at;
      loosest_level = level;
    }
    return loosest;
  }

  /// Whether the phrase is free of the index. If so, it counts among the ramp's other inputs.
  bool stays(Phrase phrase) {
    const Inputs inputs = copy_phrase(program_, kinds_, phrase).inputs;
    if (inputs.is_opaque ||
        (index_ == flat_index ? inputs.uses_flat_index : (inputs.coordinates >> index_ & 1U) != 0))
      return false;
    ramp_.others |= inputs;
    return true;
  }

  /// Its value if it is a small literal, and otherwise 0.
  [[nodiscard]] std::int64_t literal_in(Phrase phrase) const {
    const std::uint64_t value =
        phrase.first == phrase.last ? integer_value(tokens_[phrase.first]).value_or(0) : 0;
    return value < 1U << 30 ? static_cast<std::int64_t>(value) : 0;
  }

  std::optional<Phrase> scale(Phrase inner, std::int64_t factor) {
    for (std::size_t k = ramp_.quotients; k < ramp_.steps.size(); ++k) {
      ramp_.steps[k] *= factor;
      if (factor == 0 || std::abs(ramp_.steps[k]) > fastest_pace) return {};
    }
    return inner;
  }

  std::optional<Phrase> divide(Phrase dividend, std::int64_t divisor) {
    if (divisor == 1) return dividend;
    if (divisor == 0 || divisor > largest_divisor || ramp_.divisor > 1) return {};
    ramp_.divisor = static_cast<int>(divisor);
    ramp_.quotients = static_cast<int>(ramp_.stages.size());
    return dividend;
  }

  Phrase bend(Phrase inner) {
    ramp_.bending.push_back(static_cast<int>(ramp_.stages.size()) - 1);
    return inner;
  }

  Phrase repeat(Phrase inner, Phrase period) {
    ramp_.repeats = true;
    ramp_.period = literal_in(period);
    return bend(inner);
  }

  std::optional<Phrase> split(Phrase phrase, int at) {
    const Token& sign = tokens_[at];
    const Phrase left{phrase.first, at - 1};
    const Phrase right{at + 1, phrase.last};
    const bool is_left = stays(right);
    if (!is_left && !stays(left)) return {};
    if (sign.is_any({"+", "-"})) return is_left ? left : scale(right, sign.is("+") ? 1 : -1);
    if (sign.is("*")) return is_left ? scale(left, literal_in(right)) : scale(right, literal_in(left));
    if (!is_left) return {};
    if (sign.is("%")) return repeat(left, right);
    const std::int64_t number = literal_in(right);
    if (sign.is("/")) return divide(left, number);
    if (!sign.is_any({"<<", ">>"}) || number == 0 || number > 3) return {};
    return sign.is("<<") ? scale(left, 1 << number) : divide(left, 1 << number);
  }

  /// For a sign, a cast or a call.
  std::optional<Phrase> unwrap(Phrase phrase) {
    const Token& head = tokens_[phrase.first];
    if (head.is_any({"+", "-"})) return scale({phrase.first + 1, phrase.last}, head.is("+") ? 1 : -1);
    if (starts_cast(phrase.first)) return Phrase{head.partner + 1, phrase.last};
    const int open = after(phrase.first);
    if (!tokens_[open].is("(") || tokens_[open].partner != phrase.last) return {};

    std::vector<Phrase> arguments = {inside(open)};
    for (int at = open + 1; at < phrase.last; at = tokens_.after(at)) {
      if (!tokens_[at].is(",")) continue;
      arguments.back().last = at - 1;
      arguments.push_back({at + 1, phrase.last - 1});
    }
    if (head.is_any({"min", "max"}) && stays(arguments.front()))
      std::swap(arguments.front(), arguments.back());
    for (std::size_t k = 1; k < arguments.size(); ++k) {
      if (!stays(arguments[k])) return {};
    }
    if (head.is_any({"wrap", "floor_mod"})) return repeat(arguments.front(), arguments.back());
    if (head.is("floor_div")) return divide(arguments.front(), literal_in(arguments.back()));
    if (head.is_any({"reflect", "clamp", "min", "max", "abs"})) return bend(arguments.front());
    if (head.is("static_cast") || is_integer_word(head)) return arguments.front();
    return {};
  }

  const Program& program_;
  const Tokens& tokens_;
  const std::vector<OperandKind>& kinds_;
  int index_;
  Ramp ramp_;
};

}  // namespace

std::map<int, Ramp> read_ramps(const Program& program, const std::vector<OperandKind>& kinds, Phrase phrase) {
  const Inputs inputs = copy_phrase(program, kinds, phrase).inputs;
  std::map<int, Ramp> ramps;
  for (int index = flat_index; index < max_rank && !inputs.is_opaque; ++index) {
    if (index == flat_index ? !inputs.uses_flat_index : (inputs.coordinates >> index & 1U) == 0) continue;
    if (std::optional<Ramp> ramp = RampReader(program, kinds, index).read(phrase))
      ramps[index] = *std::move(ramp);
  }
  return ramps;
}

}  // namespace scalarjit::scanner
