#include "core/scanner/passes.hpp"

#include <fmt/format.h>

#include <set>

#include "core/scanner/changes.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/reductions.hpp"
#include "core/scanner/uses.hpp"
#include "core/scanner/words.hpp"
#include "core/scanner/work.hpp"

namespace scalarjit::scanner {
namespace {

/// More in one pass would crowd the registers.
constexpr std::size_t max_shared_reductions = 4;

template <class Test>
int find_in(Phrase phrase, const Test& test) {
  for (int at = phrase.first; at <= phrase.last; ++at) {
    if (test(at)) return at;
  }
  return nowhere;
}

/// Cuts one program into passes.
class PassCutter {
 public:
  PassCutter(const Program& program, const Expression& expression, bool may_share)
      : program_(program),
        tokens_(program.tokens),
        expression_(expression),
        reductions_(find_reductions(program)) {
    for (const Declaration& declaration : program.declarations) {
      if (!reductions_.empty() && declaration.name >= program.start && is_value(declaration))
        values_.insert(declaration.name);
    }
    for (std::size_t k = 0; k < reductions_.size(); ++k) {
      if (k == 0 || !may_share || !shares_pass(firsts_.back(), k)) firsts_.push_back(k);
    }
    firsts_.push_back(reductions_.size());
  }

  [[nodiscard]] const std::vector<Reduction>& reductions() const { return reductions_; }
  /// For each pass, the number of its first reduction.
  [[nodiscard]] const std::vector<std::size_t>& firsts() const { return firsts_; }

  /// Blanks what the pass leaves out of its text, and adds what this program needs.
  void cut(std::size_t number, Pass& pass) const {
    const bool is_last = number + 1 == firsts_.size();
    const std::size_t first = firsts_[number];
    const std::size_t end = is_last ? first : firsts_[number + 1];
    std::vector<bool> kept(tokens_.size(), is_last);
    if (!is_last) keep_for_terms(first, end, kept, pass);
    for (std::size_t k = first; k-- > 0;) {
      if (kept[reductions_[k].name]) use_result(k, kept, pass);
    }
    for (std::size_t k = 0; k < end; ++k) {
      if (reductions_[k].is_users() && kept[reductions_[k].arguments.last])
        wrap_function(reductions_[k], pass);
    }

    for (int at = program_.start; at < tokens_.size(); ++at) {
      const Token& token = tokens_[at];
      if (const auto operand = program_.numbered('x', at); operand && kept[at])
        pass.operands |= 1U << *operand;
      for (std::size_t byte = token.written_offset(); !kept[at] && byte < token.written_end(); ++byte) {
        if (pass.text[byte] != '\n') pass.text[byte] = ' ';
      }
    }
    for (std::size_t k = first; k < end; ++k) kept[reductions_[k].name] = false;
    // The quick functions take a few instructions, and some of the work is done once for a group.
    pass.work += estimate_work(program_, kept) * (expression_.fast_math ? 0.25 : 0.5);
  }

 private:
  /// What a mention is of: a local variable, or an operand as a negative number.
  [[nodiscard]] std::optional<int> object_at(int at) const {
    if (const auto operand = program_.numbered('x', at)) return -1 - static_cast<int>(*operand);
    const Declaration* declaration = program_.declaration_of(at);
    if (declaration == nullptr || declaration->name < program_.start) return {};
    return declaration->name;
  }

  /// A plain `auto` is a value if it starts as a reduction's result, or is made of values alone.
  [[nodiscard]] bool is_value(const Declaration& declaration) const {
    if (declaration.is_number()) return true;
    const int first = declaration.name + 2;
    if (!tokens_[declaration.name - 1].is("auto") || !tokens_[first - 1].is("=")) return false;
    const auto may_lead_elsewhere = [&](int at) {
      if (const Declaration* named = program_.declaration_of(at)) {
        if (named->kind == Declaration::Kind::type) return !named->is_number();
        return !values_.contains(named->name) || may_change_variable(program_, *named, {at, at});
      }
      if (program_.numbered('x', at))
        return !tokens_[at - 1].is("*") && !tokens_[at + 1].is_any({"(", "[", "."});
      return tokens_[at].is_any({"{", "::"}) || (tokens_[at].is("&") && !ends_value(tokens_, at - 1)) ||
             (tokens_[at].is("*") && tokens_[at + 1].is_any({")", ">"}));
    };
    return std::ranges::count(reductions_, first, &Reduction::name) > 0 ||
           find_in({first, program_.role(first).clause.last}, may_lead_elsewhere) == nowhere;
  }

  /// Whether it may stand for another object, as a reference or a lambda does.
  [[nodiscard]] bool may_alias(int at) const {
    const Declaration* declaration = program_.declaration_of(at);
    return declaration != nullptr && declaration->name >= program_.start &&
           !values_.contains(declaration->name);
  }

