#include "opaque/reductions.hpp"

#include <fmt/format.h>

#include <climits>

#include "ir/builtins.hpp"
#include "lex/literals.hpp"
#include "lex/statements.hpp"
#include "opaque/refusals.hpp"

namespace scalarjit::opaque {
namespace {

/// Whether the tokens may change a variable. Only the calls that are complete among them count.
bool may_change_something(const Context& context, Range range) {
  const lex::Tokens& tokens = context.tokens;
  const auto changes = [&](int at) {
    const lex::Token& token = tokens[at];
    if (token.is_any({"++", "--"}) || (token.assigns() && token.parent != tokens[range.first].parent))
      return true;
    if (!token.is_any({"(", "{"}) || token.partner >= range.end) return false;
    const int callee = context.callee_of(at);
    const bool is_pure = context.is_ours(callee) &&
                         (ir::find_builtin(tokens[callee].text) != nullptr || context.spelt(callee));
    return tokens[callee].closes() || (tokens[callee].is_name() && !tokens[callee].is_keyword() && !is_pure);
  };
  return lex::Tokens::find(range, changes) != nowhere;
}

/// What keeps the token `inner` from running first and always, among the tokens of its own brackets.
std::string_view obstacle_before(const Context& context, Range statement, int inner, int name) {
  constexpr std::string_view step = "after another step of the same statement";
  const lex::Tokens& tokens = context.tokens;
  const int open = tokens[inner].parent;
  const bool is_call =
      tokens[open].is("(") && (context.ends_value(open - 1) || context.callee_of(open) != open - 1);
  std::string_view condition;
  // C++ runs an object before its member's arguments, and the items of a list in order.
  bool is_ordered =
      tokens[open].is("[") ||
      (is_call && (tokens[open - 1].closes() || tokens[context.callee_of(open) - 1].is_any({".", "->"})));
  for (int at = std::max(open + 1, statement.first); at < inner; at = tokens.after(at)) {
    const lex::Token& token = tokens[at];
    if (token.is(";") || (token.is(",") && open == nowhere)) return step;
    if (token.is_any({"?", "&&", "||"}) && !context.is_type(at - 1))
      condition = token.is("?") ? "under '?'" : token.is("&&") ? "under '&&'" : "under '||'";
    if (token.is(",") && is_call) condition = {};
    is_ordered |= token.is_any({"<<", ">>"}) || (token.is(",") && !is_call);
  }
  if (!condition.empty()) return condition;
  // The right side of an assignment runs before its left.
  for (int at = tokens.after(inner); at < statement.end && !lex::ends_condition(tokens, at - 1) &&
                                     !tokens[at].closes() && !tokens[at].is(",");
       at = tokens.after(at)) {
    if (tokens[at].assigns() && may_change_something(context, {at + 1, statement.end})) return step;
  }
  return is_ordered && may_change_something(context, {statement.first, name}) ? step : "";
}

bool is_along(const Context& context, Range argument) {
  const lex::Tokens& tokens = context.tokens;
  return tokens[argument.first].is("along") && context.is_ours(argument.first) &&
         tokens[argument.first + 1].is("(") && tokens[argument.first + 1].partner == argument.last();
}

std::vector<Range> arguments_of(const lex::Tokens& tokens, Range call) {
  return tokens.items(tokens.inside(tokens[call.last()].partner));
}

}  // namespace

Range reduction_at(const Context& context, int at) {
  const lex::Tokens& tokens = context.tokens;
  const std::string_view name = tokens[at].text;
  if (name.starts_with("sj_") || ir::find_reducer(name) == nullptr || !context.is_ours(at) ||
      context.spelt(at))
    return {};
  // To take one of the user's for ours would go unnoticed. The other way round cannot compile.
  const auto is_no_call = [&](int other) {
    return tokens[other].is(name) && !tokens[other + 1].is_any({"(", "<"});
  };
  if (lex::Tokens::find({context.program.source->expression.first, at + 1}, is_no_call) != nowhere) return {};
  const int open = tokens[at + 1].is("<") ? lex::skip_angle_brackets(tokens, at + 1) : at + 1;
  return tokens[open].is("(") ? Range{at, tokens.after(open)} : Range{};
}

void check_reduction(const Context& context, Range statement, Range call) {
  const lex::Tokens& tokens = context.tokens;
  const lex::Token& name = tokens[call.first];
  const lex::Token& start = tokens[statement.first];
  if (start.is_directive() && start.opens())
    name.reject("the reductions depend on the compiler; move them out of the #if");
  if (start.is_any({"for", "while", "do"}) || start.is_directive()) reject_reduction(name, "in a loop");
  if (start.is_any({"if", "switch"}) && !tokens.inside(statement.first + 1).holds(call.first))
    reject_reduction(name, "under a branch");
  if (start.is("{")) reject_reduction(name, "in a block");
  for (int inner = call.first; inner != nowhere; inner = tokens[inner].parent) {
    const int open = tokens[inner].parent;
    if (tokens[open].is("{") && tokens[tokens[open].partner - 1].is_any({";", "}"}) &&
        tokens.has_any(tokens.inside(open), {";"}))
      reject_reduction(name, "in a function or a lambda");
    if (const std::string_view obstacle = obstacle_before(context, statement, inner, call.first);
        !obstacle.empty())
      reject_reduction(name, obstacle);
  }
}

ir::Along take_along(const Context& context, Range call, std::map<int, std::string>& respellings) {
  const lex::Tokens& tokens = context.tokens;
  ir::Along along;
  for (const Range argument : arguments_of(tokens, call)) {
    if (!tokens[argument.first - 1].is(",") || !is_along(context, argument)) continue;
    const Range list = tokens.inside(argument.first + 1);
    if (list.empty()) along.add({}, tokens[argument.first].location());
    for (const Range axis : tokens.items(list)) {
      const bool is_negative = tokens[axis.first].is("-");
      const std::optional<std::uint64_t> size = integer_value(tokens[axis.last()]);
      if (!size || *size > INT_MAX || axis.last() != axis.first + (is_negative ? 1 : 0))
        tokens[axis.first].reject(
            "in a statement outside the subset, along takes plain numbers, as in along(0, -1)");
      along.add(static_cast<std::int64_t>(*size) * (is_negative ? -1 : 1), tokens[axis.first].location());
    }
    for (int at = argument.first - 1; at < argument.end; ++at) respellings[at] = "";
  }
  return along;
}

void prepare_own_reduction(const Context& context, Range call, std::map<int, std::string>& respellings) {
  const lex::Tokens& tokens = context.tokens;
  std::vector<Range> arguments = arguments_of(tokens, call);
  std::erase_if(arguments, [&](Range argument) { return is_along(context, argument); });
  if (arguments.size() < 3) return;
  int lambda = arguments[2].first;
  if (arguments[2].last() == lambda && tokens[lambda].is_name()) {
    const int local = context.local_of(lambda);
    const auto is_function = [](const syntax::Global& global) { return global.parameters != nowhere; };
    if (local == nowhere && std::ranges::all_of(context.globals.named(tokens[lambda].text), is_function))
      respellings[lambda] =
          fmt::format("[](auto sj_a, auto sj_b) {{ return {}(sj_a, sj_b); }}", tokens[lambda].text);
    lambda = local == nowhere ? nowhere : local + 2;
  }
  if (!tokens[lambda].is("[")) return;

  // The function outlives the element that made it, and goes to other threads.
  int body = lambda;
  while (!tokens[body].is_any({"{", ""})) body = tokens.after(body);
  const bool takes_references = tokens.has_any(tokens.inside(lambda), {"&"});
  for (int at = lambda; at < tokens[body].partner; ++at) {
    const int local = context.is_free_name(at) ? context.local_of(at) : nowhere;
    const std::optional<syntax::Provided> provided = local == nowhere ? context.spelt(at) : std::nullopt;
    const bool is_handle =
        provided && provided->sort == syntax::Provided::Sort::operand && !context.program.is_named;
    if (is_handle || (takes_references && (provided || (local != nowhere && local < lambda)))) {
      tokens[at].reject(fmt::format(
          "the function of {} may use only its arguments and what it captures by value; write [=], and "
          "copy an operand's value to a variable first",
          tokens[call.first].text));
    }
  }
}

Declarators split_declarators(const Context& context, Range statement) {
  const lex::Tokens& tokens = context.tokens;
  int end = statement.first;
  while (context.is_type(end) || tokens[end].is_any({"const", "constexpr"})) ++end;
  if (end == statement.first || !tokens[statement.last()].is(";") ||
      tokens[end].is_any({"<", "(", "{", "::"}))
    return {{}, {statement}};

  Declarators found{{statement.first, end}, {{end, statement.last()}}};
  for (int at = end; at < statement.end; at = tokens.after(at)) {
    // Any other comma is a template's, or within a `?:`.
    const int name = at + (tokens[at + 1].is_any({"*", "&", "&&"}) ? 2 : 1);
    if (!tokens[at].is(",") || !context.is_free_name(name) || !tokens[name + 1].is_any({"=", ";"})) continue;
    found.parts.back().end = at;
    found.parts.push_back({at + 1, statement.last()});
  }
  return found;
}

}  // namespace scalarjit::opaque
