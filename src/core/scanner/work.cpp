#include "core/scanner/work.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>

#include "core/scanner/conditions.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/literals.hpp"
#include "core/scanner/statements.hpp"
#include "core/scanner/words.hpp"

namespace scalarjit::scanner {
namespace {

constexpr double rounds_of_unknown_loop = 64;
constexpr double work_of_unknown_call = 4;
constexpr double work_of_division = 12;

/// The value of a short constant expression, which may name constants.
std::optional<std::int64_t> value_of_phrase(const Program& program, Phrase phrase, int depth = 0) {
  constexpr int longest = 8;
  constexpr int deepest = 2;
  const Tokens& tokens = program.tokens;
  if (phrase.last - phrase.first >= longest) return {};
  std::vector<Token> constant;
  std::deque<std::string> digits;
  for (int at = phrase.first; at <= phrase.last; ++at) {
    constant.push_back(tokens[at]);
    const Declaration* named = program.declaration_of(at);
    if (named == nullptr || depth == deepest || !tokens[named->name + 1].is("=") ||
        !tokens[named->name - 2].is_any({"const", "constexpr"})) {
      continue;
    }
    const auto value = value_of_phrase(program, program.role(named->name + 2).clause, depth + 1);
    if (value)
      constant.back() = {.kind = Token::Kind::literal, .text = digits.emplace_back(std::to_string(*value))};
  }
  return constant_value(constant);
}

/// For a loop such as `for (int k = 0; k < 10; ++k)`. A longer stride only makes this an overestimate.
double rounds_of(const Program& program, int keyword) {
  const Tokens& tokens = program.tokens;
  if (!tokens[keyword].is("for")) {
    const int condition = tokens[keyword].is("do")
                              ? program.role(controlled_by(tokens, keyword)).statement_end + 3
                              : keyword + 2;
    return tokens[condition].is_any({"0", "false"}) && tokens[condition + 1].is(")") ? 1
                                                                                     : rounds_of_unknown_loop;
  }
  const int semicolon = program.role(keyword + 2).statement_end;
  if (!tokens[semicolon + 2].is_any({"<", "<=", ">", ">=", "!="})) return rounds_of_unknown_loop;
  const auto first = value_of_phrase(program, {program.role(semicolon - 1).clause.first, semicolon - 1});
  const auto last = value_of_phrase(program, {semicolon + 3, program.role(semicolon + 1).clause.last});
  if (!first || !last) return rounds_of_unknown_loop;
  return std::max(1.0, std::abs(static_cast<double>(*last) - static_cast<double>(*first)) +
                           (tokens[semicolon + 2].is_any({"<=", ">="}) ? 1 : 0));
}

class WorkCounter {
 public:
  explicit WorkCounter(const Program& program) : program_(program), tokens_(program.tokens) {}

  double run(const std::vector<bool>& counted) {
    for (int at = 0; at < tokens_.size(); ++at) {
      while (parts_.back().last < at) close();
      if (at == program_.start) parts_.back().work = 0;
      const Declaration* declared = program_.role(at).declares ? program_.declaration_of(at) : nullptr;
      if (declared != nullptr && declared->body != nowhere) {
        work_by_name_[tokens_[at].text] += rounds_of_unknown_loop;  // What a call of itself costs.
        parts_.push_back({tokens_[declared->body].partner, 1, 0, tokens_[at].text});
      } else if (tokens_[at].is_any({"for", "while", "do"})) {
        parts_.push_back({program_.role(at).statement_end, rounds_of(program_, at)});
      } else if (!program_.role(at).declares && !program_.role(at).is_coordinate &&
                 (counted.empty() || at < program_.start || counted[at])) {
        parts_.back().work += work_of(at);
      }
    }
    while (parts_.size() > 1) close();
    return parts_[0].work;
  }

 private:
  /// A loop or a function that is being read.
  struct Part {
    int last;
    double rounds = 1;
    double work = 0;
    std::string_view function{};
  };

  void close() {
    const Part part = parts_.back();
    parts_.pop_back();
    if (part.function.empty()) {
      parts_.back().work += part.rounds * part.work;
    } else {
      double& work = work_by_name_[part.function];
      work = std::max(work - rounds_of_unknown_loop, part.work);  // The dearest of the overloads.
    }
  }