  [[nodiscard]] bool may_change(int at) const {
    if (const auto operand = program_.numbered('x', at))
      return is_written(expression_.kinds[*operand]) &&
             scanner::may_change(program_, use_of_element(program_, at));
    if (!object_at(at) || program_.role(at).declares) return false;
    const Declaration& local = *program_.declaration_of(at);
    return may_alias(at) ||
           (local.kind == Declaration::Kind::variable && may_change_variable(program_, local, {at, at}));
  }

  /// Whether it may be a local whose declaration the scanner missed.
  [[nodiscard]] bool is_stranger(int at) const {
    const Token& name = tokens_[at];
    return program_.is_built_in(at) && !tokens_[at + 1].is_any({"(", "<", "::"}) && !is_provided(name.text) &&
           !is_known_type(name) && !is_keyword(name) && !is_in_capitals(name.text) &&
           !name.is_any({"true", "false"}) && find_word(name.text) == nullptr;
  }

  /// A local's name counts as an effect whenever any helper has one, but only calling it could have any.
  [[nodiscard]] bool has_effect(int at) const {
    const Declaration* declaration = program_.declaration_of(at);
    const bool is_only_named =
        declaration != nullptr && declaration->name >= program_.start && !declaration->holds_state &&
        declaration->kind == Declaration::Kind::variable && !tokens_[at + 1].is_any({"(", ".", "->"});
    return program_.role(at).has_effect && !is_only_named;
  }

  /// Whether reduction k gives the same if it is moved back to where reduction `first` is.
  [[nodiscard]] bool shares_pass(std::size_t first, std::size_t k) const {
    const Reduction& own = reductions_[k];
    const Reduction& previous = reductions_[k - 1];
    const int start = reductions_[first].start;
    if (k - first == max_shared_reductions || own.is_users() || previous.is_users() ||
        own.name < previous.name ||
        find_in(own.arguments, [&](int at) { return is_stranger(at); }) != nowhere)
      return false;
    return nowhere == find_in(own.arguments,
                              [&](int at) {
                                const std::optional<int> object = object_at(at);
                                const auto changes_it = [&](int other) {
                                  return object_at(other) == object && may_change(other);
                                };
                                return object &&
                                       (*object >= start || may_alias(at) ||
                                        find_in({program_.start, own.arguments.last}, changes_it) != nowhere);
                              }) &&
           nowhere == find_in({start, own.name}, [&](int at) {
             return tokens_[at].is_any({"using", "typedef", "struct", "enum"});
           });
  }

  /// Keeps the statements before the reductions, and has the pass return their terms. An effect must happen
  /// only in the last pass, so a statement that has one is left out, with all that depend on it.
  void keep_for_terms(std::size_t first, std::size_t end, std::vector<bool>& kept, Pass& pass) const {
    std::set<int> missing;
    bool misses_any = false;
    const auto is_unavailable = [&](int at) {
      const std::optional<int> object = object_at(at);
      return has_effect(at) ||
             (object && (missing.contains(*object) ||
                         (!missing.empty() && may_alias(at) && !program_.role(at).declares) ||
                         (misses_any && (*object >= 0 || is_written(expression_.kinds[-1 - *object])))));
    };
    const int stop = reductions_[first].start;
    for (int at = program_.start, last = 0; at < stop; at = last + 1) {
      last = program_.role(at).statement_end;
      // The statements of one macro stay or go together.
      while (tokens_.is_joined_to_next(last)) last = program_.role(last + 1).statement_end;
      const Phrase statement{at, last < stop ? last : stop - 2};
      const bool is_kept = find_in(statement, is_unavailable) == nowhere;
      for (int each = statement.first; each <= statement.last; ++each) {
        kept[each] = is_kept;
        const std::optional<int> object = object_at(each);
        if (is_kept || !object || !(program_.role(each).declares || may_change(each))) continue;
        misses_any |= may_alias(each) && !missing.contains(*object) && !program_.role(each).declares;
        missing.insert(*object);
      }
    }

    for (std::size_t k = first; k < end; ++k) {
      const Reduction& reduction = reductions_[k];
      if (const int at = find_in(reduction.arguments, is_unavailable); at != nowhere) {
        tokens_[at].reject(fmt::format(
            "the argument of {} is worked out more than once, so it cannot depend on an atomic, a scatter or "
            "another effect, as '{}' may; do that after the reduction, or in a call of its own",
            reduction.reducer->name, tokens_[at].text));
      }
      const int close = reduction.arguments.last + 1;
      std::fill(kept.begin() + reduction.name, kept.begin() + close + 1, true);
      pass.insertions[{tokens_[reduction.name].offset, true}] =
          k == first ? ";return sj::detail::terms(" : ", ";
      if (k + 1 == end) pass.insertions[{tokens_[close].end, false}] = ");";
      pass.work += reduction.reducer->work;
    }
  }

