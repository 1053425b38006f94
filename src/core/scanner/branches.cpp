#include "core/scanner/branches.hpp"

#include <fmt/format.h>

#include <span>
#include <utility>

#include "core/kernel_source.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/uses.hpp"
#include "core/scanner/words.hpp"

namespace scalarjit::scanner {
namespace {

struct Ternary {
  int question;
  int colon = nowhere;
  int last = nowhere;
};

/// What is known within one pair of brackets.
struct BranchLevel {
  bool is_exempt = false;
  bool in_constant_declaration = false;
  bool in_case_label = false;
  int open_templates = 0;
  std::vector<std::size_t> open{};  ///< The conditionals that have not ended.

  [[nodiscard]] bool is_constant() const {
    return is_exempt || in_constant_declaration || in_case_label || open_templates > 0;
  }
};

bool holds_constant(const Program& program, int open) {
  const Tokens& tokens = program.tokens;
  int name = open - 1;
  for (int rank = 0; rank < 8 && tokens[name].is("]"); ++rank) name = tokens.before(name);
  return tokens[open - 1].is_any({"static_assert", "alignas", "constexpr"}) ||
         (tokens[open].is("[") && program.role(name).declares);
}

/// The `?:` operators outside constant expressions, in the order of their `?`. The others have no `last`.
std::vector<Ternary> find_ternaries(const Program& program) {
  const Tokens& tokens = program.tokens;
  std::vector<Ternary> all;
  std::vector<bool> is_constant;
  std::vector<BranchLevel> levels(1);
  std::vector<bool> is_closed(tokens.size());
  for (int at = 0; at < tokens.size(); ++at) {
    const int start = tokens[at].is_any({">", ">>"}) ? template_start(tokens, at) : nowhere;
    if (start != nowhere) is_closed[start] = true;
  }
  for (int at = 0; at <= tokens.size(); ++at) {
    const Token& token = tokens[at];
    BranchLevel& level = levels.back();
    if (token.is_any({";", ":", ""}) || token.closes() || (token.is(",") && level.open_templates == 0)) {
      for (; !level.open.empty() && all[level.open.back()].colon != nowhere; level.open.pop_back()) {
        if (!is_constant[level.open.back()]) all[level.open.back()].last = at - 1;
      }
    }
    if (token.is(";") ||
        (token.is("{") && tokens[at - 1].is_any({")", "const", "noexcept"}) && level.open.empty())) {
      level = {.is_exempt = level.is_exempt};
    }
    if (token.opens()) {
      levels.push_back({.is_exempt = level.is_constant() || holds_constant(program, at)});
    } else if (token.closes()) {
      levels.pop_back();
    } else if (token.is_any({"constexpr", "enum"}) && !tokens[at - 1].is("if")) {
      level.in_constant_declaration = true;
    } else if (opens_template(program, at) && (is_closed[at] || program.declaration_of(at - 1) != nullptr ||
                                               tokens[at - 1].is("template"))) {
      ++level.open_templates;
    } else if (token.is_any({">", ">>"})) {
      level.open_templates = std::max(0, level.open_templates - static_cast<int>(token.text.size()));
    } else if (token.is("?")) {
      level.open.push_back(all.size());
      all.push_back({at});
      is_constant.push_back(level.is_constant());
    } else if (token.is(":") && !level.open.empty()) {
      all[level.open.back()].colon = at;
    } else if (token.is_any({"case", ":"})) {
      level.in_case_label = token.is("case");
    }
  }
  return all;
}

class Widener {
 public:
  Widener(const Readings& readings, const Program& program, Widening& widening)
      : readings_(readings), program_(program), tokens_(program.tokens), widening_(widening) {}

  void run() {
    const std::vector<Ternary> ternaries = find_ternaries(program_);
    // From the back, so that the `?:` within a branch are done before the branch is looked at.
    for (auto each = ternaries.rbegin(); each != ternaries.rend(); ++each) {
      const Phrase first{each->question + 1, each->colon - 1};
      const Phrase second{each->colon + 1, each->last};
      if (each->last == nowhere || first.last < first.first || second.last < second.first) continue;
      const bool first_is_plain = is_plain(first);
      const bool second_is_plain = is_plain(second);
      if (first_is_plain || second_is_plain) {
        plain_ends_[each->question] = each->last;
        if (!first_is_plain) widen(first);
        if (!second_is_plain) widen(second);
      } else {
        mark_pair(first, second);
      }
    }
  }

 private:
  /// Whether the branch is surely no narrow float: a literal, or the result of an operator, which has widened
  /// one.
  [[nodiscard]] bool is_plain(Phrase branch) const {
    while (tokens_[branch.first].is("(") && tokens_[branch.first].partner == branch.last)
      branch = {branch.first + 1, branch.last - 1};
    if (branch.first == branch.last) return is_plain_token(branch.first);
    bool has_operator = false;
    for (int at = branch.first; at <= branch.last; at = tokens_.after(at)) {
      const Token& token = tokens_[at];
      if (token.is("?")) return plain_ends_.contains(at) && plain_ends_.at(at) == branch.last;
      if (token.assigns() || token.is(",")) return false;
      if (opens_template(program_, at)) {
        while (at < branch.last && !tokens_[at].is_any({">", ">>", "?"})) at = tokens_.after(at);
        if (tokens_[at].is("?")) return false;
      } else if (takes_value(token)) {
        has_operator |= !token.is_any({"*", "&"}) || ends_value(tokens_, at - 1);
      }
    }
    return has_operator && !program_.defines_operators;
  }

