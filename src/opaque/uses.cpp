#include "opaque/uses.hpp"

#include "ir/mentions.hpp"

#include "ir/builtins.hpp"
#include "lex/statements.hpp"

namespace scalarjit::opaque {
namespace {

constexpr std::string_view may_bind = "may bind a mutable reference to it";

bool is_addressed(const Context& context, Range value) {
  return context.tokens[value.first - 1].is("&") && !context.ends_value(value.first - 2);
}

/// The whole `?:` or comma expression that gives this value, or else the value.
Range enclosing_choice(const lex::Tokens& tokens, Range value) {
  if (tokens[value.first - 1].is(",") && tokens[value.end].is(")"))
    return tokens.inside(tokens[value.first].parent);
  const bool is_first = tokens[value.first - 1].is("?") && tokens[value.end].is(":");
  const bool is_second = tokens[value.first - 1].is(":") &&
                         (tokens[value.end].closes() || tokens[value.end].is_any({",", ";", ":"}));
  if (!is_first && !is_second) return value;
  const auto bounds = [&](int at) {
    return tokens[at].is_any({"", ",", ";", "return"}) || tokens[at].assigns();
  };
  int steps_left = 128;  // A longer chain is taken to give a value, so that time stays linear.
  Range whole = value;
  while (!bounds(whole.first - 1) && !tokens[whole.first - 1].opens() && steps_left-- > 0)
    whole.first = tokens.before(whole.first - 1) + 1;
  while (!tokens[whole.end].is_any({"", ",", ";"}) && !tokens[whole.end].closes() && steps_left-- > 0)
    whole.end = tokens.after(whole.end);
  return steps_left > 0 && tokens.has_any(whole, {"?"}) ? whole : value;
}

/// Whether each helper of that name takes the argument by value or as const.
bool helpers_only_read(const Context& context, int callee, Range argument) {
  const lex::Tokens& tokens = context.tokens;
  const Range before{tokens[argument.first].parent + 1, argument.first};
  if (tokens.has_any(before, {"<"})) return false;  // Its commas may be a template's.
  const std::size_t position = before.empty() ? 0 : tokens.items(before).size() - 1;
  return std::ranges::all_of(context.globals.named(tokens[callee].text), [&](const syntax::Global& helper) {
    if (helper.parameters == nowhere) return false;
    const Range all = tokens.inside(helper.parameters);
    const std::vector<Range> parameters = tokens.items(all);
    const Range own =
        position < parameters.size() && !tokens.has_any(all, {"<", "..."}) ? parameters[position] : all;
    return lex::Tokens::find(own, [&](int at) { return context.is_mutable_reference(at); }) == nowhere;
  });
}

std::string_view use_as_argument(const Context& context, Range value) {
  const lex::Tokens& tokens = context.tokens;
  const int open = tokens[value.first].parent;
  const int callee = context.callee_of(open);
  const lex::Token& name = tokens[callee];
  if (name.kind == lex::Token::Kind::literal)
    return name.text.find_first_of("=+") == 1 ? "gives it to assembly" : "";
  if (name.text.ends_with("_cast"))
    return tokens[open - 2].is("&") && !tokens[callee + 2].is("const") ? may_bind : "";
  const bool is_known =
      context.is_ours(callee) && (ir::find_builtin(name.text) != nullptr || ir::is_cuda_function(name.text));
  if (!context.binds_references || is_known || name.is_keyword() ||
      (context.is_ours(callee) && context.spelt(callee)))
    return {};
  const bool is_helper = tokens[open].is("(") && context.local_of(callee) == nowhere &&
                         !context.globals.named(name.text).empty();
  return is_helper && helpers_only_read(context, callee, value) ? "" : may_bind;
}

/// For a value after `=`, which may initialise a reference.
std::string_view use_as_initializer(const Context& context, Range value) {
  const lex::Tokens& tokens = context.tokens;
  const int name = value.first - 2;
  const int type = name - (tokens[name - 1].is("__restrict__") ? 2 : 1);
  if (tokens[type].is_any({"&", "&&"}))
    return tokens[type - 2].is("const") || tokens[type - 1].is("const") ? "" : may_bind;
  if (tokens[type].is(")") && tokens[tokens.before(type)].is("decltype")) return may_bind;
  const bool is_users_type =
      (tokens[type].is_name() && !tokens[type].is_keyword() && !ir::find_type(tokens[type].text)) ||
      tokens[type].is(">");
  return is_users_type && context.binds_references ? may_bind : "";
}

/// It is false only for a function or a lambda whose head plainly gives a value.
bool may_return_reference(const lex::Tokens& tokens, int at) {
  int body = tokens[at].parent;
  while (body != nowhere && lex::starts_statement(tokens, body)) body = tokens[body].parent;
  if (tokens[body - 1].is("]")) return false;
  const int name = tokens.before(body - 1);
  return !tokens[body - 1].is(")") ||
         !(tokens[name].is("]") ||
           (!tokens[name].is_keyword() && tokens[name].is_name() && tokens[name - 1].is_name()));
}

}  // namespace

Range with_brackets(const Context& context, Range value) {
  const lex::Tokens& tokens = context.tokens;
  const auto calls = [&](int open) {
    const lex::Token& before = tokens[open - 1];
    return before.is_name() ? !before.is_any({"return", "else", "do"})
           : before.is("}") ? !lex::starts_statement(tokens, before.partner)
                            : context.ends_value(open - 1) || context.callee_of(open) != open - 1;
  };
  while (tokens[value.first - 1].is("(") && tokens[value.first - 1].partner == value.end &&
         !calls(value.first - 1))
    value = {value.first - 1, value.end + 1};
  return value;
}

bool is_plainly_written(const Context& context, Range value) {
  const lex::Tokens& tokens = context.tokens;
  value = with_brackets(context, value);
  const bool goes_to_atomic = tokens[value.first - 1].is("(") && context.is_ours(value.first - 2) &&
                              tokens[value.first - 2].is_any({"atomic_add", "atomic_min", "atomic_max"});
  return goes_to_atomic || is_addressed(context, value) || tokens[value.end].assigns() ||
         tokens[value.end].is_any({"++", "--"}) || tokens[value.first - 1].is_any({"++", "--"});
}

std::string_view how_it_may_change(const Context& context, Range value) {
  const lex::Tokens& tokens = context.tokens;
  for (;;) {
    value = with_brackets(context, value);
    if (is_addressed(context, value)) return "takes its address";
    if (is_plainly_written(context, value))
      return tokens[value.end].is("=") ? "may assign it" : ir::by_updating;
    if (tokens[value.end].is_any({".", "->"})) {
      const bool is_getter =
          tokens[value.end + 1].is_any({"real", "imag", "low", "high"}) && tokens[value.end + 3].is(")");
      if (tokens[value.end + 2].is("(")) return is_getter ? "" : "calls a member of it";
      value.end += 2;
    } else if (tokens[value.end].is("[")) {
      value.end = tokens.after(value.end);
    } else if (const Range whole = enclosing_choice(tokens, value); whole.first != value.first) {
      if (with_brackets(context, whole).first == whole.first && tokens[value.first - 1].is(",")) break;
      value = whole;
    } else {
      break;
    }
  }

  const lex::Token& before = tokens[value.first - 1];
  const lex::Token& after = tokens[value.end];
  if (before.is(")") && !lex::ends_condition(tokens, value.first - 1))
    return tokens[value.first - 2].is("&") && !tokens[before.partner + 1].is("const") ? may_bind : "";
  const bool has_operators = context.binds_references && !context.globals.unnamed.empty();
  if (precedence_of(after) > 0 || precedence_of(before) > 0 || after.is("?") ||
      before.is_any({"!", "~", "["}))
    return has_operators && before.is_any({"<<", ">>"}) ? may_bind : "";
  if (before.is("=")) return use_as_initializer(context, value);
  if (before.is_any({"(", "{", ","}) && !after.is(";")) return use_as_argument(context, value);
  return context.binds_references &&
                 (before.is(":") || (before.is("return") && may_return_reference(tokens, value.first)))
             ? may_bind
             : "";
}

}  // namespace scalarjit::opaque
