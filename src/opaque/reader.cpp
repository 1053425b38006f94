#include "opaque/reader.hpp"

#include <fmt/format.h>

#include "core/kinds.hpp"
#include "core/limits.hpp"
#include "ir/builtins.hpp"
#include "lex/literals.hpp"
#include "lex/statements.hpp"
#include "opaque/effects.hpp"
#include "opaque/overloads.hpp"
#include "opaque/reductions.hpp"
#include "opaque/refusals.hpp"
#include "opaque/updates.hpp"
#include "opaque/uses.hpp"

namespace scalarjit::opaque {

using Sort = syntax::Provided::Sort;

Reader::Reader(const ir::Program& program, const syntax::Globals& globals, std::span<const Range> statements,
               int first_declined)
    : context_(program, globals, statements), tokens_(context_.tokens), counter_(context_) {
  text_->first_declined = first_declined;
  text_->overloads = find_overloads(context_);
  for (const lex::Token& token : tokens_.within(program.source->preamble)) {
    if (token.is_name()) text_->names.insert(token.text);
    if (!std::ranges::all_of(globals.named(token.text), &syntax::Global::is_nested))
      text_->globals.insert(token.text);
  }
  helpers_have_effects_ = tokens_[globals.wildcard].is_directive();
  for (const Range helper : context_.helpers) {
    for (int at = helper.first; at < helper.end; ++at) {
      check_range(tokens_[at]);
      check_thread_use(context_, at);
      if (!reduction_at(context_, at).empty())
        reject_reduction(tokens_[at], "in a function that is outside the subset");
      helpers_have_effects_ |= may_have_effect(context_, at);
    }
  }
}

std::vector<int> Reader::read(Range statement, std::vector<ir::Mentions>& mentions) {
  std::vector<Range> reductions;
  for (int at = statement.first; at < statement.end; ++at) {
    check_range(tokens_[at]);
    check_thread_use(context_, at);
    if (tokens_[at].is_name()) note_name(at, mentions);
    if (const Range call = reduction_at(context_, at); !call.empty()) reductions.push_back(call);
    if (reductions.size() > max_reductions)
      tokens_[at].reject(fmt::format("this reduction is past the limit of {}", max_reductions));
  }
  std::ranges::sort(reductions, {}, &Range::end);
  for (int at = statement.first; at < statement.end && !helpers_have_effects_; ++at)
    respell_update(context_, at, text_->respellings);

  // In `T a = f(), b = reduce_sum(a)` the term needs the first declarator.
  const auto [specifiers, parts] =
      reductions.empty() ? Declarators{{}, {statement}} : split_declarators(context_, statement);
  std::vector<int> added;
  const auto add = [&](Range range) -> ir::Opaque& {
    added.push_back(static_cast<int>(text_->pieces.size()));
    return text_->pieces.emplace_back(piece_of(range, reductions));
  };
  for (const Range part : parts) {
    for (const Range call : reductions) {
      if (!part.holds(call.first)) continue;
      if (has_left_) reject_reduction(tokens_[call.first], obstacle());
      check_reduction(context_, part, call);
      if (tokens_[call.first].is_any({"reduce", "scan"}))
        prepare_own_reduction(context_, call, text_->respellings);
      add(call).is_reduction = true;
    }
    ir::Opaque& piece = add(part);
    piece.specifiers = specifiers;
    if (!specifiers.empty()) piece.assigns = -1;
    has_left_ |= piece.may_leave;
  }
  return added;
}

ir::Along Reader::along_of(Range call) { return take_along(context_, call, text_->respellings); }

void Reader::note_name(int at, std::vector<ir::Mentions>& mentions) {
  const lex::Token& name = tokens_[at];
  text_->names.insert(name.text);
  if (!context_.is_free_name(at) || context_.local_of(at) != nowhere) return;
  const std::optional<syntax::Provided> provided = context_.spelt(at);
  const ir::Builtin* builtin = ir::find_builtin(name.text);
  const bool is_helper = !context_.globals.named(name.text).empty();
  const bool is_call = tokens_[at + 1].is("(");
  if (!provided) {
    const bool is_known = builtin != nullptr || is_helper || name.is("along") || context_.is_type(at) ||
                          ir::is_cuda_function(name.text);
    if (is_call && !is_known && unknown_call_ == nullptr) unknown_call_ = &name;
    return;
  }
  if (provided->number >= max_operands) return;  // It can only be a local.
  check_provided(context_.program, *provided, name);
  text_->calls_index |= provided->sort == Sort::coordinate;
  const bool is_operand = provided->sort == Sort::operand;
  if (is_call && (is_helper || builtin != nullptr) &&
      (!is_operand || is_ordinary(context_.program.operands[provided->number].kind))) {
    // In `max(x, max)`, the first is the function.
    text_->respellings[at] = fmt::format("{}::{}",
                                         is_helper                             ? "sj::user"
                                         : builtin->header == ir::Header::cuda ? ""
                                                                               : "sj",
                                         name.text);
  } else if (is_operand) {
    note_operand(at, provided->number, mentions[provided->number]);
  }
}

void Reader::note_operand(int at, int operand, ir::Mentions& mentions) {
  const ir::Operand& own = context_.program.operands[operand];
  const lex::Location where = tokens_[at].location();
  const lex::Token& after = tokens_[at + 1];
  if (after.is(".") && tokens_[at + 2].is_any({"contains", "value_or", "extent", "size"}))
    return ir::note(mentions.coordinates, where);
  const bool is_addressed = tokens_[at - 1].is("&") && !context_.ends_value(at - 2);
  if (own.kind == OperandKind::indexed && after.is("[") && is_addressed &&
      !tokens_[at - 3].text.starts_with("atomic")) {
    text_->respellings[at - 1] = " ";
    text_->respellings[at] = fmt::format("{}.addresses()", tokens_[at].text);
    return ir::note(mentions.position, where);
  }
  if (after.is_any({"(", "["})) {
    ir::note(after.is("(") ? mentions.coordinates : mentions.position, where);
    if (is_plainly_written(context_, {at, tokens_.after(at + 1)})) {
      ir::note(mentions.write, where);
    } else if (!is_raw(own.kind)) {
      respell_read({at, tokens_.after(at + 1)});
    }
    return;
  }

  const Range element = element_at(at);
  if (is_raw(own.kind) || (context_.program.is_named ? is_indexed(own.kind) : element.empty())) {
    const bool is_pointer = precedence_of(after) > 0 || after.assigns() || after.is_any({"++", "--"}) ||
                            tokens_[at - 1].is_any({"+", "++", "--"});
    if (is_pointer && is_ordinary(own.kind) && !after.is(">"))
      reject_as_pointer(tokens_[at], context_.program, operand);
    ir::note(mentions.handle, where);
    if (!mentions.doubt) mentions.how = "hands the operand itself on";
    return ir::note(mentions.doubt, where);
  }
  ir::note(mentions.element, where);
  if (is_unevaluated(at)) return;
  check_address(context_, element, operand, text_->respellings);
  const std::string_view how = how_it_may_change(context_, element);
  if (how.empty() || mentions.doubt) return;
  mentions.doubt = where;
  mentions.how = how;
}

/// An operand that is written gives a stand-in for its element, unless it is told that a value will do. That
/// value is made const where a reference may take it, so that the compiler refuses a write that would change
/// only the copy.
void Reader::respell_read(Range element) {
  std::map<int, std::string>& respellings = text_->respellings;
  respellings[element.first] = fmt::format("{}.values()", tokens_[element.first].text);
  if (how_it_may_change(context_, element).empty()) return;
  if (tokens_[element.first - 1].is("=")) {
    if (tokens_[element.first - 3].is("&&")) respellings[element.first - 3] = " const&";
  } else if (tokens_[element.end].is_any({",", ")"})) {
    respellings[element.first].insert(0, "sj::as_const(");
    respellings[element.last()] = fmt::format("{})", tokens_[element.last()].text);
  }
}

/// The tokens that stand for an ordinary operand's element, given its name, or none.
Range Reader::element_at(int name) const {
  if (context_.program.is_named || tokens_[name + 1].is("->")) return {name, name + 1};
  const Range own = with_brackets(context_, {name, name + 1});
  const bool is_starred = tokens_[own.first - 1].is("*") && !tokens_[own.end].is_any({"++", "--"});
  return is_starred ? Range{own.first - 1, own.end} : Range{};
}

bool Reader::is_unevaluated(int at) const {
  return tokens_[tokens_[at].parent - 1].is_any({"sizeof", "decltype"});
}

/// The operand's name, if a statement starts here that only writes to it by coordinates, or else `nowhere`.
int Reader::scatter_at(int start) const {
  const bool is_atomic = tokens_[start].text.starts_with("atomic") && tokens_[start + 1].is("(");
  const int name = !is_atomic ? start : start + (tokens_[start + 2].is("&") ? 3 : 2);
  const std::optional<syntax::Provided> provided = context_.spelt(name);
  if (!provided || provided->sort != Sort::operand || provided->number >= max_operands ||
      context_.local_of(name) != nowhere || !tokens_[name + 1].is_any({"(", "["}) ||
      is_raw(context_.program.operands[provided->number].kind))
    return nowhere;
  const bool is_unused =
      is_atomic ? tokens_[tokens_.after(start + 1)].is(";") : tokens_[tokens_.after(name + 1)].assigns();
  const int open = tokens_[start].parent;
  const bool is_in_list = tokens_[open].is("{") && !tokens_[tokens_[open].partner - 1].is_any({";", "}"});
  return is_unused && starts_statement(tokens_, start) && !is_in_list ? name : nowhere;
}

ir::Opaque Reader::piece_of(Range range, std::span<const Range> reductions) const {
  ir::Opaque piece{.tokens = range, .work = counter_.work_of(range)};
  int scattered = nowhere;
  int first_mention = nowhere;
  for (int at = range.first; at < range.end; ++at) {
    piece.may_leave |= may_leave(context_, range, at);
    if (const int name = scatter_at(at); name != nowhere) scattered = name;
    const bool names_helper =
        !context_.globals.named(tokens_[at].text).empty() || !context_.globals.unnamed.empty();
    if (piece.effect == nowhere && at > scattered &&
        ((helpers_have_effects_ && names_helper) || may_have_effect(context_, at)))
      piece.effect = at;

    const std::optional<syntax::Provided> provided = context_.spelt(at);
    if (!provided || provided->number >= max_operands) continue;
    const int k = provided->number;
    const bool is_hidden = context_.local_of(at) != nowhere;
    ir::Inputs inputs;
    if (provided->sort == Sort::operand) {
      inputs.operands = bit(k);
      (at == scattered ? piece.scatters : piece.other_uses) |= is_unevaluated(at) ? 0 : bit(k);
      if (first_mention == nowhere) first_mention = at;
      const Range element = element_at(at);
      const bool assigns =
          at == first_mention && element.first == range.first && tokens_[element.end].is("=");
      piece.assigns = assigns ? k : piece.assigns == k && !is_unevaluated(at) ? -1 : piece.assigns;
    } else if (!is_hidden) {
      if (provided->sort == Sort::scalar) inputs.scalars = bit(k);
      if (provided->sort == Sort::index && k != ir::flat_index) inputs.coordinates = bit(k);
      inputs.uses_flat_index = provided->sort == Sort::index && k == ir::flat_index;
      inputs.uses_any_axis = provided->sort == Sort::coordinate ||
                             (provided->sort == Sort::shape && !tokens_[at + 2].is("size"));
      inputs.uses_extents = provided->sort >= Sort::extent;
    }
    piece.reach |= inputs;
    const auto holds_it = [&](Range call) { return call.holds(at); };
    if (!is_hidden && !is_unevaluated(at) && std::ranges::none_of(reductions, holds_it))
      piece.direct |= inputs;
  }
  return piece;
}

}  // namespace scalarjit::opaque
