#include "core/scanner/effects.hpp"

#include <fmt/format.h>

#include "core/scanner/changes.hpp"
#include "core/scanner/grammar.hpp"
#include "core/scanner/words.hpp"

namespace scalarjit::scanner {
namespace {

using Prefixes = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view name, Prefixes prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_assembly(const Token& token) { return token.is_any({"asm", "__asm", "__asm__"}); }

/// Whether calling a name that is not the user's surely only computes a value.
bool is_pure_call(const Token& name) {
  if (name.text.starts_with("__")) {
    return !is_assembly(name) &&
           !starts_with_any(name.text, {"__st", "__ldcv", "__nv_atomic", "__atomic", "__sync", "__nanosleep",
                                        "__threadfence", "__prof", "__pm"});
  }
  if (name.text.starts_with("atomic")) return false;
  return find_word(name.text) != nullptr || is_keyword(name) || is_known_type(name) ||
         is_provided(name.text) || name.text.ends_with("_cast") ||
         starts_with_any(name.text, {"make_", "reduce"}) ||
         name.is_any({"decltype", "alignof", "alignas", "static_assert", "constexpr", "noexcept", "operator",
                      "memcpy", "memset", "assert", "extent"});
}

/// Whether the `*` at `at` ends a pointer type that some number may be turned into.
bool may_forge_pointer(const Program& program, int at) {
  const Tokens& tokens = program.tokens;
  if (!tokens[at].is("*")) return false;
  const Declaration* next = program.declaration_of(at + 1);
  if (program.role(at + 1).declares) {
    const bool in_union =
        tokens[tokens[at].parent - 1].is("union") || tokens[tokens[at].parent - 2].is("union");
    return next->kind == Declaration::Kind::type || in_union ||
           (!next->mentions.empty() && tokens[next->mentions[0] - 1].is("&"));
  }
  int end = at + 1;
  while (tokens[end].is_any({"const", "__restrict__"})) ++end;
  if (!tokens[end].is_any({")", ">", ";"})) return false;
  return !tokens[end + (tokens[end].is(">") ? 2 : 1)].is("&");
}

bool may_change_state(const Program& program, int at) {
  const Tokens& tokens = program.tokens;
  const Declaration* variable = program.declaration_of(at);
  if (tokens[at - 1].is_any({"::", ".", "->"}) && tokens[at].is_name()) {
    for (const int index : program.declarations_named(tokens[at].text)) {
      if (program.declarations[index].holds_state) variable = &program.declarations[index];
    }
  }
  if (variable == nullptr || !variable->holds_state || program.role(at).declares) return false;
  return may_change_variable(program, *variable, {tokens[at - 1].is("::") ? at - 2 : at, at});
}

bool has_own_effect(const Program& program, int at) {
  const Tokens& tokens = program.tokens;
  const Token& token = tokens[at];
  if (is_assembly(token) || token.is_any({"new", "delete"})) return true;
  if (token.is_name() && tokens[at + 1].is("(") && !tokens[at - 1].is_any({".", "->"})) {
    const bool is_users =
        !program.declarations_named(token.text).empty() && !token.text.starts_with("atomic");
    if (!is_users && !is_pure_call(token)) return true;
  }
  return may_forge_pointer(program, at) || may_change_state(program, at);
}

bool is_block_level_name(const Token& token) {
  return token.is_any({"threadIdx", "blockIdx", "blockDim", "gridDim", "__shared__", "__activemask",
                       "__ballot", "__any", "__all"}) ||
         starts_with_any(token.text,
                         {"__syncthreads", "__syncwarp", "__shfl", "__cluster", "__barrier_sync"}) ||
         (token.text.starts_with("__") && token.text.ends_with("_sync"));
}

bool is_block_level_assembly(const Tokens& tokens, int at) {
  const int open = tokens[at].parent;
  if (tokens[at].kind != Token::Kind::literal ||
      !(is_assembly(tokens[open - 1]) || is_assembly(tokens[open - 2])))
    return false;
  const Prefixes parts = {"%tid",      "%ntid", "%ctaid",   "%nctaid", "%laneid",   "%warpid",
                          "%lanemask", ".sync", "barrier.", ".shared", "activemask"};
  return std::ranges::any_of(parts,
                             [&](auto part) { return tokens[at].text.find(part) != std::string_view::npos; });
}

}  // namespace

void find_effects(Program& program) {
  const Tokens& tokens = program.tokens;
  bool helpers_have_effects = false;
  for (int at = 0; at < tokens.size(); ++at) {
    Role& role = program.roles[at];
    role.has_effect =
        role.is_used && (program.has_unread_text ? tokens[at].is_name() : has_own_effect(program, at));
    helpers_have_effects |= role.has_effect && (at < program.start || may_be_in_function(tokens, at));
  }
  for (int at = program.start; helpers_have_effects && at < tokens.size(); ++at) {
    const Declaration* declaration = program.declaration_of(at);
    const bool is_users = tokens[at].is_name() && !program.declarations_named(tokens[at].text).empty();
    if (declaration != nullptr ? !declaration->is_number() : is_users && !is_provided(tokens[at].text)) {
      program.roles[at].has_effect = true;
    }
  }
}

void reject_block_level_code(const Program& program) {
  const Tokens& tokens = program.tokens;
  for (int at = 0; at < tokens.size(); ++at) {
    if (!program.role(at).is_used) continue;
    const bool is_name = is_block_level_name(tokens[at]) && program.is_built_in(at);
    if (!is_name && !is_block_level_assembly(tokens, at)) continue;
    tokens[at].reject(
        fmt::format("{} depends on how elements are shared among threads, which changes with the layout; use "
                    "i or i0, i1, "
                    "... for an element's position, and reductions such as reduce_sum to combine elements",
                    is_name ? tokens[at].text : "this instruction"));
  }
}

}  // namespace scalarjit::scanner
