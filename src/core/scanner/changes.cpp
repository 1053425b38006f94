#include "core/scanner/changes.hpp"

#include "core/scanner/grammar.hpp"
#include "core/scanner/references.hpp"
#include "core/scanner/words.hpp"

namespace scalarjit::scanner {
namespace {

/// Whether the variable can only take a copy of a number.
bool takes_copy(const Program& program, const Declaration* variable) {
  return variable != nullptr && (variable->is_number || program.tokens[variable->name - 1].is("auto"));
}

/// Whether what ends at `last` is a number, an operand's element, or an item of an array of numbers.
bool is_plain_target(const Program& program, int last) {
  const Tokens& tokens = program.tokens;
  while (tokens[last].closes()) last = tokens.before(last);
  return program.numbered('x', last) || takes_copy(program, program.declaration_of(last));
}

bool is_plain_argument(const Program& program, int callee, int at) {
  const Token& name = program.tokens[callee];
  if (!name.is_name()) return false;
  if (program.role(callee).declares) return takes_copy(program, program.declaration_of(callee));
  if (program.declarations_named(name.text).empty()) {
    // Any other name is the user's, with a declaration that the scanner missed.
    return find_word(name.text) != nullptr || is_known_type(name) || is_provided(name.text) ||
           name.is_any({"extent", "contains", "static_cast", "printf"}) || name.text.starts_with("reduce");
  }
  const std::vector<const Declaration*> parameters = receivers_of(program, callee, at);
  return !parameters.empty() &&
         std::ranges::all_of(parameters, [&](auto* each) { return takes_copy(program, each); });
}

/// Whether none of the user's constructors, operators and references can get at what looks only read.
bool is_plain_read(const Program& program, Phrase phrase) {
  const Tokens& tokens = program.tokens;
  const int left = phrase.first - 1;
  const Token& before = tokens[left];
  const Token& after = tokens[phrase.last + 1];
  if (before.is_any({">", ">>"}) && tokens[phrase.first].is("(")) return false;  // Perhaps a template's call.
  if (takes_value(before) || takes_value(after) || before.is("[") || (before.assigns() && !before.is("=")))
    return !program.defines_operators;
  if (after.is("?")) return true;
  if (before.is(")")) return is_known_type(tokens[left - 1]);
  if (before.is("=")) return is_plain_target(program, left - 1);
  const int open = tokens[phrase.first].parent;
  if (!before.is_any({"(", ","}) || !tokens[open].is("(")) return false;
  const int callee = callee_of(tokens, open);
  return callee == nowhere || is_plain_argument(program, callee, phrase.first);
}

}  // namespace

bool may_change(const Program& program, const Use& use) {
  return use.kind != Use::Kind::read || (program.binds_references && !is_plain_read(program, use.phrase));
}

bool may_change_variable(const Program& program, const Declaration& variable, Phrase mention) {
  const Tokens& tokens = program.tokens;
  int bound = variable.name + 1;
  for (; tokens[mention.last + 1].is("["); bound = tokens.after(bound))
    mention.last = tokens[mention.last + 1].partner;
  // Short of its last subscript, an array is a pointer.
  if (tokens[bound].is("[") || tokens[variable.name - 1].is("*")) return true;
  const Use use = use_of(program, mention);
  return may_change(program, use) || (use.is_member && tokens[use.phrase.last + 1].is("["));
}

bool changes_through_alias(const Program& program, const Use& use, std::set<const Declaration*>& seen) {
  std::vector<const Declaration*> open = use.aliases;
  while (!open.empty()) {
    const Declaration* alias = open.back();
    open.pop_back();
    if (!seen.insert(alias).second) continue;
    for (const int at : alias->mentions) {
      const Use own = use_of(program, {at, at});
      const int first = own.phrase.first - (own.kind == Use::Kind::address ? 1 : 0);
      const bool is_atomic =
          program.tokens[first - 1].is("(") && program.tokens[first - 2].text.starts_with("atomic");
      if (own.kind == Use::Kind::write || own.kind == Use::Kind::update || is_atomic) return true;
      open.insert(open.end(), own.aliases.begin(), own.aliases.end());
    }
  }
  return false;
}

}  // namespace scalarjit::scanner
