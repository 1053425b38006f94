#include <fmt/format.h>

#include <utility>

#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/builtins.hpp"
#include "print/marks.hpp"
#include "print/print_code.hpp"

namespace scalarjit {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// A longer expression gets a name, which also keeps the compiler's recursion shallow.
constexpr std::size_t longest_expression = 80;

bool has_word(std::string_view code, std::string_view word) {
  const auto is_letter = [&](std::size_t at) {
    return at < code.size() && lex::kind_of_token(code[at]) != lex::Token::Kind::symbol;
  };
  for (std::size_t at = 0; (at = code.find(word, at)) != std::string_view::npos; ++at) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) return true;
  }
  return false;
}

}  // namespace

bool is_reserved(std::string_view name) {
  const auto is_numbered = [&](char letter) { return ir::number_after(letter, name).has_value(); };
  return ir::find_builtin(name) != nullptr || ir::find_type(name) || name == "i" || name == "extent" ||
         name == "_ind" || name == "index" || name == "along" || name == "exclusive" ||
         name.starts_with("sj_") || name.starts_with("SJ_") || is_numbered('i');
}

CodePrinter::CodePrinter(const ir::Program& program, ir::Slice slice, const Given& given,
                         std::span<const Id> wanted, bool asserts_types)
    : program_(program),
      slice_(std::move(slice)),
      given_(given),
      asserts_types_(asserts_types),
      uses_(program.size()),
      last_user_(program.size(), none),
      code_(program.size()) {
  if (program.opaque_text) tokens_.emplace(program, given.has_narrow_floats);
  count_uses(wanted);
  for (Id id = 0; id < program.size(); ++id) {
    if (!slice_[id]) continue;
    const ir::Instruction& own = program[id];
    if (const auto known = given.values.find(id); known != given.values.end()) {
      code_[id] = {known->second, named_level};
      if (own.opaque != none && tokens_) tokens_->results[program.opaque_of(id).tokens.first] = known->second;
    } else if (own.is_leaf()) {
      statements_ += print_value(id, "  ");
    } else if (own.op == Op::otherwise) {
      otherwise_[own.inputs[0]] = id;
    } else {
      members_[own.scope].push_back(id);
      if (own.op == Op::join || own.op == Op::after) results_[own.inputs[0]].push_back(id);
    }
  }
  statements_ += print_scope(none, "  ");
}

void CodePrinter::count_uses(std::span<const Id> wanted) {
  for (const Id id : wanted) ++uses_[id];
  std::vector<int> joins(program_.size());
  for (Id id = program_.size(); id-- > 0;) {
    const ir::Instruction& own = program_[id];
    if (!slice_[id] || given_.values.contains(id) || given_.rows.contains(id)) continue;
    if (own.op == Op::join) ++joins[own.inputs[0]];
    // A place is spelt out for each access, and a condition may be for each join.
    const int times = own.op == Op::place ? uses_[id] : own.op == Op::branch ? std::max(1, joins[id]) : 1;
    for (const Id input : own.inputs) {
      uses_[input] += times;
      last_user_[input] = id;
    }
  }
}

/// Whether the value can wait until its one user needs it.
bool CodePrinter::stays_inline(Id id) const {
  const ir::Instruction& own = program_[id];
  if (own.op == Op::element) {
    // It must be read before anything can have written it.
    const bool has_one_output = std::ranges::count(program_.code, Op::output, &ir::Instruction::op) <= 1;
    return !program_.opaque_text && (has_one_output || !is_written(program_.operands[own.number].kind));
  }
  if (own.is_leaf() || (is_collective(own.op) && own.opaque == none && !given_.is_for_parser)) return true;
  const bool is_value = is_pure(program_, own) || own.op == Op::join;
  if (!is_value || uses_[id] != 1 || asserts_types_ || visible_length(code_[id].text) > longest_expression)
    return false;

  if (last_user_[id] == none) return own.label.empty();
  const ir::Instruction& user = program_[last_user_[id]];
  const bool is_handed_on =
      user.op == Op::join || user.op == Op::carry || user.op == Op::after || user.op == Op::update;
  if (!own.label.empty() && (!is_handed_on || own.label != user.label)) return false;
  if (!is_handed_on) return user.scope == own.scope;
  // These take their last inputs at the end of a scope.
  if (user.op == Op::join)
    return own.scope != user.scope &&
           (own.scope == user.inputs[0] ||
            (own.scope != none && program_[own.scope].inputs[0] == user.inputs[0]));
  if (user.op == Op::carry)
    return own.scope == (user.inputs[0] == id ? program_[user.scope].scope : user.scope);
  return own.scope == (user.op == Op::after ? user.inputs[0] : last_user_[id]);
}

