#include "core/scanner/addresses.hpp"

#include <fmt/format.h>

#include <set>

#include "core/dtype.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/literals.hpp"
#include "core/scanner/references.hpp"
#include "core/scanner/uses.hpp"

namespace scalarjit::scanner {
namespace {

/// The size of what a pointer to the element points at, when it is not a number of bytes.
constexpr int whole_element = 0;
constexpr int unknown_size = -1;

int size_of_word(std::string_view word) {
  for (const DType dtype : all_dtypes) {
    if (word == cpp_name_of(dtype)) return size_of(dtype);
  }
  const int lanes = word.back() >= '1' && word.back() <= '4' ? word.back() - '0' : 0;  // As in float4.
  if (lanes > 0) word.remove_suffix(1);
  const Token token{.text = word};
  const int size = token.is_any({"char", "uchar"})                          ? 1
                   : token.is_any({"short", "ushort"})                      ? 2
                   : token.is_any({"int", "uint", "unsigned", "float"})     ? 4
                   : token.is_any({"long", "longlong", "double", "size_t"}) ? 8
                                                                            : 0;
  return size == 0 ? unknown_size : size * std::max(lanes, 1);
}

/// For a pointer or reference type such as `const unsigned char*`.
int pointee_size(const Tokens& tokens, Phrase type) {
  int size = unknown_size;
  for (int at = type.first; at <= type.last; ++at) {
    const Token& word = tokens[at];
    if (word.is_any({"*", "&"})) return size;
    if (!word.is_name()) break;
    if (!word.is_any({"const", "volatile"}) && (!word.is("int") || size == unknown_size))
      size = size_of_word(word.text);
  }
  return unknown_size;
}

/// Whether CUDA's function of this name works only on global or shared memory.
bool needs_memory(std::string_view name) {
  return name.starts_with("atomic") || name.starts_with("__nv_atomic") || name == "__ldg" ||
         (name.size() == 6 && (name.starts_with("__ld") || name.starts_with("__st")));
}

/// Follows one operand's element through references, pointers, casts and the user's functions.
class AddressTracker {
 public:
  AddressTracker(const Program& program, std::string_view operand)
      : program_(program), tokens_(program.tokens), operand_(operand) {}

  SizeNeeded run(const std::vector<int>& mentions) {
    for (const int at : mentions) {
      check_mention(at);
      if (!is_unevaluated(tokens_, at)) follow_use(use_of_element(program_, at), whole_element);
    }
    while (!steps_.empty()) {
      const auto [phrase, size, is_pointer] = steps_.back();
      steps_.pop_back();
      if (is_pointer) {
        follow_pointer(phrase, size);
      } else {
        follow_use(use_of(program_, phrase), size);
      }
    }
    return needed_at_ == nowhere ? SizeNeeded{}
                                 : SizeNeeded{needed_, tokens_[needed_at_].source->complaint(
                                                           tokens_[needed_at_].offset, neighbour_message())};
  }

 private:
  struct Step {
    Phrase phrase;
    int size;
    bool is_pointer;
  };

  [[nodiscard]] std::string neighbour_message() const {
    return fmt::format(
        "{0} gives only its current element, as *{0}; to reach others, write {0}(...) with coordinates, or "
        "state its kind as raw, raw_out, indexed or indexed_out",
        operand_);
  }

  void check_mention(int at) const {
    const Token& before = tokens_[at - 1];
    const Token& after = tokens_[at + 1];
    if (after.is("->")) return;
    const bool is_used_as_value = takes_value(after) || after.assigns() || before.is_any({"++", "--"}) ||
                                  (takes_value(before) && !before.is("&")) ||
                                  (before.assigns() && tokens_[at - 3].is("*"));
    if (after.is_any({"[", "++", "--"}) || (is_used_as_value && !before.is("*")))
      tokens_[at].reject(neighbour_message());
  }

  void follow_use(const Use& use, int size) {
    if (use.is_member) size = unknown_size;
    if (use.kind == Use::Kind::address)
      steps_.push_back({{use.phrase.first - 1, use.phrase.last}, size, true});
    for (const Declaration* alias : use.aliases) follow_name(*alias, size, false);
    check_reference_cast(use.phrase);
  }

  /// `(float4&)*x1` and its like reach as many bytes as their type has.
  void check_reference_cast(Phrase element) {
    const int left = element.first - 1;
    const int callee = tokens_[left].is("(") ? callee_of(tokens_, left) : nowhere;
    const Phrase type = tokens_[callee].is("reinterpret_cast") ? Phrase{callee + 2, left - 2}
                        : tokens_[left].is(")")                ? Phrase{tokens_[left].partner + 1, left - 1}
                                                               : Phrase{};
    if (tokens_[type.last].is("&")) need_bytes(type.first, std::max(pointee_size(tokens_, type), 0));
  }

