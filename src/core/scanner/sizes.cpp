#include "core/scanner/sizes.hpp"

#include "core/dtype.hpp"
#include "core/scanner/literals.hpp"

namespace scalarjit::scanner {
namespace {

/// How many of the user's names a size is followed through. It ends `using A = A;`.
constexpr int most_followed = 8;

/// It stops far above any element's size, and far below overflow.
std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t plenty = 1024;
  return std::min(a, plenty) * std::min(b, plenty);
}

std::uint64_t size_of_word(std::string_view word) {
  for (const DType dtype : all_dtypes) {
    if (word == cpp_name_of(dtype)) return size_of(dtype);
  }
  const int lanes = word.back() >= '1' && word.back() <= '4' ? word.back() - '0' : 0;  // As in float4.
  if (lanes > 0) word.remove_suffix(1);
  const Token token{.text = word};
  const int size = token.is_any({"char", "uchar"})                          ? 1
                   : token.is_any({"short", "ushort"})                      ? 2
                   : token.is_any({"int", "uint", "unsigned", "float"})     ? 4
                   : token.is_any({"long", "longlong", "double", "size_t"}) ? 8
                                                                            : 0;
  return times(size, std::max(lanes, 1));
}

/// The first token of the declaration that introduces the name at `name`.
int declaration_start(const Tokens& tokens, int name) {
  const bool is_parameter = tokens[tokens[name].parent].is("(");
  int at = name - 1;
  while (!tokens[at].is_any({";", ":", "}", ""}) && !tokens[at].opens() &&
         !(is_parameter && tokens[at].is(","))) {
    at = tokens.before(at);
  }
  return at + 1;
}

/// The size of a type, and the token after its words.
struct Words {
  std::uint64_t size = 0;
  int end = nowhere;
};

std::uint64_t size_of_declared(const Program& program, const Declaration& declaration, int depth);

Words read_type(const Program& program, int first, int depth) {
  const Tokens& tokens = program.tokens;
  Words words{.end = first};
  for (int& at = words.end; (tokens[at].is_name() || tokens[at].is("::")) && !program.role(at).declares;
       ++at) {
    const bool adds_nothing = tokens[at].is_any({"int", "signed", "unsigned"}) && words.size > 0;
    if (tokens[at].is_any({"const", "volatile", "::"}) || adds_nothing) continue;
    const Declaration* own = program.declaration_of(at);
    if (tokens[at + 1].is("<")) {
      if (own != nullptr || !tokens[at].is("complex") || !tokens[at + 3].is(">")) return {};
      words.size = 2 * size_of_word(tokens[at + 2].text);
      at += 3;
    } else {
      words.size =
          own != nullptr ? size_of_declared(program, *own, depth + 1) : size_of_word(tokens[at].text);
    }
  }
  return words;
}

/// The size of an array, if its extents start at `at`.
std::uint64_t with_extents(const Tokens& tokens, std::uint64_t size, int at) {
  for (; tokens[at].is("["); at = tokens.after(at))
    size = times(size, tokens[at].partner == at + 2 ? integer_value(tokens[at + 1]).value_or(0) : 0);
  return size;
}

std::uint64_t size_of_class(const Program& program, const Declaration& type) {
  const bool is_union = program.tokens[type.name - 1].is("union");
  std::uint64_t size = 0;
  for (const Declaration* member : members_of(program, type)) {
    // Classes within classes are left out, since they could take exponential time.
    const std::uint64_t own = size_of_declared(program, *member, most_followed - 1);
    size = is_union ? std::max(size, own) : size + own;
  }
  return size;
}

std::uint64_t size_of_declared(const Program& program, const Declaration& declaration, int depth) {
  const Tokens& tokens = program.tokens;
  const int name = declaration.name;
  const bool is_decayed = tokens[tokens[name].parent].is("(") && tokens[name + 1].is("[");
  if (depth > most_followed || is_decayed || tokens[name - 1].is("*") || tokens[name + 1].is_any({":", "("}))
    return 0;
  if (tokens[name - 1].is_any({"struct", "class", "union"}))
    return depth < most_followed ? size_of_class(program, declaration) : 0;
  if (tokens[name - 1].is("using")) {
    const auto [size, end] = read_type(program, name + 2, depth);
    return tokens[end].is_any({";", "["}) ? with_extents(tokens, size, end) : 0;
  }
  const auto [size, end] = read_type(program, declaration_start(tokens, name), depth);
  return program.role(end).declares ? with_extents(tokens, size, name + 1) : 0;
}

}  // namespace

std::uint64_t least_size(const Program& program, int first) { return read_type(program, first, 0).size; }

std::uint64_t least_product(const Program& program, Phrase product, std::string_view operand,
                            std::uint64_t element_size) {
  const Tokens& tokens = program.tokens;
  std::uint64_t value = 1;
  for (int at = product.first;; ++at) {
    if (tokens[at].is("sizeof")) {
      const bool has_brackets = tokens[++at].is("(");
      const int first = has_brackets ? at + 1 : at;
      const bool is_element = tokens[first].is("*") && tokens[first + 1].is(operand);
      const auto [size, end] = is_element ? Words{element_size, first + 2} : read_type(program, first, 0);
      if (has_brackets && end != tokens[at].partner) return 0;
      value = times(value, size);
      at = has_brackets ? end + 1 : end;
    } else {
      value = times(value, integer_value(tokens[at++]).value_or(0));
    }
    if (at > product.last) return value;
    if (!tokens[at].is("*")) return 0;
  }
}

std::vector<bool> find_choices_by_type(const Program& program) {
  const Tokens& tokens = program.tokens;
  std::vector<int> ends(tokens.size(), nowhere);  // Of the choice that starts at each token.
  for (const auto& [name, named] : program.declarations_by_name) {
    const auto is_defined = [&](int k) {
      return program.declarations[k].kind == Declaration::Kind::function &&
             program.declarations[k].body != nowhere;
    };
    if (std::ranges::count_if(named, is_defined) < 2) continue;
    for (const int k : named) {
      if (is_defined(k)) ends[program.declarations[k].body] = tokens[program.declarations[k].body].partner;
    }
  }
  for (int at = 0; at < tokens.size(); ++at) {
    const int test = tokens[at].is("constexpr") ? at - 1
                     : tokens[at].is("sizeof")  ? tokens[at].parent - 1
                                                : nowhere;
    if (tokens[test].is_any({"if", "switch"})) ends[test] = program.role(test).statement_end;
  }
  std::vector<bool> chosen(tokens.size());
  for (int at = 0, end = nowhere; at < tokens.size(); ++at) {
    end = std::max(end, ends[at]);
    chosen[at] = at <= end;
  }
  return chosen;
}

std::vector<const Declaration*> members_of(const Program& program, const Declaration& type) {
  const Tokens& tokens = program.tokens;
  std::vector<const Declaration*> members;
  const int open = type.name + 1;
  if (type.kind != Declaration::Kind::type || !tokens[open].is("{")) return members;
  bool is_static = false;
  for (int at = open + 1; at < tokens[open].partner; at = tokens.after(at)) {
    if (tokens[at].is_any({"static", ";"})) is_static = tokens[at].is("static");
    if (!is_static && program.role(at).declares && !tokens[at + 1].is("(") &&
        program.declaration_of(at)->kind == Declaration::Kind::variable) {
      members.push_back(program.declaration_of(at));
    }
  }
  return members;
}

}  // namespace scalarjit::scanner
