#include "core/scanner/program.hpp"

#include <charconv>

#include "core/scanner/declarations.hpp"
#include "core/scanner/helpers.hpp"
#include "core/scanner/references.hpp"
#include "core/scanner/statements.hpp"

namespace scalarjit::scanner {

Program::Program(const std::vector<Token>& preamble, const std::vector<Token>& expression) {
  tokens.append(preamble);
  tokens.append({{.kind = Token::Kind::symbol, .text = ";"}});
  start = tokens.size();
  tokens.append(expression);
  roles.resize(tokens.size());
  find_statements(*this);
  find_declarations(*this);
  find_clauses(*this);
  find_unused_helpers(*this);
  find_references(*this);
}

const std::vector<int>& Program::declarations_named(std::string_view name) const {
  static const std::vector<int> none;
  const auto found = declarations_by_name.find(name);
  return found == declarations_by_name.end() ? none : found->second;
}

bool Program::is_built_in(int at) const {
  if (!tokens[at].is_name() || role(at).declaration != nowhere || tokens[at - 1].is_any({".", "->"}))
    return false;
  return !tokens[at - 1].is("::") || (declaration_of(at - 2) == nullptr && !is_provided(tokens[at].text));
}

std::optional<unsigned> Program::numbered(char letter, int at) const {
  const std::optional<unsigned> number = number_after(letter, tokens[at].text);
  return number && at >= start && is_built_in(at) ? number : std::nullopt;
}

std::optional<unsigned> number_after(char letter, std::string_view name) {
  if (name.size() < 2 || name[0] != letter || (name[1] == '0' && name.size() > 2)) return {};
  unsigned number = 0;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
  if (error != std::errc{} || end != name.data() + name.size()) return {};
  return number;
}

bool is_provided(std::string_view name) {
  return name == "i" || number_after('x', name) || number_after('s', name) || number_after('i', name);
}

}  // namespace scalarjit::scanner
