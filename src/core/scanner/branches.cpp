#include "core/scanner/branches.hpp"

namespace scalarjit::scanner {
namespace {

/// What is known within one pair of brackets.
struct Level {
  bool is_exempt = false;
  bool in_constant_declaration = false;
  bool in_case_label = false;
  int open_templates = 0;
  int open_conditionals = 0;

  [[nodiscard]] bool keeps_branches() const {
    return is_exempt || in_constant_declaration || in_case_label || open_templates > 0;
  }
};

bool is_array_bound(const Unit& unit, int open) {
  int name = open - 1;
  while (unit.tokens[name].is("]")) name = unit.tokens.before(name);
  return unit.tokens[open].is("[") && name >= 0 && unit.declares[name];
}

/// Whether the brackets at `open` hold a constant, or a `?:` that is assigned to and must stay an lvalue.
bool opens_exemption(const Unit& unit, int open) {
  const Tokens& tokens = unit.tokens;
  return tokens[open - 1].is_any({"static_assert", "alignas", "constexpr"}) || is_array_bound(unit, open) ||
         (tokens[open].is("(") && tokens[tokens.after(open)].assigns());
}

bool opens_template(const Program& program, const Tokens& tokens, int at) {
  const Token& name = tokens[at - 1];
  return tokens[at].is("<") && (name.is("template") || program.templates.contains(name.text));
}

/// A literal is never a narrow float, and an arithmetic operator has widened one already.
bool could_be_narrow(const Token& first) { return first.is_name() || first.is_any({"*", "(", "::", "["}); }

}  // namespace

std::vector<std::size_t> find_branches(const Program& program, const Unit& unit) {
  const Tokens& tokens = unit.tokens;
  std::vector<std::size_t> branches;
  std::vector<Level> levels(1);
  for (int at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    Level& level = levels.back();
    if (token.is(";") || (token.is("{") && tokens[at - 1].is_any({")", "const", "noexcept"}))) {
      level = {.is_exempt = level.is_exempt};
    }
    if (token.opens()) {
      levels.push_back({.is_exempt = level.keeps_branches() || opens_exemption(unit, at)});
    } else if (token.closes()) {
      levels.pop_back();
    } else if (token.is_any({"constexpr", "enum"}) && !tokens[at - 1].is("if")) {
      level.in_constant_declaration = true;
    } else if (opens_template(program, tokens, at)) {
      ++level.open_templates;
    } else if (token.is_any({">", ">>"})) {
      level.open_templates = std::max(0, level.open_templates - static_cast<int>(token.text.size()));
    } else if (token.is("?") || (token.is(":") && level.open_conditionals > 0)) {
      level.open_conditionals += token.is("?") ? 1 : -1;
      if (!level.keeps_branches() && could_be_narrow(tokens[at + 1]))
        branches.push_back(tokens[at + 1].offset);
    } else if (token.is_any({"case", ":"})) {
      level.in_case_label = token.is("case");
    }
  }
  return branches;
}

}  // namespace scalarjit::scanner
