#include "core/scanner/addresses.hpp"

#include <fmt/format.h>

#include <set>
#include <tuple>
#include <utility>

#include "core/scanner/grammar.hpp"
#include "core/scanner/holders.hpp"
#include "core/scanner/literals.hpp"
#include "core/scanner/references.hpp"
#include "core/scanner/sizes.hpp"
#include "core/scanner/uses.hpp"

namespace scalarjit::scanner {
namespace {

/// The size of what a pointer to the element points at, when it is not a number of bytes.
constexpr int whole_element = 0;
constexpr int unknown_size = -1;

/// No element is larger.
constexpr std::uint64_t largest_element = 16;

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
      const Step step = std::move(steps_.back());
      steps_.pop_back();
      if (!step.is_pointer) {
        follow_use(use_of(program_, step.phrase), step.size);
      } else if (step.path.empty()) {
        follow_pointer(with_brackets(tokens_, step.phrase), step.size);
      } else {
        follow_holder(with_brackets(tokens_, step.phrase), step.size, step.path);
      }
      if (steps_.empty()) follow_results();
    }
    return needed_at_ == nowhere ? SizeNeeded{}
                                 : SizeNeeded{needed_, tokens_[needed_at_].source->complaint(
                                                           tokens_[needed_at_].offset, neighbour_message())};
  }

 private:
  /// Code that stands for the element, or for a pointer into it, or for a value that holds such a pointer.
  struct Step {
    Phrase phrase;
    int size;
    bool is_pointer;
    Path path{};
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
    const bool is_named = tokens_[callee].is("reinterpret_cast");
    if (!is_named && (!tokens_[left].is(")") || ends_condition(tokens_, left))) return;
    const Phrase type = is_named ? Phrase{callee + 2, left - 2} : Phrase{tokens_[left].partner + 1, left - 1};
    const Phrase whole =
        is_named ? Phrase{callee, tokens_[left].partner} : Phrase{type.first - 1, element.last};
    if (tokens_[type.last].is("&")) {
      need_bytes(type.first, std::max(pointee_size(type), 0));
    } else if (is_array_behind(type, "&")) {
      steps_.push_back({whole, pointee_size(type), true});
    }
  }

  /// For a pointer or reference type such as `const unsigned char*`. For one to an array, an item's size.
  [[nodiscard]] int pointee_size(Phrase type) const {
    const auto size = static_cast<int>(least_size(program_, type.first));
    return size > 0 && tokens_[type.last].is_any({"*", "&", "]", "const"}) ? size : unknown_size;
  }

  /// Whether the type ends like `(&)[2]` or `(*)[2]`.
  [[nodiscard]] bool is_array_behind(Phrase type, std::string_view sign) const {
    const int close = tokens_.before(type.last);
    return tokens_[type.last].is("]") && tokens_[close].is(")") && tokens_[close - 1].is(sign);
  }

  /// Whether this is the first time. It keeps the walk from going round in circles.
  bool is_new(int at, bool is_pointer, const Path& path) {
    constexpr std::size_t longest_path = 3;
    constexpr std::size_t most_visits = 1 << 12;
    const bool is_worthwhile =
        path.empty() || (path.size() <= longest_path && followed_.size() < most_visits);
    return is_worthwhile && followed_.emplace(at, is_pointer, path).second;
  }

  void follow_name(const Declaration& declaration, int size, bool is_pointer, const Path& path = {}) {
    if (!is_new(declaration.name, is_pointer, path)) return;
    for (const int at : declaration.mentions) {
      if (!is_unevaluated(tokens_, at)) steps_.push_back({{at, at}, size, is_pointer, path});
    }
  }

  /// Whether the types may keep the code at `at` from running, as they do one of several overloads.
  bool depends_on_types(int at) {
    if (by_types_.empty()) by_types_ = find_choices_by_type(program_);
    return by_types_[at];
  }

  /// Whether the subscript at `open` counts from 0 to a length, and that length may be 1.
  [[nodiscard]] bool may_stay_at_first(int open) const {
    const Declaration* counter = program_.declaration_of(open + 1);
    if (!has_length_one_ || counter == nullptr || tokens_[open].partner != open + 2) return false;
    const int name = counter->name;
    return tokens_[tokens_[name].parent - 1].is("for") && tokens_[name + 2].is("0") &&
           tokens_[name + 5].is_any({"<", "!="}) && tokens_[name + 6].is_name();
  }

  void need_bytes(int at, std::uint64_t bytes) {
    if (bytes <= needed_ || depends_on_types(at)) return;
    needed_ = bytes;
    needed_at_ = at;
  }

  /// The pointer moves, by a known number of steps or by some.
  void step_away(int at, int size, std::optional<std::uint64_t> steps) {
    if (size == whole_element && steps != 0) tokens_[at].reject(neighbour_message());
    if (size > 0) need_bytes(at, (std::min<std::uint64_t>(steps.value_or(1), 1024) + 1) * size);
  }

  void follow_pointer(Phrase pointer, int size) {
    const int left = pointer.first - 1;
    const int right = pointer.last + 1;
    const Token& before = tokens_[left];
    const Token& after = tokens_[right];
    if (after.is("[")) {
      step_away(right, size, may_stay_at_first(right) ? 0 : literal_subscript(tokens_, right));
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
    } else {
      follow_handover(pointer, size, {});
    }
  }

  void follow_holder(Phrase holder, int size, Path path) {
    const int left = holder.first - 1;
    const bool is_looped_over = tokens_[left].is(":") && program_.role(left - 1).declares &&
                                tokens_[holder.last + 1].is(")") && path.back().member.empty();
    const std::optional<Phrase> part = taking_of(program_, holder, path.back());
    if (!part && !is_looped_over) return follow_handover(holder, size, std::move(path));
    path.pop_back();
    if (!part) return follow_name(*program_.declaration_of(left - 1), size, true, path);
    steps_.push_back({*part, size, true, std::move(path)});
  }

  void follow_cast(Phrase whole, Phrase type) {
    const Token& last = tokens_[type.last];
    if (is_known_type(last) && !last.is_any({"void", "bool", "const", "volatile"}))
      reject_as_memory(type.last);
    steps_.push_back(
        {whole, pointee_size(type), true, is_array_behind(type, "*") ? Path{{.item = 0}} : Path{}});
  }

  /// The value may be given to a variable or a function, or returned.
  void follow_handover(Phrase value, int size, Path path) {
    const int left = value.first - 1;
    const Token& before = tokens_[left];
    const Token& after = tokens_[value.last + 1];
    if (takes_value(after) || after.is_any({"?", "=", "[", ".", "->"})) return;
    if (before.is("&") && !ends_value(tokens_, left - 1)) {
      path.push_back({.item = 0});
      return steps_.push_back({{left, value.last}, size, true, std::move(path)});
    }
    if (const std::optional<Phrase> whole = conditional_around(program_, value)) {
      if (is_new(-whole->first, true, path)) steps_.push_back({*whole, size, true, std::move(path)});
      return;
    }
    if (before.is("return")) return note_result(left, size, path);
    if (before.is("=") && tokens_[left - 2].is("="))
      steps_.push_back({{left - 1, value.last}, size, true, path});

    const int open = tokens_[value.first].parent;
    has_length_one_ |=
        (after.is(",") && tokens_[value.last + 2].is("1") && !takes_value(tokens_[value.last + 3])) ||
        (before.is(",") && tokens_[left - 1].is("1") && !takes_value(tokens_[left - 2]));
    if (Path within = path; const Declaration* holder = holder_of(program_, value, within)) {
      follow_name(*holder, size, true, within);
    } else if (const int callee = callee_of(tokens_, open);
               before.is_any({"(", "{", ","}) && callee != nowhere) {
      if (path.empty()) follow_built_in(size, callee, open);
      calls_.insert(callee);
      for (const Declaration* parameter : receivers_of(program_, callee, value.first))
        follow_name(*parameter, size, true, path);
    }
  }

  void follow_built_in(int size, int callee, int open) {
    const Token& name = tokens_[callee];
    const int close = tokens_[open].partner;
    if (name.text.ends_with("_cast") && program_.is_built_in(callee)) {
      if (!name.is("const_cast")) return follow_cast({callee, close}, {callee + 2, open - 2});
      return steps_.push_back({{callee, close}, size, true});
    }
    if (program_.role(callee).declares && tokens_[open].is("("))
      return follow_name(*program_.declaration_of(callee), size, true);
    if (name.kind == Token::Kind::literal || (needs_memory(name.text) && program_.is_built_in(callee)))
      reject_as_memory(callee);
    if (name.is_any({"memcpy", "memset", "__builtin_memcpy", "__builtin_memset"})) {
      // A multiple of the element's own size is too much for any element, if it is for the largest.
      const Phrase count = program_.role(tokens_.before(close - 1) + 1).clause;
      const std::uint64_t most = least_product(program_, count, operand_, largest_element);
      need_bytes(count.first, most > largest_element ? most : least_product(program_, count, operand_, 0));
    }
  }

  void note_result(int keyword, int size, const Path& path) {
    for (int open = tokens_[keyword].parent; open != nowhere; open = tokens_[open].parent) {
      const auto function = std::ranges::find(program_.declarations, open, &Declaration::body);
      if (function != program_.declarations.end() && number_type_of(program_, function->name - 1) == nowhere)
        results_.emplace(&*function, size, path);
      if (function != program_.declarations.end() || !starts_block(tokens_, open)) return;
    }
  }

  /// A function that returns the address does so at the calls that give it the address, or give it nothing.
  void follow_results() {
    for (const auto& [function, size, path] : results_) {
      for (const int at : function->mentions) {
        const int close = tokens_[at + 1].partner;
        if (tokens_[at + 1].is("(") && (calls_.contains(at) || close == at + 2) && is_new(at, true, path))
          steps_.push_back({{at, close}, size, true, path});
      }
    }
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
  std::set<std::tuple<int, bool, Path>> followed_;
  std::set<int> calls_;  ///< The callees that get the address.
  std::set<std::tuple<const Declaration*, int, Path>> results_;
  std::vector<bool> by_types_;
  bool has_length_one_ = false;  ///< Whether the address was handed over beside a 1.
  std::uint64_t needed_ = 1;
  int needed_at_ = nowhere;
};

}  // namespace

SizeNeeded check_addresses(const Program& program, const std::vector<int>& mentions) {
  if (mentions.empty()) return {};
  return AddressTracker(program, program.tokens[mentions[0]].text).run(mentions);
}

}  // namespace scalarjit::scanner