  [[nodiscard]] double work_of(int at) const {
    const Token& token = tokens_[at];
    if (token.is_any({"/", "%", "/=", "%="})) return work_of_division;
    if (token.is("*")) return ends_value(tokens_, at - 1) ? 1 : 0;
    if (!token.is_name())
      return takes_value(token) || token.is_any({"?", "[", "++", "--"}) || (token.assigns() && !token.is("="))
                 ? 1
                 : 0;
    if (const auto found = work_by_name_.find(token.text); found != work_by_name_.end()) return found->second;
    if (!tokens_[at + 1].is("(") && !opens_template(program_, at + 1)) return 0;
    if (const Word* word = find_word(token.text)) return word->work;
    return is_keyword(token) || is_known_type(token) ? 1 : work_of_unknown_call;
  }

  const Program& program_;
  const Tokens& tokens_;
  std::vector<Part> parts_ = {{tokens_.size()}};
  std::unordered_map<std::string_view, double> work_by_name_;
};

bool is_double_constant(const Program& program, int at) {
  const Token& token = program.tokens[at];
  return is_double_literal(token) || (token.text.starts_with("M_") && program.is_built_in(at));
}

/// `variables[k]` counts the tokens before k that name a variable.
bool meets_variable(const Program& program, const std::vector<int>& variables, Phrase value) {
  const Tokens& tokens = program.tokens;
  const auto has_variable = [&](Phrase phrase) {
    return variables[phrase.last + 1] > variables[phrase.first];
  };
  for (;;) {
    const int left = value.first - (tokens[value.first - 1].is("-") ? 2 : 1);
    if (tokens[left].is(")") && is_known_type(tokens[left - 1]) && !tokens[left - 1].is("double"))
      return false;
    const Phrase clause = program.role(value.first).clause;
    const bool is_compared = tokens[left].is_any({"<", ">", "<=", ">=", "==", "!="}) &&
                             !tokens[value.last + 1].is_any({"+", "-", "*", "/"});
    if (is_compared) return false;
    const Token& before = tokens[clause.first - 1];
    if (has_variable(clause) || (before.assigns() && !before.is("="))) return true;

    const int open = tokens[value.first].parent;
    if (!tokens[open].is("(") || !before.is_any({"(", ","})) return false;
    const int callee = callee_of(tokens, open);
    value = {callee == nowhere ? open : callee, tokens[open].partner};
    if (callee == nowhere) continue;
    // Only the functions that take any type keep a double one.
    const Word* word = program.is_built_in(callee) ? find_word(tokens[callee].text) : nullptr;
    if (word == nullptr || is_known_type(tokens[callee]) || callee + 1 != open ||
        tokens[callee].text.ends_with('f'))
      return false;
    if (has_variable(value)) return true;
  }
}

}  // namespace

double estimate_work(const Program& program, const std::vector<bool>& counted) {
  return WorkCounter(program).run(counted);
}

std::string find_double_constant(const Program& program) {
  const Tokens& tokens = program.tokens;
  std::vector<int> variables = {0};
  for (int at = 0; at < tokens.size(); ++at) {
    const Declaration* named = program.declaration_of(at);
    const bool is_variable = named != nullptr ? named->kind == Declaration::Kind::variable &&
                                                    !tokens[named->name - 1].is("double") &&
                                                    !tokens[named->name - 2].is("constexpr")
                                              : is_provided(tokens[at].text);
    variables.push_back(variables.back() + (is_variable ? 1 : 0));
  }
  for (int at = 0; at < tokens.size(); ++at) {
    if (!program.role(at).is_used || !is_double_constant(program, at) ||
        !meets_variable(program, variables, {at, at}))
      continue;
    const Token& token = tokens[at];
    return fmt::format(
        "{} in {} is a double, so the arithmetic around it runs in f64, which is much slower; write {}",
        token.text, token.place(),
        token.is_name() ? fmt::format("float({})", token.text) : fmt::format("{}f", token.text));
  }
  return {};
}

}  // namespace scalarjit::scanner
