#include "core/scanner/uses.hpp"

#include "core/scanner/grammar.hpp"
#include "core/scanner/references.hpp"

namespace scalarjit::scanner {
namespace {

using enum Use::Kind;

bool is_any_reference(const Tokens& tokens, int declarator) {
  return tokens[declarator - (tokens[declarator - 1].is("...") ? 2 : 1)].is_any({"&", "&&"});
}

bool is_mutable_reference(const Program& program, int declarator) {
  const Tokens& tokens = program.tokens;
  if (tokens[declarator - 1].is(")")) return tokens[tokens.before(declarator - 1)].is("decltype");
  if (!is_any_reference(tokens, declarator))
    return has_mutable_reference(program, {declarator - 1, declarator - 1});
  return !tokens[declarator - 2].is("const") && !tokens[declarator - 3].is("const");
}

bool has_users_type(const Program& program, int declarator) {
  const Tokens& tokens = program.tokens;
  const int type =
      tokens[declarator - 1].is_any({">", ">>"}) ? template_start(tokens, declarator - 1) : declarator;
  return program.declaration_of(type - 1) != nullptr;
}

/// Whether the call with its bracket at `open` leaves alone the argument that starts at `at`.
bool call_only_reads(const Program& program, int callee, int open, int at) {
  const Tokens& tokens = program.tokens;
  const Token& name = tokens[callee];
  if (name.kind == Token::Kind::literal) return name.text.find_first_of("=+") != 1;  // A constraint of asm.
  if (has_mutable_reference(program, {callee + 1, open - 1})) return false;
  if (!program.binds_references) return true;
  if (!name.is_name()) return false;
  if (program.role(callee).declares) {
    return !is_mutable_reference(program, callee) && !has_users_type(program, callee);
  }
  const Declaration* declaration = program.declaration_of(callee);
  const auto found = program.written_arguments.find(name.text);
  Arguments written = found == program.written_arguments.end() ? 0 : found->second;
  if (declaration != nullptr && declaration->kind == Declaration::Kind::variable) {
    written = arguments_written_by(program, *declaration);
  }
  const int argument = program.role(at).argument;
  return (written & (argument == nowhere || argument >= 64 ? all_arguments : Arguments{1} << argument)) == 0;
}

Use as_argument(const Program& program, Use use, int callee, int open) {
  use.kind = call_only_reads(program, callee, open, use.phrase.first) ? read : reference;
  use.aliases = program.role(callee).declares ? std::vector{program.declaration_of(callee)}
                                              : receivers_of(program, callee, use.phrase.first);
  std::erase_if(use.aliases, [&](auto* alias) { return !is_any_reference(program.tokens, alias->name); });
  return use;
}

/// The phrase follows the `=` at `at`, which either copies it or binds a reference to it.
Use as_initial_value(const Program& program, Use use, int at) {
  const Tokens& tokens = program.tokens;
  const int target = tokens[at - 1].is("]") ? tokens[at - 1].partner : at - 1;
  use.kind = is_mutable_reference(program, target) ? reference : read;
  if (program.role(target).declares && (use.kind == reference || is_any_reference(tokens, target))) {
    use.aliases = {program.declaration_of(target)};
  }
  return use;
}

/// Whether the list that opens at `open` is the value of a variable whose class may hold a mutable reference.
bool initialises_class(const Program& program, int open) {
  const Tokens& tokens = program.tokens;
  while (tokens[open - 1].is_any({"{", ","}) && tokens[tokens[open].parent].is("{"))
    open = tokens[open].parent;
  int name = tokens[open - 1].is("=") ? open - 2 : open - 1;
  while (tokens[name].is("]")) name = tokens.before(name);
  return program.has_reference_members && program.role(name).declares && has_users_type(program, name);
}

bool may_return_reference(const Tokens& tokens, int at) {
  return tokens.is_inside(at, [&](int open) {
    return tokens[open].is("{") &&
           (tokens[open - 1].is_any({"&", "&&"}) || tokens[tokens.before(open - 1)].is("decltype"));
  });
}

/// What the tokens next to the phrase show of its use, if that is enough.
std::optional<Use::Kind> use_by_neighbours(const Program& program, Phrase phrase) {
  const Tokens& tokens = program.tokens;
  const int left = phrase.first - 1;
  const Token& before = tokens[left];
  const Token& after = tokens[phrase.last + 1];
  if (after.is("(")) {
    const bool gets_part =
        after.partner == phrase.last + 2 && tokens[phrase.last].is_any({"real", "imag", "low", "high"});
    return gets_part ? read : unknown;
  }
  if (after.is_any({"++", "--"}) || before.is_any({"++", "--"})) return update;
  if (before.is("&") && !ends_value(tokens, left - 1)) return address;
  if (after.assigns()) return after.is("=") ? write : update;
  if (before.is(")") && !ends_condition(tokens, left)) {
    return has_mutable_reference(program, {before.partner, left}) ? reference : read;
  }
  if (takes_value(before) || takes_value(after) || after.is("?") || before.is("[")) return read;
  if (before.assigns() && !before.is("=")) return read;
  if (before.is("return")) return may_return_reference(tokens, left) ? reference : read;
  return {};
}

}  // namespace

std::optional<Phrase> conditional_around(const Program& program, Phrase phrase) {
  if (!program.tokens[phrase.first - 1].is_any({"?", ":"})) return {};
  return Phrase{program.role(phrase.first).clause.first,
                std::max(phrase.last, program.role(phrase.first).clause.last)};
}

Use use_of(const Program& program, Phrase lvalue) {
  const Tokens& tokens = program.tokens;
  // The phrase grows until something consumes it.
  Use use{.phrase = lvalue};
  for (Phrase& phrase = use.phrase;;) {
    const Token& before = tokens[phrase.first - 1];
    if (tokens[phrase.last + 1].is_any({".", "->"})) {
      use.is_member = true;
      phrase.last += 2;
      continue;
    }
    if (const std::optional<Use::Kind> kind = use_by_neighbours(program, phrase)) {
      use.kind = *kind;
      return use;
    }
    if (before.is("=")) return as_initial_value(program, use, phrase.first - 1);
    if (const std::optional<Phrase> whole = conditional_around(program, phrase)) {
      phrase = *whole;
      continue;
    }
    use.kind = read;
    const int open = tokens[phrase.first].parent;
    if (!before.is_any({"(", "{", ","}) || open == nowhere) return use;
    if (const int callee = callee_of(tokens, open); callee != nowhere)
      return as_argument(program, use, callee, open);
    if (tokens[open].is("{") && initialises_class(program, open)) use.kind = reference;
    if (!tokens[open].is("(") || tokens[open - 1].is_any({"if", "while", "switch", "for"})) return use;
    phrase = {open, tokens[open].partner};
  }
}

Use use_of_element(const Program& program, int at) {
  const Tokens& tokens = program.tokens;
  const Phrase pointer = with_brackets(tokens, {at, at});
  if (tokens[pointer.last + 1].is("->")) return use_of(program, pointer);
  if (tokens[pointer.first - 1].is("*")) return use_of(program, {pointer.first - 1, pointer.last});
  return {.phrase = pointer};
}

}  // namespace scalarjit::scanner
