#include "opaque/work.hpp"

#include "ir/builtins.hpp"
#include "lex/literals.hpp"
#include "lex/statements.hpp"

namespace scalarjit::opaque {
namespace {

/// For a loop such as `for (int k = 0; k < 10; ++k)`, its bound.
double rounds_of(const lex::Tokens& tokens, int keyword) {
  const Range head = tokens.inside(keyword + 1);
  const int limit = lex::Tokens::find(head, [&](int at) {
    return tokens[at - 1].is_any({"<", "<="}) && tokens[at + 1].is(";");
  });
  const std::optional<std::uint64_t> bound = integer_value(tokens[limit]);
  return bound ? std::max(1.0, static_cast<double>(*bound)) : ir::rounds_of_unknown_loop;
}

}  // namespace

WorkCounter::WorkCounter(const Context& context) : context_(context) {
  // A helper calls only those before it, and itself.
  std::vector<Range> helpers = context.helpers;
  std::ranges::sort(helpers, {}, &Range::first);
  for (const Range helper : helpers) helpers_[helper.first] = work_of(helper);
}

double WorkCounter::work_of(Range range) const {
  const lex::Tokens& tokens = context_.tokens;
  std::vector<std::pair<int, double>> loops = {
      {range.end, 1}};  // Where each ends, and how often its body runs.
  double work = 0;
  for (int at = range.first; at < range.end; ++at) {
    while (loops.back().first <= at) loops.pop_back();
    if (tokens[at].is_any({"for", "while"}) && !tokens[at + 2].is_any({"0", "false"}))
      loops.emplace_back(end_of_statement(tokens, at, range.end),
                         loops.back().second * rounds_of(tokens, at));
    work += loops.back().second * work_of(at);
  }
  return work;
}

double WorkCounter::work_of(int at) const {
  constexpr double unknown_call = 4;
  const lex::Tokens& tokens = context_.tokens;
  const lex::Token& token = tokens[at];
  if (token.is_any({"/", "%", "/=", "%="})) return ir::work_of_division;
  if (token.is_any({"*", "&"}) && !context_.ends_value(at - 1)) return 0;
  if (!token.is_name())
    return precedence_of(token) > 0 || token.is_any({"?", "[", "++", "--"}) ||
                   (token.assigns() && !token.is("="))
               ? 1
               : 0;
  if (token.is_keyword() || context_.declares(at) || !tokens[at + 1].is_any({"(", "<"})) return 0;
  std::optional<double> dearest;
  for (const syntax::Global& global : context_.globals.named(token.text)) {
    const auto found = helpers_.find(global.declaration.first);
    dearest =
        std::max(dearest.value_or(0), found == helpers_.end() ? ir::rounds_of_unknown_loop : found->second);
  }
  const ir::Builtin* known = ir::find_builtin(token.text);
  return dearest.value_or(known != nullptr ? known->work : tokens[at + 1].is("(") ? unknown_call : 0);
}

}  // namespace scalarjit::opaque
