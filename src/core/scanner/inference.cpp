#include "core/scanner/inference.hpp"

#include <fmt/format.h>

#include "core/limits.hpp"

namespace scalarjit::scanner {
namespace {

/// The tokens, inclusive, of an expression that may still be the operand's element itself.
struct Phrase {
  int first;
  int last;
};

/// Whether any bracket around `at` satisfies `test`, which takes the position of the opening one.
bool is_inside(const Tokens& tokens, int at, const auto& test) {
  for (int open = tokens[at].parent; open != nowhere; open = tokens[open].parent) {
    if (test(open)) return true;
  }
  return false;
}

bool ends_cast(const Tokens& tokens, int close) {
  return tokens[close].is(")") && (is_known_type(tokens[close - 1]) || tokens[close - 1].is_any({"*", "&"}));
}

bool ends_condition(const Tokens& tokens, int close) {
  return tokens[close].is(")") && tokens[tokens.before(close)].is_any({"if", "for", "while", "constexpr"});
}

/// Whether the token ends a value, so that a `&` after it is binary and a `(` after it is a call.
bool ends_value(const Tokens& tokens, int at) {
  const Token& token = tokens[at];
  if (token.is(")")) return !ends_cast(tokens, at) && !ends_condition(tokens, at);
  return token.is_name() ? !is_keyword(token) : token.kind == Token::Kind::literal || token.is("]");
}

bool takes_value(const Token& token) {
  return token.is_any({"+",  "-",  "*",  "/",  "%",  "&",  "|",  "^",  "~",   "!",  "<",   ">",
                       "<=", ">=", "==", "!=", "<<", ">>", "&&", "||", "and", "or", "not", "xor"});
}

/// The name of what the bracket at `open` calls or constructs, the end of an unnamed callee, or `nowhere`.
int callee_of(const Tokens& tokens, int open) {
  if (tokens[open - 1].is_any({">", ">>"})) {
    const int start = template_start(tokens, open - 1);
    return start == nowhere ? nowhere : start - 1;
  }
  const bool ends_lambda = tokens[open - 1].is("}") && tokens[open].is("(");
  return ends_lambda || ends_value(tokens, open - 1) ? open - 1 : nowhere;
}

bool is_reference(const Tokens& tokens, int declarator) {
  return tokens[declarator - 1].is_any({"&", "&&"}) && !tokens[declarator - 2].is("const") &&
         !tokens[declarator - 3].is("const");
}

/// Whether the call with its bracket at `open` leaves alone the argument that starts at `argument`.
bool call_only_reads(const Program& program, int callee, int open, int argument) {
  const Tokens& tokens = program.expression.tokens;
  const Token& name = tokens[callee];
  if (name.kind == Token::Kind::literal) return name.text.find_first_of("=+") != 1;  // A constraint of asm.
  if (has_mutable_reference(tokens, callee, open)) return false;
  if (!program.binds_references && !program.macros_write) return true;
  if (!name.is_name() || program.macros.contains(name.text)) return false;
  if (program.expression.declares[callee]) {
    return !is_reference(tokens, callee) && !program.written_arguments.contains(tokens[callee - 1].text);
  }
  const auto found = program.written_arguments.find(name.text);
  return found == program.written_arguments.end() ||
         (found->second & argument_at(tokens, open, argument)) == 0;
}

/// Whether the `=` at `at` copies its right side, and does not bind a reference to it.
bool copies(const Tokens& tokens, int at) {
  const int target = tokens[at - 1].is("]") ? tokens[at - 1].partner : at - 1;
  const bool has_decltype = tokens[target - 1].is(")") && tokens[tokens.before(target - 1)].is("decltype");
  return !is_reference(tokens, target) && !has_decltype;
}

/// The whole `?:` that a phrase is a branch of.
Phrase conditional_around(const Tokens& tokens, Phrase phrase) {
  const auto stops = [&](int at) {
    return tokens[at].kind == Token::Kind::end || tokens[at].is_any({",", ";"});
  };
  int left = phrase.first - 1;
  while (!stops(left) && !tokens[left].opens() && !tokens[left].assigns() && !tokens[left].is("return")) {
    left = tokens.before(left);
  }
  int right = phrase.last + 1;
  while (!stops(right) && !tokens[right].closes()) right = tokens.after(right);
  return {left + 1, right - 1};
}

/// Grows the phrase until something consumes it, and says whether that clearly takes only its value.
bool only_reads(const Program& program, Phrase phrase) {
  const Tokens& tokens = program.expression.tokens;
  for (;;) {
    const int left = phrase.first - 1;
    const Token& before = tokens[left];
    const Token& after = tokens[phrase.last + 1];
    if (after.is_any({".", "->"})) {
      phrase.last += 2;
      continue;
    }
    if (after.is("("))
      return after.partner == phrase.last + 2 && tokens[phrase.last].is_any({"real", "imag"});
    if (after.assigns() || after.is_any({"++", "--"}) || before.is_any({"++", "--"})) return false;
    if (before.is("&") && !ends_value(tokens, left - 1)) return false;
    if (before.is(")") && !ends_condition(tokens, left))
      return !has_mutable_reference(tokens, before.partner, left);
    if (takes_value(before) || takes_value(after) || after.is("?") || before.is("[")) return true;
    if (program.macros.contains(before.text) || program.macros.contains(after.text)) return false;
    if (after.is_any({"and_eq", "or_eq", "xor_eq"})) return false;
    if (before.assigns()) return !before.is("=") || copies(tokens, left);
    if (before.is("return")) {
      return !is_inside(tokens, left,
                        [&](int open) { return tokens[open].is("{") && tokens[open - 1].is("&"); });
    }
    if (before.is_any({"?", ":"})) {
      phrase = conditional_around(tokens, phrase);
      continue;
    }

    const int open = tokens[phrase.first].parent;
    if (!before.is_any({"(", "{", ","}) || open == nowhere) return true;
    if (const int callee = callee_of(tokens, open); callee != nowhere) {
      if (!call_only_reads(program, callee, open, phrase.first)) return false;
      if (!program.macros.contains(tokens[callee].text)) return true;
      phrase = {callee, tokens[open].partner};  // A macro may expand to its argument.
      continue;
    }
    if (!tokens[open].is("(") || tokens[open - 1].is_any({"if", "while", "switch", "for"})) return true;
    phrase = {open, tokens[open].partner};
  }
}

bool mention_only_reads(const Program& program, int at) {
  const Tokens& tokens = program.expression.tokens;
  if (tokens[at + 1].is("->")) return only_reads(program, {at, at});
  Phrase pointer{at, at};
  while (tokens[pointer.first - 1].partner == pointer.last + 1)
    pointer = {pointer.first - 1, pointer.last + 1};
  return tokens[pointer.first - 1].is("*") && only_reads(program, {pointer.first - 1, pointer.last});
}

bool is_in_lambda(const Tokens& tokens, int at) {
  return is_inside(tokens, at, [&](int open) {
    const int head = tokens[open - 1].is(")") ? tokens.before(open - 1) : open - 1;
    return tokens[open].is("{") && tokens[head].is("]") && !tokens[head - 1].is("]");
  });
}

/// Whether the preprocessor could skip a statement, or hide a jump or a mention.
bool hides_control(const Program& program) {
  for (const Unit* unit : {&program.preamble, &program.expression}) {
    for (const std::vector<Token>& directive : unit->tokens.directives()) {
      for (const Token& token : directive) {
        if (token.is_any({"return", "goto", "##"})) return true;
      }
      const auto count = [&](std::string_view text) {
        return std::ranges::count(directive, text, &Token::text);
      };
      if (count("{") != count("}") || count("(") != count(")")) return true;
      const bool selects = !directive.empty() && directive[0].is_any({"if", "ifdef", "ifndef", "include"});
      if (selects && unit == &program.expression) return true;
    }
  }
  return false;
}

bool is_target(const Tokens& tokens, int mention) {
  return tokens[mention - 1].is("*") && tokens[mention + 1].is("=");
}

/// Steps `at` past a statement, and says whether each path that reaches its end assigns a mention.
bool always_assigns(const Tokens& tokens, const std::vector<int>& mentions, int& at, int depth = 0) {
  if (depth > max_bracket_depth) {
    at = tokens.size();
    return false;
  }
  const auto next_assigns = [&] { return always_assigns(tokens, mentions, at, depth + 1); };
  bool assigns = false;
  if (tokens[at].is("{")) {
    const int close = tokens[at++].partner;
    while (at < close && !tokens[at].closes()) assigns |= next_assigns();
    at = std::max(at, close + 1);
    return assigns;
  }
  if (tokens[at].is_any({"if", "for", "while", "switch"})) {
    const bool is_if = tokens[at].is("if");
    at = tokens.after(at + (tokens[at + 1].is("constexpr") ? 2 : 1));
    assigns = next_assigns();
    if (!is_if || !tokens[at].is("else")) return false;
    ++at;
    return next_assigns() && assigns;
  }
  if (tokens[at].is("do")) {
    ++at;
    next_assigns();
  }
  for (; is_target(tokens, at + 1); at += 3) assigns |= std::ranges::binary_search(mentions, at + 1);
  while (at < tokens.size() && !tokens[at].is(";") && !tokens[at].closes()) at = tokens.after(at);
  if (!tokens[at].closes()) ++at;
  return assigns;
}

bool is_assigned_first(const Program& program, const std::vector<int>& mentions) {
  const Tokens& tokens = program.expression.tokens;
  if (hides_control(program)) return false;
  int end = 0;
  while (!always_assigns(tokens, mentions, end)) {
    if (end >= tokens.size() || tokens[end].closes()) return false;
  }
  for (int at = 0; at < end; ++at) {
    if (tokens[at].is_any({"return", "goto"}) && !is_in_lambda(tokens, at)) return false;
  }
  return std::ranges::all_of(mentions, [&](int at) { return at >= end || is_target(tokens, at); });
}

}  // namespace

void reject_neighbours(const Tokens& tokens, int at) {
  const Token& before = tokens[at - 1];
  const Token& after = tokens[at + 1];
  if (after.is("->")) return;
  const bool is_used_as_value = takes_value(after) || after.assigns() || before.is_any({"++", "--"}) ||
                                (takes_value(before) && !before.is("&")) ||
                                (before.assigns() && tokens[at - 3].is("*"));
  if (after.is_any({"[", "++", "--"}) || (is_used_as_value && !before.is("*"))) {
    tokens.reject(
        tokens[at].offset,
        fmt::format("{0} gives only its current element, as *{0}; to index it or move it, state its "
                    "kind as raw or raw_out",
                    tokens[at].text));
  }
}

OperandKind infer_kind(const Program& program, std::vector<int> mentions) {
  const Tokens& tokens = program.expression.tokens;
  std::erase_if(mentions, [&](int at) {
    return is_inside(tokens, at, [&](int open) { return tokens[open - 1].is_any({"sizeof", "decltype"}); });
  });
  if (std::ranges::all_of(mentions, [&](int at) { return mention_only_reads(program, at); })) {
    return OperandKind::in;
  }
  return is_assigned_first(program, mentions) ? OperandKind::out : OperandKind::inout;
}

}  // namespace scalarjit::scanner
