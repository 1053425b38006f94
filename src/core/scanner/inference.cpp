#include "core/scanner/inference.hpp"

#include <fmt/format.h>

#include <optional>

#include "core/scanner/grammar.hpp"
#include "core/scanner/statements.hpp"
#include "core/scanner/uses.hpp"

namespace scalarjit::scanner {
namespace {

/// A mention of an element, or of a reference to it, with its use.
struct Access {
  int at;
  Use use;

  [[nodiscard]] bool reads() const { return use.kind == Use::Kind::read || use.kind == Use::Kind::update; }
};

std::vector<Access> accesses_of(const Program& program, const std::vector<int>& mentions,
                                bool is_operand = true) {
  std::vector<Access> accesses;
  for (const int at : mentions) {
    if (is_unevaluated(program.tokens, at)) continue;
    accesses.push_back({at, is_operand ? use_of_element(program, at) : use_of(program, {at, at})});
  }
  return accesses;
}

bool is_in_lambda(const Tokens& tokens, int at) {
  return tokens.is_inside(at, [&](int open) {
    const int head = tokens[open - 1].is(")") ? tokens.before(open - 1) : open - 1;
    return tokens[open].is("{") && tokens[head].is("]") && !tokens[head - 1].is("]");
  });
}

/// For each token of the expression, whether every path through a statement that starts there is assigned.
std::vector<bool> find_assigning_statements(const Program& program, const std::vector<Access>& accesses) {
  const Tokens& tokens = program.tokens;
  std::vector<bool> assigns(tokens.size() + 1);
  std::vector<bool> rest_assigns(tokens.size() + 1);  // This statement does, or a later one of its block.
  std::vector<bool> is_target(tokens.size());
  for (const auto& [at, use] : accesses) {
    const bool is_whole =
        !use.is_member && use.phrase.last - use.phrase.first == 1 + 2 * (use.phrase.last - at);
    if (use.kind == Use::Kind::write && is_whole) is_target[use.phrase.first] = true;
  }
  const auto get = [](const std::vector<bool>& flags, int at) { return at < std::ssize(flags) && flags[at]; };
  for (int at = tokens.size() - 1; at >= program.start; --at) {
    const int element_end = tokens[at].is("*") ? tokens.after(at + 1) : tokens.after(at);
    if (tokens[at].is("{")) {
      assigns[at] = rest_assigns[at + 1];
    } else if (tokens[at].is("if")) {
      const int first = controlled_by(tokens, at);
      const int otherwise = program.role(first).statement_end + 1;
      assigns[at] = get(assigns, first) && tokens[otherwise].is("else") && assigns[otherwise + 1];
    } else if (tokens[at].is_any({"*", "("}) && tokens[element_end].is("=")) {
      assigns[at] = is_target[at] || (tokens[element_end + 1].is_any({"*", "("}) && assigns[element_end + 1]);
    }
    rest_assigns[at] =
        !tokens[at].closes() && (assigns[at] || rest_assigns[program.role(at).statement_end + 1]);
  }
  return assigns;
}

/// The last token of the first top-level statement that assigns the element on every path.
std::optional<int> end_of_assignment(const Program& program, const std::vector<Access>& accesses) {
  const Tokens& tokens = program.tokens;
  const std::vector<bool> assigns = find_assigning_statements(program, accesses);
  for (int at = program.start; at < tokens.size();) {
    const int end = program.role(at).statement_end;
    if (!assigns[at]) {
      at = std::max(at, end) + 1;
    } else if (tokens[at].is("{")) {
      ++at;
    } else {
      return end;
    }
  }
  return {};
}

std::string_view verb_for(Use::Kind kind) {
  switch (kind) {
    case Use::Kind::read: return "reads it before it is assigned";
    case Use::Kind::write: return "assigns it, but not on every path, or only in part";
    case Use::Kind::update: return "updates it";
    case Use::Kind::address: return "takes its address";
    case Use::Kind::reference: return "may bind a mutable reference to it";
    default: return "uses it in a way that may change it";
  }
}

Inference because(const Token& token, std::string_view verb) {
  return {OperandKind::inout, fmt::format("{} {}", token.place(), verb)};
}

/// Whether control can come back to `at` from further on, or reach it at a time that its place does not show.
bool may_run_later(const Program& program, int first, int at) {
  const Tokens& tokens = program.tokens;
  for (int other = first; other < tokens.size(); ++other) {
    if (tokens[other].is("goto")) return true;
    if (other >= at) continue;
    if (tokens[other].is_any({"for", "while", "do"}) && program.role(other).statement_end >= at) return true;
    if (const int body = lambda_body(tokens, other); body != nowhere && tokens[body].partner > at)
      return true;
  }
  return false;
}

/// The first mention, if it reads the value before anything can have written it. It follows references.
const Token* find_early_read(const Program& program, const std::vector<Access>& accesses, int first,
                             int depth = 0) {
  constexpr int deepest = 8;
  auto access = accesses.begin();
  if (access == accesses.end()) return nullptr;
  // In `a = a + 1` the right side runs first.
  const auto is_in_value = [&](const Access& next) {
    return next.at <= program.role(access->use.phrase.last).clause.last;
  };
  if (access->use.kind == Use::Kind::write && accesses.size() > 1 && is_in_value(accesses[1])) ++access;

  const bool is_only_access = std::ranges::all_of(accesses, &Access::reads);
  if (!is_only_access && may_run_later(program, first, access->at)) return nullptr;
  if (access->reads() && access->use.aliases.empty()) return &program.tokens[access->at];
  if (access->use.aliases.size() != 1 || depth == deepest) return nullptr;
  const Declaration& alias = *access->use.aliases[0];
  const bool is_parameter = program.tokens[program.tokens[alias.name].parent].is("(");
  if (accesses.size() > 1 && !is_parameter) return nullptr;
  return find_early_read(program, accesses_of(program, alias.mentions, false), alias.name, depth + 1);
}

/// Whether the code, or a reference that it makes, reads the value at all.
bool may_read(const Program& program, const Access& access) {
  return access.reads() || std::ranges::any_of(access.use.aliases, [&](const Declaration* alias) {
           return std::ranges::any_of(accesses_of(program, alias->mentions, false),
                                      [](const Access& each) { return each.use.kind == Use::Kind::update; });
         });
}

}  // namespace

Inference infer_kind(const Program& program, const std::vector<int>& mentions) {
  const Tokens& tokens = program.tokens;
  const std::vector<Access> accesses = accesses_of(program, mentions);
  const auto changes =
      std::ranges::find_if(accesses, [](auto& each) { return each.use.kind != Use::Kind::read; });
  if (changes == accesses.end()) return {};

  const std::optional<int> end = end_of_assignment(program, accesses);
  if (!end) return because(tokens[changes->at], verb_for(changes->use.kind));
  for (const auto& [at, use] : accesses) {
    if (at <= *end && use.kind != Use::Kind::write) return because(tokens[at], verb_for(use.kind));
  }
  for (int at = program.start; at <= *end; ++at) {
    if (tokens[at].is_any({"return", "goto"}) && !is_in_lambda(tokens, at)) {
      return because(tokens[at], "may skip its assignment");
    }
  }
  if (program.has_unread_text)
    return {OperandKind::inout, "the compiler may see text that cannot be checked"};
  return {OperandKind::out};
}

Inference check_stated_output(const Program& program, const std::vector<int>& mentions) {
  const std::vector<Access> accesses = accesses_of(program, mentions);
  if (const Token* read =
          program.has_unread_text ? nullptr : find_early_read(program, accesses, program.start)) {
    read->reject(
        fmt::format("{} is stated as out, so it has no value yet for this to read; state it as inout",
                    program.tokens[mentions[0]].text));
  }
  const int end = end_of_assignment(program, accesses).value_or(program.tokens.size());
  for (const Access& access : accesses) {
    if (access.at <= end && may_read(program, access)) {
      return because(program.tokens[access.at], "may read it before it is assigned");
    }
  }
  return {OperandKind::out};
}

}  // namespace scalarjit::scanner