const std::string& CodePrinter::give_name(Id id) {
  const std::string_view label = program_[id].label;
  const std::string stem =
      label.empty() || label.starts_with("sj_") || label.starts_with("SJ_") ? "t" : std::string(label);
  std::string name = stem;
  for (int& count = names_[stem]; count > 0 || is_reserved(name) || is_hidden(name);) {
    name = fmt::format("{}_{}", stem, std::max(count++, 1));
    if (!is_hidden(name) && !is_reserved(name) && names_.try_emplace(name, 1).second) break;
  }
  names_[stem] = std::max(names_[stem], 1);
  code_[id] = {name, named_level};
  return code_[id].text;
}

std::string CodePrinter::print_scope(Id scope, const std::string& indent) {
  std::string lines;
  for (const Id id : members_[scope]) lines += print_value(id, indent);
  return lines;
}

std::string CodePrinter::print_value(Id id, const std::string& indent) {
  const ir::Instruction& own = program_[id];
  const std::string start = indent + mark_for(own.where);
  if (own.opaque != none) return print_opaque(id, indent);
  if (own.op == Op::branch) return print_branch(id, indent);
  if (own.op == Op::loop) return print_loop(id, indent);
  if (own.op == Op::update) return print_update(id, indent);
  if (own.op == Op::output)
    return fmt::format("{}{}{} = {};\n", start, program_.is_named ? "" : "*",
                       program_.operands[own.number].name, assigned(own.inputs[0]));
  if (own.op == Op::place || !code_[id].text.empty() || (own.op == Op::element && uses_[id] == 0)) return {};

  code_[id] = expression(id);
  if (stays_inline(id)) return {};
  if (uses_[id] == 0)
    return fmt::format("{}{}{};\n", start, own.op == Op::load ? "(void)" : "", code_[id].text);
  const std::string first = asserts_types_ ? code_[id].text : assigned(id);
  const std::string& name = give_name(id);
  if (!asserts_types_) return fmt::format("{}const {} {} = {};\n", start, type_of(id), name, first);
  return fmt::format(
      "{0}const auto {1} = {2};\n{0}static_assert(sj::detail::is_alike<decltype({1}), {3}>, \"the IR has "
      "another type\");\n",
      start, name, first, type_of(id));
}

/// A branch whose sides need no statements is left to its joins, which print as `?:`.
std::string CodePrinter::print_branch(Id branch, const std::string& indent) {
  const std::string inner = indent + "  ";
  std::string taken = print_scope(branch, inner);
  std::string other = otherwise_.contains(branch) ? print_scope(otherwise_[branch], inner) : "";
  if (taken.empty() && other.empty()) return {};

  std::string lines;
  for (const Id join : results_[branch]) {
    const std::vector<Id>& inputs = program_[join].inputs;
    const std::string& name = give_name(join);
    // What stands before the branch can be the variable's first value.
    const bool is_default = other.empty() && results_[branch].size() == 1 &&
                            (program_[inputs[2]].is_leaf() || code_[inputs[2]].precedence == named_level);
    const auto side = [&](Id value) {
      return program_[value].type == program_[join].type ? assigned(value) : code_[value].text;
    };
    lines +=
        fmt::format("{}{} {}{};\n", indent, type_of(join), name, is_default ? " = " + side(inputs[2]) : "");
    taken += fmt::format("{}{} = {};\n", inner, name, side(inputs[1]));
    if (!is_default) other += fmt::format("{}{} = {};\n", inner, name, side(inputs[2]));
  }
  const Id test = program_[branch].inputs[0];
  if (taken.empty()) return fmt::format("{0}if (!({1})) {{\n{2}{0}}}\n", indent, condition(test), other);
  lines += fmt::format("{0}if ({1}) {{\n{2}{0}}}", indent, condition(test), taken);
  return lines + (other.empty() ? "\n" : fmt::format(" else {{\n{}{}}}\n", other, indent));
}

