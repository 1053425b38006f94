#include "opaque/refusals.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "ir/builtins.hpp"
#include "lex/literals.hpp"
#include "lex/statements.hpp"
#include "opaque/uses.hpp"

namespace scalarjit::opaque {
namespace {

bool is_block_level_name(const lex::Token& token) {
  return token.is_any({"threadIdx", "blockIdx", "blockDim", "gridDim", "__shared__", "__activemask",
                       "__ballot", "__any", "__all"}) ||
         starts_with_any(token.text,
                         {"__syncthreads", "__syncwarp", "__shfl", "__cluster", "__barrier_sync"}) ||
         (token.text.starts_with("__") && token.text.ends_with("_sync"));
}

bool is_block_level_assembly(const lex::Tokens& tokens, int at) {
  const int open = tokens[at].parent;
  if (tokens[at].kind != lex::Token::Kind::literal ||
      !tokens.has_any({open - 2, open}, {"asm", "__asm", "__asm__"}))
    return false;
  const auto parts = {"%tid",      "%ntid", "%ctaid",   "%nctaid", "%laneid",   "%warpid",
                      "%lanemask", ".sync", "barrier.", ".shared", "activemask"};
  return std::ranges::any_of(parts,
                             [&](auto part) { return tokens[at].text.find(part) != std::string_view::npos; });
}

/// Whether CUDA's function of this name works only on global or shared memory.
bool needs_memory(std::string_view name) {
  return starts_with_any(name, {"atomic", "__nv_atomic", "__ldg"}) ||
         (name.size() == 6 && starts_with_any(name, {"__ld", "__st"}));
}

class AddressCheck {
 public:
  AddressCheck(const Context& context, int operand)
      : context_(context), tokens_(context.tokens), operand_(operand) {}

  /// `hops` is how many more variables and parameters it may go through.
  void follow(Range pointer, int hops) const {
    pointer = with_brackets(context_, pointer);
    const lex::Token& before = tokens_[pointer.first - 1];
    const lex::Token& after = tokens_[pointer.end];
    if (before.is("*") && !after.is_any({"++", "--"})) return;
    // A subscript that is a local may be a counter that stays at 0.
    const bool strays =
        after.is("[") ? !tokens_[pointer.end + 1].is("0") && context_.local_of(pointer.end + 1) == nowhere
                      : after.is_any({"+", "-", "+=", "-=", "++", "--"});
    const bool becomes_number = before.is(")") && !context_.ends_value(pointer.first - 1) &&
                                !tokens_[pointer.first - 2].is_any({"bool", "void"}) &&
                                (ir::find_type(tokens_[pointer.first - 2].text) ||
                                 syntax::is_type_keyword(tokens_[pointer.first - 2]));
    if (strays || becomes_number) reject_as_pointer(strays ? after : before, context_.program, operand_);
    if (!after.is_any({",", ")", ";"})) return;
    if (before.is("=") && context_.declares(pointer.first - 2))
      return follow_name(pointer.first - 2, tokens_.size(), hops);
    if (before.is_any({"(", ","}) && !after.is(";")) follow_argument(pointer, hops);
  }

 private:
  void follow_argument(Range pointer, int hops) const {
    const int open = tokens_[pointer.first].parent;
    const lex::Token& callee = tokens_[open - 1];
    if (needs_memory(callee.text) && context_.is_ours(open - 1)) {
      callee.reject(
          fmt::format("this needs an address in memory, but the element of {0} is a copy in a register; use "
                      "the element "
                      "itself, or write {0}(...) with coordinates, or state its kind as raw or raw_out",
                      context_.program.operands[operand_].name),
          operand_);
    }
    const std::span<const syntax::Global> helpers = context_.globals.named(callee.text);
    if (helpers.size() != 1 || helpers[0].parameters == nowhere) return;
    const std::vector<Range> parameters = tokens_.items(tokens_.inside(helpers[0].parameters));
    const std::size_t position = tokens_.items({open + 1, pointer.end}).size() - 1;
    if (position < parameters.size())
      follow_name(parameters[position].last(), helpers[0].declaration.end, hops);
  }

  void follow_name(int name, int end, int hops) const {
    for (int at = name + 1; at < end && hops > 0; ++at) {
      if (tokens_[at].is(tokens_[name].text) && context_.is_free_name(at) && context_.local_of(at) == name)
        follow({at, at + 1}, hops - 1);
    }
  }

