#include "core/scanner/reductions.hpp"

#include <fmt/format.h>

#include <array>
#include <set>

#include "core/limits.hpp"
#include "core/scanner/changes.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/statements.hpp"

namespace scalarjit::scanner {
namespace {

constexpr auto reducers = std::to_array<Reducer>({
    {"reduce_sum"},
    {"reduce_prod"},
    {"reduce_mean"},
    {"reduce_var", 4, 14, 16, 32},
    {"reduce_logsumexp", 5, 10, 8, 16},
    {"reduce_min", 1, 1, 4, 8, false},
    {"reduce_max", 1, 1, 4, 8, false},
    {"reduce_argmin", 4, 12, 8, 16, false, true},
    {"reduce_argmax", 4, 12, 8, 16, false, true},
    {"reduce_any", 1, 1, 4, 8},
    {"reduce_all", 1, 1, 4, 8},
    {"reduce", 4, 8, 16, 288},
});

class ReductionFinder {
 public:
  explicit ReductionFinder(const Program& program) : program_(program), tokens_(program.tokens) {}

  std::vector<Reduction> run() {
    std::vector<Reduction> found;
    for (int at = 0; at < tokens_.size(); ++at) {
      if (at > program_.role(statement_).statement_end || at == program_.start) statement_ = at;
      if (const int body = lambda_body(tokens_, at); body != nowhere) bodies_.insert(body);
      if (program_.role(at).declares) bodies_.insert(program_.declaration_of(at)->body);
      if (at >= program_.start && tokens_[at].is_any({"return", "goto"}) && !is_in_function(at) &&
          !is_in_class(at))
        exit_ = at;

      const auto* reducer = std::ranges::find(reducers, tokens_[at].text, &Reducer::name);
      const int open = reducer == reducers.end() ? nowhere : bracket_after(at);
      if (open == nowhere || !program_.is_built_in(at) || !program_.role(at).is_used) continue;
      if (found.size() == max_reductions)
        tokens_[at].reject(fmt::format("this reduction is past the limit of {}", max_reductions));
      found.push_back({reducer, at, {open + 1, tokens_[open].partner - 1}, start_of(at)});
      check_place(found.back());
      if (found.back().is_users()) check_function(found.back());
    }
    std::ranges::sort(found, {}, [](const Reduction& each) { return each.arguments.last; });
    return found;
  }

 private:
  [[nodiscard]] bool is_in_function(int at) const {
    return tokens_.is_inside(at, [&](int open) { return bodies_.contains(open); });
  }

  /// An operator's body has no declaration to be known by.
  [[nodiscard]] bool is_in_class(int at) const {
    return tokens_.is_inside(at, [&](int open) { return opens_class(tokens_, open); });
  }

  /// Whether the token at `at` assigns, or is a variable that the reduction takes and that an earlier item of
  /// its list may change. Elsewhere in a statement, C++ lets the reduction come first.
  [[nodiscard]] bool is_step(int at, const Reduction& reduction) const {
    if (tokens_[at].assigns()) return !tokens_[at - 1].is("[");
    const Declaration* variable = program_.declaration_of(at);
    const auto lists_both = [&](int open) {
      return tokens_[open].is("{") && tokens_[open].partner > reduction.name;
    };
    return variable != nullptr && variable->is_number() && !program_.role(at).declares &&
           variable->kind == Declaration::Kind::variable && tokens_.is_inside(at, lists_both) &&
           std::ranges::any_of(variable->mentions,
                               [&](int other) { return reduction.arguments.holds(other); }) &&
           may_change_variable(program_, *variable, {at, at});
  }

  /// The `(` of a call of the name, perhaps after a type such as `<double>`.
  [[nodiscard]] int bracket_after(int name) const {
    int at = name + 1;
    if (tokens_[at].is("<")) {
      while (at < tokens_.size() && !tokens_[at].is_any({">", ">>", ";"})) at = tokens_.after(at);
      ++at;
    }
    return tokens_[at].is("(") ? at : nowhere;
  }

  [[nodiscard]] int start_of(int name) const {
    int start = statement_;
    int open = 0;  // Lists of template arguments, and `?` that lack their `:`.
    for (int at = statement_; at < name; at = tokens_.after(at)) {
      if (opens_template(program_, at) || tokens_[at].is("?")) ++open;
      if (tokens_[at].is_any({">", ">>", ":"}))
        open = std::max(0, open - static_cast<int>(tokens_[at].text.size()));
      if (tokens_[at].is(",") && open == 0) start = at + 1;
    }
    return start;
  }

  [[noreturn]] void refuse(const Reduction& reduction, std::string_view where, std::string_view fix) const {
    tokens_[reduction.name].reject(
        fmt::format("{} is {}, but every element of a group must reach it once; {}", reduction.reducer->name,
                    where, fix));
  }

