#include "core/scanner/changes.hpp"

#include "core/scanner/grammar.hpp"
#include "core/scanner/references.hpp"
#include "core/scanner/words.hpp"

namespace scalarjit::scanner {
namespace {

bool is_template_parameter(const Program& program, int at) {
  const Declaration* type = program.declaration_of(at);
  return type != nullptr && program.tokens[type->name - 1].is_any({"class", "typename"}) &&
         program.tokens[type->name + 1].is_any({",", ">", "="});
}

/// Whether the variable or the function's result can do no more than read a number that it is given.
bool only_reads(const Program& program, const Declaration* declaration) {
  if (declaration == nullptr || declaration->is_number()) return declaration != nullptr;
  const Tokens& tokens = program.tokens;
  const bool is_reference = tokens[declaration->name - 1].is("&");
  int type = declaration->name - (is_reference ? 2 : 1);
  if (is_reference && !tokens[type].is("const") && !tokens[type - 1].is("const")) return false;
  if (tokens[type].is("const")) --type;
  return tokens[type].is("auto") || number_type_of(program, type) != nowhere ||
         is_template_parameter(program, type);
}

/// Whether what ends at `last` is a number, an operand's element, or an item of an array of numbers.
bool is_plain_target(const Program& program, int last) {
  const Tokens& tokens = program.tokens;
  while (tokens[last].closes()) last = tokens.before(last);
  const Declaration* target = program.declaration_of(last);
  // Only where it is declared does an `auto` take the type of what it is given.
  if (target != nullptr && !program.role(last).declares && program.has_reference_members)
    return target->is_number();
  return program.numbered('x', last) || only_reads(program, target);
}

bool is_plain_argument(const Program& program, int callee, int at) {
  const Token& name = program.tokens[callee];
  if (!name.is_name()) return false;
  if (program.role(callee).declares) return only_reads(program, program.declaration_of(callee));
  if (number_type_of(program, callee) != nowhere) return true;
  if (program.declarations_named(name.text).empty()) {
    // Any other name is the user's, with a declaration that the scanner missed.
    return find_word(name.text) != nullptr || is_cuda_function(name.text) || is_provided(name.text) ||
           name.is_any({"extent", "contains", "static_cast", "printf"}) || name.text.starts_with("reduce") ||
           name.text.starts_with("make_");
  }
  const std::vector<const Declaration*> parameters = receivers_of(program, callee, at);
  return !parameters.empty() &&
         std::ranges::all_of(parameters, [&](auto* each) { return only_reads(program, each); });
}

/// For the `return` at `keyword`.
bool is_plain_result(const Program& program, int keyword) {
  const Tokens& tokens = program.tokens;
  int open = tokens[keyword].parent;
  while (open != nowhere && starts_block(tokens, open)) open = tokens[open].parent;
  const int close = open - (tokens[open - 1].is("const") ? 2 : 1);
  const int head = tokens[close].is(")") ? tokens.before(close) : close;
  return tokens[head].is("]") ||
         (program.role(head).declares && only_reads(program, program.declaration_of(head)));
}

/// Whether none of the user's constructors, operators and references can get at what looks only read.
bool is_plain_read(const Program& program, Phrase phrase) {
  const Tokens& tokens = program.tokens;
  const int left = phrase.first - 1;
  const Token& before = tokens[left];
  const Token& after = tokens[phrase.last + 1];
  if (before.is_any({">", ">>"}) && tokens[phrase.first].is("(")) return false;  // Perhaps a template's call.
  if (takes_value(before) || takes_value(after) || before.is("[") || (before.assigns() && !before.is("=")))
    return !program.operators_bind_references;
  if (after.is("?")) return true;
  if (before.is(")")) return number_type_of(program, left - 1) != nowhere;
  if (before.is("=")) return is_plain_target(program, left - 1);
  if (before.is("return")) return is_plain_result(program, left);
  const int open = tokens[phrase.first].parent;
  if (!before.is_any({"(", "{", ","})) return false;
  if (tokens[open].is("{")) return is_plain_target(program, open - (tokens[open - 1].is("=") ? 2 : 1));
  const int callee = callee_of(tokens, open);
  return tokens[open].is("(") && (callee == nowhere || is_plain_argument(program, callee, phrase.first));
}

}  // namespace

bool may_change(const Program& program, const Use& use) {
  return use.kind != Use::Kind::read || (program.binds_references && !is_plain_read(program, use.phrase));
}

bool may_change_variable(const Program& program, const Declaration& variable, Phrase mention) {
  if (variable.is_fixed) return false;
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
  const Tokens& tokens = program.tokens;
  // The compiler sees to it that a plain `&` binds no such copy, unless it is const.
  std::vector<const Declaration*> open = use.aliases;
  std::erase_if(open, [&](const Declaration* alias) { return tokens[alias->name - 1].is("&"); });
  while (!open.empty()) {
    const Declaration* alias = open.back();
    open.pop_back();
    if (!seen.insert(alias).second) continue;
    for (const int at : alias->mentions) {
      const Use own = use_of(program, {at, at});
      const int first = own.phrase.first - (own.kind == Use::Kind::address ? 1 : 0);
      const bool is_atomic = tokens[first - 1].is("(") && tokens[first - 2].text.starts_with("atomic") &&
                             program.is_built_in(first - 2);
      if (own.kind == Use::Kind::write || own.kind == Use::Kind::update || is_atomic) return true;
      open.insert(open.end(), own.aliases.begin(), own.aliases.end());
    }
  }
  return false;
}

}  // namespace scalarjit::scanner