  void follow_name(const Declaration& declaration, int size, bool is_pointer) {
    if (!followed_.insert({declaration.name, is_pointer}).second) return;
    for (const int at : declaration.mentions) {
      if (!is_unevaluated(tokens_, at)) steps_.push_back({{at, at}, size, is_pointer});
    }
  }

  void need_bytes(int at, std::uint64_t bytes) {
    if (bytes <= needed_) return;
    needed_ = bytes;
    needed_at_ = at;
  }

  /// The pointer moves, by a known number of steps or by some.
  void step_away(int at, int size, std::optional<std::uint64_t> steps) {
    if (size == whole_element && steps != 0) tokens_[at].reject(neighbour_message());
    if (size > 0) need_bytes(at, (std::min<std::uint64_t>(steps.value_or(1), 1024) + 1) * size);
  }

  void follow_pointer(Phrase pointer, int size) {
    pointer = with_brackets(tokens_, pointer);
    const int left = pointer.first - 1;
    const int right = pointer.last + 1;
    const Token& before = tokens_[left];
    const Token& after = tokens_[right];
    if (after.is("[")) {
      step_away(right, size, after.partner == right + 2 ? integer_value(tokens_[right + 1]) : std::nullopt);
      steps_.push_back({{pointer.first, after.partner}, size, false});
    } else if (after.is_any({"++", "--"}) || before.is_any({"++", "--"})) {
      step_away(pointer.first, size, {});
    } else if (after.is("->") || before.is("*")) {
      step_away(pointer.first, size, 0);
      steps_.push_back({{after.is("->") ? pointer.first : left, pointer.last}, size, false});
    } else if (before.is(")") && !ends_condition(tokens_, left)) {
      follow_cast({before.partner, pointer.last}, {before.partner + 1, left - 1});
    } else if (after.is_any({"+", "-", "+=", "-="}) || before.is_any({"+", "-"})) {
      const bool is_literal = after.is("+") && tokens_[right + 2].is_any({")", ",", ";"});
      step_away(pointer.first, size, is_literal ? integer_value(tokens_[right + 1]) : std::nullopt);
    } else if (!takes_value(before) && !takes_value(after) && !after.is_any({"?", "="})) {
      follow_handover(pointer, size);
    }
  }

  void follow_cast(Phrase whole, Phrase type) {
    const Token& last = tokens_[type.last];
    if (is_known_type(last) && !last.is_any({"void", "bool", "const", "volatile"}))
      reject_as_memory(type.last);
    steps_.push_back({whole, pointee_size(tokens_, type), true});
  }

  /// The pointer is given to a variable or a function.
  void follow_handover(Phrase pointer, int size) {
    const int left = pointer.first - 1;
    const int open = tokens_[pointer.first].parent;
    if (const std::optional<Phrase> whole = conditional_around(program_, pointer)) {
      if (followed_.insert({-whole->first, true}).second) steps_.push_back({*whole, size, true});
    } else if (tokens_[left].is("=")) {
      if (const Declaration* target = program_.declaration_of(left - 1)) follow_name(*target, size, true);
    } else if (const int callee = callee_of(tokens_, open);
               tokens_[left].is_any({"(", "{", ","}) && callee != nowhere) {
      follow_call(pointer, size, callee, open);
    }
  }

  void follow_call(Phrase pointer, int size, int callee, int open) {
    const Token& name = tokens_[callee];
    const int close = tokens_[open].partner;
    if (name.text.ends_with("_cast") && program_.is_built_in(callee)) {
      if (!name.is("const_cast")) return follow_cast({callee, close}, {callee + 2, open - 2});
      return steps_.push_back({{callee, close}, size, true});
    }
    if (program_.role(callee).declares) return follow_name(*program_.declaration_of(callee), size, true);
    if (name.kind == Token::Kind::literal || (needs_memory(name.text) && program_.is_built_in(callee)))
      reject_as_memory(callee);
    if (name.is_any({"memcpy", "memset"}) && tokens_[close - 2].is(",")) {
      need_bytes(close - 1, integer_value(tokens_[close - 1]).value_or(0));
    }
    for (const Declaration* parameter : receivers_of(program_, callee, pointer.first))
      follow_name(*parameter, size, true);
  }

  [[noreturn]] void reject_as_memory(int at) const {
    tokens_[at].reject(
        fmt::format("this needs an address in memory, but *{0} is a copy in a register; use *{0} itself, or "
                    "write {0}(...) with coordinates, or state its kind as raw or raw_out",
                    operand_));
  }

  const Program& program_;
  const Tokens& tokens_;
  std::string_view operand_;
  std::vector<Step> steps_;
  std::set<std::pair<int, bool>> followed_;
  std::uint64_t needed_ = 1;
  int needed_at_ = nowhere;
};

}  // namespace

SizeNeeded check_addresses(const Program& program, const std::vector<int>& mentions) {
  if (mentions.empty()) return {};
  return AddressTracker(program, program.tokens[mentions[0]].text).run(mentions);
}

}  // namespace scalarjit::scanner