  [[nodiscard]] bool is_plain_token(int at) const {
    if (const Declaration* named = program_.declaration_of(at)) {
      const Word* type = find_word(tokens_[named->number_type].text);
      return named->is_number() && (type == nullptr || type->group == Vocabulary::complex);
    }
    return tokens_[at].kind == Token::Kind::literal || tokens_[at].is("i") || program_.numbered('i', at);
  }

  [[nodiscard]] bool in_preamble(Phrase branch) const { return branch.first < program_.start; }
  Insertions& insertions_for(Phrase branch) {
    return in_preamble(branch) ? widening_.preamble : widening_.expression;
  }

  /// Whether a marker can stand between the `?` or `:` and its branch.
  [[nodiscard]] bool starts_in_text(Phrase branch) const {
    const Token& sign = tokens_[branch.first - 1];
    return sign.origin != Token::Origin::macro && sign.end <= tokens_[branch.first].offset;
  }

  /// The first token after the `?` or `:` as it is written, which may be the name of a macro.
  [[nodiscard]] auto written_start(Phrase branch) const {
    const std::vector<Token>& written =
        (in_preamble(branch) ? readings_.preamble : readings_.expression)->tokens();
    return std::span(std::ranges::lower_bound(written, tokens_[branch.first - 1].end, {}, &Token::offset),
                     written.end());
  }

  void widen(Phrase branch) {
    if (starts_in_text(branch))
      insertions_for(branch).try_emplace({written_start(branch)[0].offset, true}, widening_marker);
  }

  /// The branch as it will be rendered, on one line, if it is short and may stand inside `decltype`.
  std::optional<std::string> copy_of(Phrase branch) {
    constexpr std::size_t longest = 2048;  // Copies of copies double in size.
    const Token& last = tokens_[branch.last];
    const Token& next = tokens_[branch.last + 1];
    const bool ends_in_text =
        last.origin != Token::Origin::macro || next.source != last.source || next.offset >= last.end;
    if (!starts_in_text(branch) || !ends_in_text || branch.last - branch.first > 256 ||
        last.end <= tokens_[branch.first - 1].end)
      return {};
    for (int at = branch.first; at <= branch.last; ++at) {
      if (tokens_[at].is("{") && !tokens_[at - 1].is_name()) return {};  // A lambda.
      if (tokens_[at].is_any({";", "throw"})) return {};
    }
    const Insertions& insertions = insertions_for(branch);
    const auto inserted = [&](std::size_t offset, bool opens) {
      const auto found = insertions.find({offset, opens});
      return found == insertions.end() ? std::string_view() : found->second;
    };
    std::string copy;
    int depth = 0;
    std::size_t end = std::string::npos;
    for (const Token& token : written_start(branch)) {
      if (token.offset >= last.end) break;
      depth += static_cast<int>(token.opens()) - static_cast<int>(token.closes());
      if (token.kind == Token::Kind::directive || depth < 0 || copy.size() > longest) return {};
      if (token.offset > end) copy += ' ';
      if (end != std::string::npos) copy.append(inserted(token.offset, true));
      copy.append(token.text).append(inserted(token.end, false));
      end = token.end;
    }
    return depth == 0 && copy.find('\n') == std::string::npos ? std::optional(copy) : std::nullopt;
  }

  void mark_pair(Phrase first, Phrase second) {
    // A macro may repeat its argument, and there may be several readings, but each place is marked once.
    if (starts_in_text(first) && insertions_for(first).contains({written_start(first)[0].offset, true}))
      return;
    const std::optional<std::string> first_copy = copy_of(first);
    const std::optional<std::string> second_copy = copy_of(second);
    if (first_copy && second_copy) {
      for (const auto& [branch, other] : {std::pair(first, *second_copy), std::pair(second, *first_copy)}) {
        insertions_for(branch)[{written_start(branch)[0].offset, true}] =
            fmt::format("{}decltype({}){}", pairing_marker, other, pairing_marker_end);
        insertions_for(branch)[{tokens_[branch.last].end, false}] += ')';
      }
    } else if (is_value(first)) {
      widen(first);
      widen(second);
    }
  }

  /// Whether something takes just the value of the conditional, so that it is neither void nor written.
  [[nodiscard]] bool is_value(Phrase branch) const {
    const Use use = use_of(program_, *conditional_around(program_, branch));
    const int left = use.phrase.first - 1;
    const bool is_statement =
        tokens_[left].is_any({";", ""}) || (tokens_[left].is("{") && tokens_[use.phrase.last + 1].is(";"));
    return use.kind == Use::Kind::read && (!is_statement || takes_value(tokens_[use.phrase.last + 1]));
  }

  const Readings& readings_;
  const Program& program_;
  const Tokens& tokens_;
  Widening& widening_;
  std::unordered_map<int, int>
      plain_ends_;  ///< For the `?` of a conditional that is no narrow float, its end.
};

}  // namespace

Widening find_widening(const Readings& readings, Insertions marks) {
  Widening widening{{}, std::move(marks)};
  for (const Program& program : readings.programs) Widener(readings, program, widening).run();
  return widening;
}

}  // namespace scalarjit::scanner