  const Context& context_;
  const lex::Tokens& tokens_;
  int operand_;
};

/// Refuses an element as the argument of a helper that surely subscripts it, since a number has no
/// subscripts.
void check_subscripts(const Context& context, Range element, int operand) {
  const lex::Tokens& tokens = context.tokens;
  if (!tokens[element.first - 1].is_any({"(", ","}) || !tokens[element.end].is_any({",", ")"})) return;
  const int open = tokens[element.first].parent;
  const std::span<const syntax::Global> helpers = context.globals.named(tokens[open - 1].text);
  if (helpers.size() != 1 || helpers[0].parameters == nowhere || !context.is_free_name(open - 1) ||
      context.local_of(open - 1) != nowhere)
    return;
  const std::vector<Range> parameters = tokens.items(tokens.inside(helpers[0].parameters));
  const std::size_t position = tokens.items({open + 1, element.end}).size() - 1;
  if (position >= parameters.size()) return;

  // A class may be made from a number, and `if constexpr` may tell a number from an array.
  const int name = parameters[position].last();
  const Range type{parameters[position].first, name};
  const Range body{name + 1, helpers[0].declaration.end};
  const auto is_global = [&](int at) { return !context.globals.named(tokens[at].text).empty(); };
  if ((!tokens.has_any(type, {"*"}) && lex::Tokens::find(type, is_global) != nowhere) ||
      tokens.has_any(body, {"constexpr"}))
    return;
  const auto subscripts = [&](int at) {
    return tokens[at].is(tokens[name].text) && tokens[at + 1].is_any({"[", "("}) &&
           context.is_free_name(at) && context.local_of(at) == name;
  };
  if (lex::Tokens::find(body, subscripts) != nowhere)
    reject_as_pointer(tokens[element.first], context.program, operand);
}

/// `(T*)&element`, `(T&)element` and their forms with reinterpret_cast become calls of `sj::within`.
void respell_cast(const Context& context, Range value, std::map<int, std::string>& respellings) {
  const lex::Tokens& tokens = context.tokens;
  const int before = value.first - 1;
  const int callee = tokens[before].is("(") ? context.callee_of(before) : nowhere;
  const bool is_named = tokens[callee].is("reinterpret_cast") && tokens[before].partner == value.end;
  const int type_end = is_named ? before - 1 : before;
  if ((!is_named && !tokens[before].is(")")) || !tokens[type_end - 1].is_any({"*", "&", "]"}) ||
      context.ends_value(before) || lex::ends_condition(tokens, before))
    return;

  const int after = with_brackets(context, is_named ? Range{callee, value.end + 1}
                                                    : Range{tokens[before].partner, value.end})
                        .end;
  const std::uint64_t last = tokens[after].is("[") && tokens[type_end - 1].is("*")
                                 ? integer_value(tokens[after + 1]).value_or(0)
                                 : 0;
  respellings[is_named ? callee : tokens[before].partner] = is_named ? "sj::within" : "sj::within<";
  respellings[type_end] = fmt::format(", {}>{}", last + 1, is_named ? "" : "(");
  if (!is_named) respellings[value.last()] = fmt::format("{})", tokens[value.last()].text);
}

/// The count of a `memcpy` or a `memset` of the element becomes a call of `sj::bytes_within`, if it is a
/// constant.
void respell_count(const Context& context, Range address, std::map<int, std::string>& respellings) {
  const lex::Tokens& tokens = context.tokens;
  const int open = tokens[address.first].parent;
  if (!tokens[open - 1].is_any({"memcpy", "memset"}) || !tokens[address.end].is(",")) return;
  const Range count = tokens.items(tokens.inside(open)).back();
  for (int at = count.first; at < count.end; at = tokens[at].is("sizeof") ? tokens.after(at + 1) : at + 1) {
    if (tokens[at].is_name() && !tokens[at].is("sizeof")) return;
  }
  respellings[count.first - 1] = fmt::format(
      ", sj::bytes_within<sizeof({}), (", lex::spelling_of(tokens.within({address.first + 1, address.end})));
  respellings[count.end] = ")>())";
}

}  // namespace

void reject_as_pointer(const lex::Token& name, const ir::Program& program, int operand) {
  const std::string& own = program.operands[operand].name;
  name.reject(
      fmt::format("{0} gives only its current element, as {1}{0}; to reach others, write {0}(...) "
                  "with coordinates, or "
                  "state its kind as raw, raw_out, indexed or indexed_out{2}",
                  own, program.is_named ? "" : "*", program.is_named ? "; in a Function, mark it raw" : ""),
      operand);
}

void reject_reduction(const lex::Token& name, std::string_view obstacle) {
  name.reject(
      fmt::format("{0} is {1}, but every element of a group must reach it once; give it a statement of its "
                  "own at the top "
                  "level, as in 'auto r = {0}(v);', and move any condition into its argument, as in "
                  "{2}_sum(keep ? v : 0)",
                  name.text, obstacle, name.text.substr(0, name.text.find('_'))));
}

void check_thread_use(const Context& context, int at) {
  const lex::Token& token = context.tokens[at];
  const bool is_name = token.is_name() && is_block_level_name(token) && context.is_ours(at);
  if (!is_name && !is_block_level_assembly(context.tokens, at)) return;
  token.reject(fmt::format(
      "{} depends on how elements are shared among threads, which changes with the layout; use i or i0, i1, "
      "... for an element's position, and reductions such as reduce_sum to combine elements",
      is_name ? token.text : "this instruction"));
}

void check_address(const Context& context, Range element, int operand,
                   std::map<int, std::string>& respellings) {
  constexpr int most_hops = 2;
  if (context.program.is_named) check_subscripts(context, element, operand);
  Range value = with_brackets(context, element);
  if (context.tokens[value.first - 1].is("&") && !context.ends_value(value.first - 2)) {
    --value.first;
    AddressCheck(context, operand).follow(value, most_hops);
    respell_count(context, value, respellings);
    value = with_brackets(context, value);
  }
  respell_cast(context, value, respellings);
}

}  // namespace scalarjit::opaque