std::string CodePrinter::print_loop(Id loop, const std::string& indent) {
  const std::string inner = indent + "  ";
  std::string lines;
  std::string before_test;
  std::string body;
  std::string leaving;
  std::vector<Id> carries;
  for (const Id id : members_[loop]) {
    if (program_[id].op == Op::carry) {
      lines += fmt::format("{}{} {} = {};\n", indent, type_of(id), give_name(id),
                           assigned(program_[id].inputs[0]));
      carries.push_back(id);
    } else if (program_[id].op != Op::test) {
      (id < program_[loop].inputs[0] ? before_test : body) += print_value(id, inner);
    }
  }
  for (const Id after : results_[loop]) {
    const Id last = program_[after].inputs[1];
    if (program_[last].op == Op::carry && program_[last].scope == loop) {
      code_[after] = code_[last];
    } else {
      lines += fmt::format("{}{} {};\n", indent, type_of(after), give_name(after));
      leaving += fmt::format("{} = {}; ", code_[after].text, assigned(last));
    }
  }

  // All carries change at once, so a value that needs an earlier one is set aside first.
  std::string steps;
  for (auto carry = carries.begin(); carry != carries.end(); ++carry) {
    std::string next = assigned(program_[*carry].inputs[1]);
    if (std::any_of(carries.begin(), carry,
                    [&](Id earlier) { return has_word(next, code_[earlier].text); })) {
      body += fmt::format("{}const {} sj_next{} = {};\n", inner, type_of(*carry), *carry, next);
      next = fmt::format("sj_next{}", *carry);
    }
    steps += fmt::format("{}{} = {};\n", inner, code_[*carry].text, next);
  }

  const std::string test = condition(program_[program_[loop].inputs[0]].inputs[0]);
  if (!program_[loop].name.empty()) lines += fmt::format("{}\n", program_[loop].name);
  if (before_test.empty() && leaving.empty())
    return lines + fmt::format("{0}while ({1}) {{\n{2}{3}{0}}}\n", indent, test, body, steps);
  return lines + fmt::format("{0}for (;;) {{\n{2}{0}  if (!({1})) {{ {3}break; }}\n{4}{5}{0}}}\n", indent,
                             test, before_test, leaving, body, steps);
}

std::string CodePrinter::print_update(Id update, const std::string& indent) {
  const std::string old = give_name(update);
  const std::string body = print_scope(update, indent + "  ");
  const std::vector<Id>& inputs = program_[update].inputs;
  const std::string result = code_[inputs[1]].text;
  return fmt::format("{0}const {1} {2} = {3}.update([&](const {1} {4}) {{\n{5}{0}  return {6};\n{0}}});\n",
                     indent, type_of(update), give_name(update), element(inputs[0], false), old, body,
                     result);
}

std::string CodePrinter::print_opaque(Id id, const std::string& indent) {
  const ir::Opaque& piece = program_.opaque_of(id);
  if (!tokens_) return {};
  const lex::Tokens& tokens = program_.source->tokens;
  const int sign = lex::Tokens::find(piece.tokens, [&](int at) { return tokens[at].is("="); });
  const std::optional<DType> assigned_type =
      piece.assigns >= 0 && piece.assigns < std::ssize(program_.operands)
          ? program_.operands[piece.assigns].type
          : std::nullopt;
  if (assigned_type && is_integer(*assigned_type) && sign != lex::nowhere) {
    // As in an understood statement, a float that is out of range gives what a copy gives.
    return fmt::format("{}sj::converting({}) {}\n", indent, tokens_->print({piece.tokens.first, sign}),
                       tokens_->print({sign, piece.tokens.end}));
  }
  const std::string code = tokens_->print(piece.tokens);
  if (piece.is_reduction) return fmt::format("{}const auto {} = {};\n", indent, give_name(id), code);
  if (piece.specifiers.empty()) return fmt::format("{}{}\n", indent, code);
  return fmt::format("{}{} {};\n", indent, tokens_->print(piece.specifiers), code);
}

}  // namespace scalarjit
