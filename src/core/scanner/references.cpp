#include "core/scanner/references.hpp"

#include "core/scanner/grammar.hpp"

namespace scalarjit::scanner {
namespace {

bool names_value(const Program& program, int at) {
  if (const Declaration* named = program.declaration_of(at))
    return named->kind == Declaration::Kind::variable;
  const std::string_view name = program.tokens[at].text;
  return program.tokens[at - 1].is(".") || is_provided(name) ||
         (is_in_capitals(name) && program.declarations_named(name).empty());
}

/// Whether the token at `at` may make a type a reference to something mutable.
bool may_bind_reference(const Program& program, int at) {
  const Tokens& tokens = program.tokens;
  if (tokens[at].is("decltype")) return true;
  if (!tokens[at].is_any({"&", "&&"})) return false;
  if (tokens[at - 1].is("(") && is_known_type(tokens[at - 2])) return !tokens[at + 3].is("[");  // `int(&a)`
  const bool follows_type =
      tokens[at - 1].is_name() ? !names_value(program, at - 1) : tokens[at - 1].is_any({">", ">>"});
  const bool precedes_value = tokens[at + 1].kind == Token::Kind::literal || tokens[at + 1].is("*");
  return follows_type && !precedes_value && !tokens[at - 1].is("const") && !tokens[at - 2].is("const");
}

/// Whether the name at `at` stands for a type such as `float&`.
bool is_reference_alias(const Program& program, int at) {
  const Declaration* alias = program.declaration_of(at);
  if (alias == nullptr || alias->kind != Declaration::Kind::type || program.role(at).declares) return false;
  const Tokens& tokens = program.tokens;
  const bool is_using = tokens[alias->name - 1].is("using");
  const int last = is_using ? program.role(alias->name).clause.last : alias->name - 1;
  return tokens[last].is_any({"&", "&&"}) && !tokens[last - 1].is("const") && !tokens[last - 2].is("const");
}

}  // namespace

bool has_mutable_reference(const Program& program, Phrase phrase) {
  bool is_const = false;
  for (int at = phrase.first; at <= phrase.last; ++at) {
    const Token& token = program.tokens[at];
    if (token.is_any({"const", ","})) is_const = token.is("const");
    if ((token.is_any({"&", "&&"}) && !is_const) || is_reference_alias(program, at)) return true;
  }
  return false;
}

std::vector<Phrase> parameters_of(const Program& program, int open) {
  const Tokens& tokens = program.tokens;
  const int close = tokens[open].partner;
  std::vector<Phrase> parameters;
  int depth = 0;
  for (int at = open + 1, first = at; at <= close; at = tokens.after(at)) {
    if (opens_template(program, at)) ++depth;
    if (tokens[at].is_any({">", ">>"})) depth = std::max(0, depth - static_cast<int>(tokens[at].text.size()));
    if (at != close && (depth > 0 || !tokens[at].is(","))) continue;
    if (at > first) parameters.push_back({first, at - 1});
    first = at + 1;
  }
  return parameters;
}

Arguments arguments_written_by(const Program& program, const Declaration& declaration) {
  if (declaration.parameters == nowhere) return declaration.is_number() ? 0 : all_arguments;
  Arguments written = 0;
  Arguments argument = 1;
  for (const Phrase parameter : parameters_of(program, declaration.parameters)) {
    if (has_mutable_reference(program, parameter)) {
      const bool is_pack =
          program.tokens[parameter.last].is("...") || program.tokens[parameter.last - 1].is("...");
      if (is_pack || argument == 0) return all_arguments;
      written |= argument;
    }
    argument <<= 1U;
  }
  return written;
}

std::vector<const Declaration*> receivers_of(const Program& program, int callee, int at) {
  constexpr std::size_t most_overloads = 32;  // More would only be there to make this slow.
  const std::vector<int>& named = program.declarations_named(program.tokens[callee].text);
  const int argument = program.role(at).argument;
  std::vector<const Declaration*> receivers;
  for (std::size_t k = 0; k < std::min(named.size(), most_overloads); ++k) {
    const Declaration& function = program.declarations[named[k]];
    if (function.parameters == nowhere || function.body == nowhere) continue;
    // A function's parameters are the declarations that come right after its own.
    const int close = program.tokens[function.parameters].partner;
    for (std::size_t next = named[k] + 1; next < program.declarations.size(); ++next) {
      const Declaration& parameter = program.declarations[next];
      if (parameter.name < function.parameters) continue;  // A lambda's capture.
      const int open = program.tokens[parameter.name].parent;
      const int position = program.role(open > function.parameters ? open : parameter.name).argument;
      if (parameter.name > close || (argument != nowhere && position > argument)) break;
      if (position == argument || position == nowhere || argument == nowhere) receivers.push_back(&parameter);
    }
  }
  return receivers;
}

void find_references(Program& program) {
  const Tokens& tokens = program.tokens;
  for (int at = 0; at < tokens.size(); ++at) {
    if (!program.role(at).is_used || !may_bind_reference(program, at)) continue;
    program.binds_references = true;
    program.has_reference_members |=
        tokens.is_inside(at, [&](int open) { return opens_class(tokens, open); });
  }
  for (int at = 0; at < tokens.size(); ++at) {
    if (!tokens[at].is("operator") || tokens[at + 1].is("(")) continue;
    const int open = tokens.after(at + 1);
    program.defines_operators = true;
    program.operators_bind_references |=
        tokens[open].is("(") && has_mutable_reference(program, {open + 1, tokens[open].partner - 1});
  }
  for (const Declaration& declaration : program.declarations) {
    // A parameter or a local is known where it is called. It says nothing about others of its name.
    const bool is_local = declaration.kind == Declaration::Kind::variable && !declaration.is_global &&
                          tokens[tokens[declaration.name].parent].is("(");
    if (!program.role(declaration.name).is_used || is_local) continue;
    program.written_arguments[tokens[declaration.name].text] |= arguments_written_by(program, declaration);
  }
}

}  // namespace scalarjit::scanner
