#include "core/scanner/holders.hpp"

#include "core/scanner/literals.hpp"
#include "core/scanner/sizes.hpp"

namespace scalarjit::scanner {
namespace {

bool has_constructor(const Tokens& tokens, const Declaration& type) {
  const int open = type.name + 1;
  for (int at = open + 1; at < tokens[open].partner; at = tokens.after(at)) {
    if (tokens[at].is(tokens[type.name].text) && tokens[at + 1].is("(")) return true;
  }
  return false;
}

/// For an item of a list in braces.
const Declaration* holder_of_item(const Program& program, int first, Path& path) {
  const Tokens& tokens = program.tokens;
  const int open = tokens[first].parent;
  const int position = program.role(first).argument;
  if (tokens[open - 1].is(":") && program.role(open - 2).declares)  // The variable of a loop over the list.
    return program.declaration_of(open - 2);

  const int target = open - (tokens[open - 1].is("=") ? 2 : 1);
  const int name = tokens[target].is("]") ? tokens.before(target) : target;
  if (position == nowhere || !program.role(name).declares) return nullptr;
  if (name != target) {
    if (!tokens[name - 1].is("*")) return nullptr;
    path.push_back({.item = position});
    return program.declaration_of(name);
  }

  const Declaration* type = program.declaration_of(name - 1);
  const auto members = type == nullptr ? std::vector<const Declaration*>{} : members_of(program, *type);
  if (members.empty()) {
    const bool is_alone = program.role(tokens[open].partner - 1).argument == 0;
    return is_alone ? program.declaration_of(name) : nullptr;
  }
  if (position >= std::ssize(members) || has_constructor(tokens, *type)) return nullptr;
  const int member = members[position]->name;
  if (!tokens[member - 1].is("*") || tokens[member + 1].is("[")) return nullptr;
  path.push_back({.member = tokens[member].text});
  return program.declaration_of(name);
}

/// For the value of an assignment whose target ends at `last`.
const Declaration* holder_of_assigned(const Program& program, int last, Path& path) {
  const Tokens& tokens = program.tokens;
  while (tokens[last].is("]") || tokens[last - 1].is(".")) {
    const bool is_item = tokens[last].is("]");
    path.push_back(is_item ? Part{.item = literal_subscript(tokens, tokens[last].partner)}
                           : Part{.member = tokens[last].text});
    last = is_item ? tokens.before(last) : last - 2;
  }
  if (tokens[last - 1].is("*") && !program.role(last).declares) path.push_back({.item = 0});
  return program.declaration_of(last);
}

}  // namespace

std::optional<std::uint64_t> literal_subscript(const Tokens& tokens, int open) {
  return tokens[open].partner == open + 2 ? integer_value(tokens[open + 1]) : std::nullopt;
}

const Declaration* holder_of(const Program& program, Phrase value, Path& path) {
  const Tokens& tokens = program.tokens;
  const int left = value.first - 1;
  if (tokens[left].is("=")) return holder_of_assigned(program, left - 1, path);
  const bool is_item = tokens[left].is_any({"{", ","}) && tokens[value.last + 1].is_any({",", "}"}) &&
                       tokens[tokens[value.first].parent].is("{");
  return is_item ? holder_of_item(program, value.first, path) : nullptr;
}

std::optional<Phrase> taking_of(const Program& program, Phrase whole, const Part& part) {
  const Tokens& tokens = program.tokens;
  const int right = whole.last + 1;
  if (!part.member.empty()) {
    if (tokens[right].is(".") && tokens[right + 1].is(part.member)) return Phrase{whole.first, right + 1};
  } else if (tokens[right].is("[")) {
    const std::optional<std::uint64_t> item = literal_subscript(tokens, right);
    if (!item || !part.item || item == part.item) return Phrase{whole.first, tokens[right].partner};
  } else if (tokens[whole.first - 1].is("*") && part.item.value_or(0) == 0) {
    return Phrase{whole.first - 1, tokens[right].is_any({"++", "--"}) ? right : whole.last};
  }
  return {};
}

}  // namespace scalarjit::scanner
