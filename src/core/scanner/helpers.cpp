#include "core/scanner/helpers.hpp"

#include <unordered_set>

#include "core/scanner/grammar.hpp"
#include "core/scanner/references.hpp"
#include "core/scanner/words.hpp"

namespace scalarjit::scanner {
namespace {

/// The definitions that the preamble consists of. Joining two by mistake does no harm.
std::vector<Phrase> split_preamble(const Program& program) {
  const Tokens& tokens = program.tokens;
  std::vector<Phrase> definitions;
  int first = 0;
  int body = nowhere;
  for (int at = 0; at < program.start;) {
    const bool opens_namespace =
        tokens[at].is("{") && (tokens[at - 1].is("namespace") || tokens[at - 2].is("namespace"));
    if (program.role(at).declares && program.declaration_of(at)->kind == Declaration::Kind::function) {
      body = program.declaration_of(at)->body;
    }
    const bool ends = opens_namespace || at == body || tokens[at].is_any({";", "}"});
    at = opens_namespace ? at + 1 : tokens.after(at);
    if (!ends) continue;
    definitions.push_back({first, at - 1});
    first = at;
  }
  return definitions;
}

/// The names by which other code can reach a definition. There are none if it can do so without one.
std::vector<std::string_view> handles_of(const Program& program, Phrase definition) {
  const Tokens& tokens = program.tokens;
  std::vector<std::string_view> names;
  for (int at = definition.first; at <= definition.last; ++at) {
    const bool is_outermost = tokens[at].parent < definition.first;
    if (is_outermost && tokens[at].is_any({"operator", "::"}) && names.empty()) return {};
    if (!program.role(at).declares) continue;
    const Declaration& declaration = *program.declaration_of(at);
    if (declaration.scope_end > definition.last) names.push_back(tokens[at].text);
  }
  return names;
}

/// The type that stands for a parameter when calls are weighed between a helper and CUDA's function.
std::string_view class_of_parameter(const Program& program, Phrase parameter) {
  std::string_view type = "double";
  for (int at = parameter.first; at <= parameter.last && !program.tokens[at].is("="); ++at) {
    const Token& token = program.tokens[at];
    const Declaration* named = program.role(at).declares ? nullptr : program.declaration_of(at);
    const bool is_class = named != nullptr && program.tokens[named->name + 1].is_any({"{", ":"});
    if (is_class || token.is_any({"*", "["}) || token.text.starts_with("complex")) return "void*";
    if (token.is_any({"bool", "char", "short", "int", "long", "signed", "unsigned"}) ||
        (is_known_type(token) && token.text.ends_with("_t"))) {
      type = "int";
    }
  }
  return type;
}

}  // namespace

void find_unused_helpers(Program& program) {
  const std::vector<Phrase> definitions = split_preamble(program);
  std::unordered_map<std::string_view, std::vector<Phrase>> waiting;
  std::vector<Phrase> reached = {{program.start, program.tokens.size() - 1}};
  for (const Phrase definition : definitions) {
    const std::vector<std::string_view> handles = handles_of(program, definition);
    if (handles.empty()) reached.push_back(definition);
    for (const std::string_view name : handles) waiting[name].push_back(definition);
  }
  for (Role& role : program.roles) role.is_used = false;
  while (!reached.empty()) {
    const Phrase definition = reached.back();
    reached.pop_back();
    if (program.role(definition.first).is_used) continue;
    for (int at = definition.first; at <= definition.last; ++at) {
      program.roles[at].is_used = true;
      const Declaration* declaration = program.declaration_of(at);
      if (declaration != nullptr && !declaration->is_global &&
          declaration->scope_end < program.tokens.size() && definition.holds(declaration->name)) {
        continue;
      }
      if (auto found = waiting.extract(program.tokens[at].text)) {
        reached.insert(reached.end(), found.mapped().begin(), found.mapped().end());
      }
    }
  }
}

void find_overloads(const Program& program, Overloads& overloads) {
  const Tokens& tokens = program.tokens;
  std::unordered_set<std::string_view> excluded;
  for (const Declaration& declaration : program.declarations) {
    const std::string_view name = tokens[declaration.name].text;
    if (!declaration.is_global || tokens[declaration.name].parent != nowhere || !is_cuda_function(name))
      continue;
    // A name that is passed as a value must go on naming one function.
    const auto is_value = [&](int at) { return !tokens[at + 1].is_any({"(", "<"}); };
    if (declaration.kind != Declaration::Kind::function ||
        std::ranges::any_of(declaration.mentions, is_value)) {
      excluded.insert(name);
      continue;
    }
    std::string parameters;
    const std::vector<Phrase> declared = parameters_of(program, declaration.parameters);
    for (const Phrase parameter : declared) {
      for (int at = parameter.first; at <= parameter.last; ++at) {
        if (tokens[at].is("...")) excluded.insert(name);  // It takes every call already.
        if (tokens[at].is("=")) overloads[std::string(name)].insert(parameters);
      }
      parameters.append(parameters.empty() ? "" : ", ").append(class_of_parameter(program, parameter));
    }
    overloads[std::string(name)].insert(parameters);
  }
  for (const std::string_view name : excluded) overloads.erase(std::string(name));
}

}  // namespace scalarjit::scanner