  void check_place(const Reduction& reduction) const {
    const int name = reduction.name;
    const std::string hoist = fmt::format(
        "give it a statement of its own at the top level, as in 'auto r = {}(v);'", reduction.reducer->name);
    const std::string mask =
        hoist + ", and move any condition into its argument, as in reduce_sum(keep ? v : 0)";
    if (tokens_[name].is_from_macro() || tokens_[reduction.arguments.last + 1].is_from_macro() ||
        tokens_.is_joined_to_next(reduction.start - 1)) {
      refuse(reduction, "in a macro", hoist);
    }
    if (name < program_.start || is_in_function(name)) refuse(reduction, "in a function or a lambda", hoist);
    if (exit_ != nowhere) refuse(reduction, fmt::format("after a '{}'", tokens_[exit_].text), mask);

    const Token& first = tokens_[statement_];
    if (first.is_any({"for", "while", "do"})) refuse(reduction, "in a loop", mask);
    if (first.is_any({"if", "switch"}) && name >= controlled_by(tokens_, statement_))
      refuse(reduction, "under a branch", mask);
    for (int inner = name, open = tokens_[name].parent;; inner = open, open = tokens_[open].parent) {
      const int from = open == nowhere ? reduction.start : open + 1;
      if (const int condition = condition_before(from, inner); condition != nowhere)
        refuse(reduction, fmt::format("under '{}'", tokens_[condition].text), mask);
      if (open == nowhere) break;
      if (tokens_[open].is("{") && tokens_[tokens_[open].partner - 1].is_any({";", "}"}) &&
          (open == statement_ || tokens_[tokens_[open].partner - 1].is(";")))
        refuse(reduction, "in a block", hoist);
      if (follows_a_step(open, inner)) refuse(reduction, "after another step of the same statement", hoist);
    }
    for (int at = reduction.start; at < name; ++at) {
      if (tokens_[at].parent != nowhere && program_.role(at).clause.last < name && !is_in_function(at) &&
          is_step(at, reduction)) {
        refuse(reduction, "after another step of the same statement", hoist);
      }
    }
  }

  /// The operator among the tokens from `first` on that decides whether `last` runs, if there is one.
  [[nodiscard]] int condition_before(int first, int last) const {
    int choice = nowhere;
    int logic = nowhere;
    int open = 0;
    for (int at = first; at < last; at = tokens_.after(at)) {
      const Token& token = tokens_[at];
      if (token.is("?")) choice = at;
      open += token.is("?") ? 1 : token.is(":") ? -1 : 0;
      if (token.is_any({"&&", "||", "and", "or"})) logic = at;
      // Before an assignment, `&&` declares a reference.
      if (token.is_any({",", ";"}) || token.assigns()) logic = nowhere;
      if (token.is_any({",", ";"}) && open <= 0) choice = nowhere;
    }
    return choice != nowhere ? choice : logic;
  }

  /// Whether a comma operator or a `;` in the brackets runs something before `inner`.
  [[nodiscard]] bool follows_a_step(int open, int inner) const {
    if (!tokens_[open].is("(") || callee_of(tokens_, open) != nowhere) return false;
    bool has_template = false;
    for (int at = open + 1; at < inner; at = tokens_.after(at)) {
      has_template |= opens_template(program_, at);
      if (tokens_[at].is(";") || (tokens_[at].is(",") && !has_template)) return true;
    }
    return false;
  }

  /// The function of `reduce` outlives the element that made it, and goes to other threads.
  void check_function(const Reduction& reduction) const {
    const int last = reduction.arguments.last;
    const Declaration* named = program_.declaration_of(last);
    const int open = named != nullptr && named->kind == Declaration::Kind::variable
                         ? named->name + 2
                         : program_.role(last).clause.first;
    const int body = lambda_body(tokens_, open);
    if (body == nowhere) return;
    bool by_reference = false;
    for (int at = open; at < tokens_[body].partner; ++at) {
      by_reference |= at < tokens_[open].partner && tokens_[at].is("&");
      const Declaration* declaration = program_.declaration_of(at);
      const bool is_outer = declaration != nullptr
                                ? declaration->kind == Declaration::Kind::variable &&
                                      declaration->name >= program_.start && declaration->name < open
                                : is_provided(tokens_[at].text) && program_.is_built_in(at);
      if (program_.numbered('x', at) || (is_outer && by_reference)) {
        tokens_[at].reject(
            "the function of reduce may use only its arguments and what it captures by value; write "
            "[=], and copy an operand's value to a variable first");
      }
    }
  }

  const Program& program_;
  const Tokens& tokens_;
  int statement_ = 0;     // The first token of the top-level statement that is being read.
  int exit_ = nowhere;    // The last `return` or `goto` so far.
  std::set<int> bodies_;  // The `{` of each function and lambda so far.
};

}  // namespace

std::vector<Reduction> find_reductions(const Program& program) { return ReductionFinder(program).run(); }

}  // namespace scalarjit::scanner