  /// Puts a reduction's result in place of its name. Its arguments stay only if they matter all the same.
  void use_result(std::size_t k, std::vector<bool>& kept, Pass& pass) const {
    const Reduction& reduction = reductions_[k];
    // A lookup's checks count as well, since only the last pass reports them.
    const auto leaves_trace = [&](int at) {
      const auto operand = program_.numbered('x', at);
      return may_change(at) || (operand && is_indexed(expression_.kinds[*operand]));
    };
    const bool matter = reduction.is_users() || find_in(reduction.arguments, leaves_trace) != nowhere;
    std::fill(kept.begin() + reduction.name, kept.begin() + reduction.arguments.first - 1, false);
    if (!matter)
      std::fill(kept.begin() + reduction.arguments.first, kept.begin() + reduction.arguments.last + 1, false);
    pass.insertions[{tokens_[reduction.arguments.first - 1].offset, true}] =
        fmt::format("sj_known.{}<{}>", reduction.is_users() ? "own" : "at", k);
  }

  /// In a lambda, a function is inlined, and may be overloaded or a template.
  void wrap_function(const Reduction& reduction, Pass& pass) const {
    const int last = reduction.arguments.last;
    const Declaration* declaration = program_.declaration_of(last);
    if (!tokens_[last].is_name() || !tokens_[last - 1].is(",") ||
        (declaration != nullptr && declaration->kind != Declaration::Kind::function)) {
      return;
    }
    pass.insertions[{tokens_[last].offset, true}] = "[](auto sj_a, auto sj_b) { return ";
    pass.insertions[{tokens_[last].end, false}] = "(sj_a, sj_b); }";
  }

  const Program& program_;
  const Tokens& tokens_;
  const Expression& expression_;
  std::vector<Reduction> reductions_;
  std::set<int> values_;  ///< The names of the locals that stand for no other object.
  std::vector<std::size_t> firsts_;
};

void describe_reductions(const Program& program, const PassCutter& cutter, Expression& expression) {
  expression.passes.assign(cutter.firsts().size(), {.text = expression.text});
  for (std::size_t k = 0, number = 0; k < cutter.reductions().size(); ++k) {
    const Reducer& reducer = *cutter.reductions()[k].reducer;
    number += k == cutter.firsts()[number + 1] ? 1 : 0;
    Pass& pass = expression.passes[number];
    ++pass.reductions;
    pass.merge_work += reducer.merge_work;
    pass.state_bytes += reducer.state_bytes;
    pass.most_state_bytes += (reducer.most_state_bytes + 15) / 16 * 16;
    expression.finds_positions |= reducer.finds_position;
    expression.has_own_reductions |= cutter.reductions()[k].is_users();
    if (!reducer.has_identity) expression.needs_members = reducer.name;
  }
  const Token& first = program.tokens[cutter.reductions().front().name];
  expression.lack_of_axes = first.source->complaint(
      first.offset,
      fmt::format("{} needs axes to reduce over; give the kernel reduce_axes, such as -1 for the last",
                  first.text));
}

/// The names that follow its `#define`s and `#undef`s.
std::vector<Token> macros_changed_by(const LexedText& text) {
  std::vector<Token> names;
  const std::vector<Token>& tokens = text.tokens();
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at].kind == Token::Kind::directive && tokens[at + 1].is_any({"define", "undef"}) &&
        tokens[at + 2].is_name())
      names.push_back(tokens[at + 2]);
  }
  return names;
}

/// NVRTC cannot save a macro and bring it back, so each pass must find the text's own macros undefined.
std::set<std::string> own_macros(const Readings& readings) {
  const std::vector<Token> earlier = macros_changed_by(*readings.preamble);
  std::set<std::string> names;
  for (const Token& name : macros_changed_by(*readings.expression)) {
    if (std::ranges::count(earlier, name.text, &Token::text) > 0) {
      name.reject(fmt::format("a text that reduces cannot change the preamble's macro {}; use another name",
                              name.text));
    }
    names.emplace(name.text);
  }
  return names;
}

}  // namespace

void find_passes(const Readings& readings, Expression& expression) {
  std::vector<std::size_t> places;
  for (const Program& program : readings.programs) {
    const PassCutter cutter(program, expression, readings.programs.size() == 1);
    std::vector<std::size_t> own;
    for (const Reduction& reduction : cutter.reductions())
      own.push_back(program.tokens[reduction.name].offset);
    if (&program == &readings.programs.front()) {
      places = own;
      if (!own.empty()) describe_reductions(program, cutter, expression);
    } else if (own != places) {
      readings.expression->text().reject((own.empty() ? places : own).back(),
                                         "the reductions depend on the compiler; move them out of the #if");
    }
    for (std::size_t number = 0; number < expression.passes.size(); ++number) {
      expression.passes[number].work = 0;
      cutter.cut(number, expression.passes[number]);
    }
    expression.has_effects |= std::ranges::any_of(program.roles, &Role::has_effect);
  }
  if (!expression.passes.empty()) expression.own_macros = own_macros(readings);
}

}  // namespace scalarjit::scanner
