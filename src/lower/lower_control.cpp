#include <set>
#include <utility>

#include "lex/statements.hpp"
#include "lower/lowering.hpp"

// Branches, loops and calls of helpers: all that gives a variable its value from one of several paths.

namespace scalarjit::lower {
namespace {

bool has_own_break(const lex::Tokens& tokens, const Node& statement) {
  if (statement.kind != NodeKind::block && statement.kind != NodeKind::choice)
    return statement.kind == NodeKind::jump && tokens[statement.at].is("break");
  return std::ranges::any_of(statement.parts, [&](const Node* part) { return has_own_break(tokens, *part); });
}

}  // namespace

/// Gives the join of what the two steps give, if both give something.
Id Lowering::branch(Id condition, std::string_view what, const Step& taken, const Step& otherwise) {
  const Id outer = builder_.scope;
  const std::string_view outer_what = std::exchange(within_, what);
  const lex::Location where = builder_.where;
  std::vector<Id> if_taken = values_;
  const std::size_t slots = values_.size();

  const Id fork = builder_.scope = builder_.add({.op = Op::branch, .inputs = {condition}});
  const Id first = taken();
  std::swap(values_, if_taken);
  builder_.scope = outer;
  builder_.scope = builder_.add({.op = Op::otherwise, .inputs = {fork}});
  within_ = what;
  const Id second = otherwise ? otherwise() : none;
  builder_.scope = outer;
  builder_.where = where;
  within_ = outer_what;

  values_.resize(slots);
  for (int slot = 0; slot < std::ssize(values_); ++slot) {
    Id a = if_taken[slot];
    Id b = values_[slot];
    if (a == b) continue;
    // An element has its first value there, and a helper's result has none yet.
    for (Id* side : {&a, &b}) {
      if (*side != none) continue;
      *side = slot < max_operands ? builder_.add({.op = Op::element, .number = slot})
                                  : construct({}, {.like = std::max(a, b)});
    }
    builder_.label(values_[slot] = builder_.add({.op = Op::join, .inputs = {fork, a, b}}), labels_[slot]);
  }
  return first == none || second == none ? none
                                         : builder_.add({.op = Op::join, .inputs = {fork, first, second}});
}

/// Runs the step only where the flag is true. If the step gives a truth, it is false elsewhere.
Id Lowering::when(Id flag, const Step& step) {
  return is_true(flag) ? step() : branch(flag, within_, step, [&] { return builder_.truth(false); });
}

/// All that it names and could change. Those that it does not change after all are found out later.
std::vector<int> Lowering::slots_changed_by(const Node& loop) {
  std::set<int> slots;
  if (has_own_break(tokens_, *loop.parts[2])) slots.insert(frame_->are_looping.back());
  const int end = end_of_statement(tokens_, loop.at, tokens_.size());
  for (int at = loop.at; at < end; ++at) {
    const lex::Token& token = tokens_[at];
    if (!token.is_name()) continue;
    const Meaning* local = frame_->names.find(token.text);
    const std::optional<syntax::Provided> own = provided(at);
    if (const auto* variable = std::get_if<Variable>(local); variable != nullptr && !variable->is_const)
      slots.insert(variable->slot);
    if (const auto* handle = std::get_if<Handle>(local)) slots.insert(handle->operand);
    if (own && own->sort == syntax::Provided::Sort::operand && own->number < max_operands)
      slots.insert(own->number);
    if (!token.is("return")) continue;
    slots.insert(frame_->are_looping.begin(), frame_->are_looping.end());
    slots.insert(frame_->is_running);
    if (frame_->result == none) continue;
    if (values_[frame_->result] == none) decline(at);
    slots.insert(frame_->result);
  }
  return {slots.begin(), slots.end()};
}

/// Such a step may as well run after a `break`, and the compiler then still sees how many rounds there can
/// be.
bool Lowering::counts_own_variable(const Node& step, const Node& loop) const {
  const bool adds_literal = step.kind == NodeKind::assignment && tokens_[step.at].is_any({"+=", "-="}) &&
                            step.parts[1]->kind == NodeKind::literal;
  if (!adds_literal && step.kind != NodeKind::prefix && step.kind != NodeKind::postfix) return false;
  const auto* counter = std::get_if<Variable>(frame_->names.find(tokens_[step.parts[0]->at].text));
  return step.parts[0]->kind == NodeKind::name && counter != nullptr && counter->declared_at > loop.at;
}

void Lowering::loop(const Node& node) {
  const Node* const condition = node.parts[0];
  const Node* const step = node.parts[1];
  const Node* const body = node.parts[2];
  const Id yes = builder_.truth(true);
  const int is_looping = frame_->are_looping.emplace_back(new_slot(yes, "looping"));
  const std::vector<int> slots = slots_changed_by(node);
  const std::vector<Id> before = values_;
  for (const int slot : slots) values_[slot] = read(slot);

  const Id outer = builder_.scope;
  const std::string_view outer_what = std::exchange(within_, "in a loop");
  const lex::Token& pragma = tokens_[node.at - 1];
  builder_.where = tokens_[node.at].location();
  const Id own = builder_.scope =
      builder_.add({.op = Op::loop, .name = pragma.is_directive() ? pragma.text : ""});
  for (const int slot : slots)
    builder_.label(values_[slot] = builder_.add({.op = Op::carry, .inputs = {values_[slot]}}), labels_[slot]);
  const std::vector<Id> carried = values_;

  // A round starts only if no jump has left the loop.
  const auto clear_flags = [&] {
    values_[frame_->is_active] = values_[frame_->is_running] = yes;
    for (const int slot : frame_->are_looping) values_[slot] = yes;
  };
  const bool tests_last = tokens_[node.at].is("do");
  if (tests_last) clear_flags(), statement(*body);
  const Id goes_on = when(values_[is_looping], [&] {
    return condition == nullptr ? yes : builder_.cast(value(*condition), DType::boolean);
  });
  builder_.close(own, builder_.add({.op = Op::test, .inputs = {goes_on}}));
  const std::vector<Id> at_exit = values_;
  clear_flags();
  if (!tests_last) statement(*body);
  if (step != nullptr)
    when(counts_own_variable(*step, node) ? yes : values_[is_looping],
         [&] { return expression(*step), none; });

  builder_.scope = outer;
  within_ = outer_what;
  const std::vector<Id> next = std::exchange(values_, before);
  for (const int slot : slots) {
    builder_.close(carried[slot], next[slot]);
    const bool stays =
        (next[slot] == carried[slot] || next[slot] == before[slot]) && at_exit[slot] == carried[slot];
    if (!stays)
      builder_.label(values_[slot] = builder_.add({.op = Op::after, .inputs = {own, at_exit[slot]}}),
                     labels_[slot]);
  }
  values_[frame_->is_active] =
      values_[frame_->is_running] == before[frame_->is_running] ? yes : values_[frame_->is_running];
  values_.pop_back();
  frame_->are_looping.pop_back();
}

Id Lowering::inline_helper(const syntax::Global& helper, const Node& call) {
  const Node& function = *helper.tree;
  if (function.kind != NodeKind::function || call.type) decline(call.at);
  std::span<const Node* const> parameters(function.parts.begin(), function.parts.end() - 1);
  const std::size_t outer_slots = values_.size();
  Frame callee = new_frame(helper.name);
  for (; !parameters.empty() && parameters[0]->kind == NodeKind::alias; parameters = parameters.subspan(1))
    callee.names.declare(tokens_[parameters[0]->at].text, std::monostate());
  if (parameters.size() != call.parts.size()) decline(call.at);
  // A const reference is as good as a copy, unless the helper can change what it refers to.
  const bool may_alias = std::ranges::any_of(parameters, [](const Node* each) {
    return each->type && each->type->is_reference && !each->type->is_const;
  });
  for (std::size_t k = 0; k < parameters.size(); ++k)
    bind_parameter(*parameters[k], *call.parts[k], callee, may_alias);

  const Id result = in_frame(callee, [&] {
    const bool is_deduced = function.type && function.type->kind == syntax::TypeName::Kind::automatic;
    if (function.type && !is_deduced) callee.type = resolve(*function.type, function.at);
    if (function.type) callee.result = new_slot(callee.type ? construct({}, *callee.type) : none);
    const std::string_view outer_what = within_;
    statement(*function.parts.back());
    within_ = outer_what;
    return function.type ? values_[callee.result] : none;
  });
  values_.resize(outer_slots);
  return result;
}

/// A parameter of a template's type, or of `auto`, gives that type its meaning, and may take an operand
/// itself.
void Lowering::bind_parameter(const Node& parameter, const Node& argument, Frame& callee, bool may_alias) {
  if (!parameter.type) decline(parameter.at);
  const syntax::TypeName& declared = *parameter.type;
  const std::string_view name = tokens_[parameter.at].text;
  const std::string_view type_name = tokens_[declared.at].text;
  const Meaning* template_type = callee.names.find(type_name);
  const bool is_deduced =
      declared.kind == syntax::TypeName::Kind::automatic ||
      (template_type != nullptr && std::holds_alternative<std::monostate>(*template_type));

  if (const std::optional<Handle> handle = handle_of(argument)) {
    if (!is_deduced) decline(argument.at);
    if (template_type != nullptr) callee.names.declare(type_name, *handle);
    return callee.names.declare(name, *handle);
  }
  std::optional<Type> type;
  if (!is_deduced) in_frame(callee, [&] { return type = resolve(declared, parameter.at), none; });

  Variable own;
  if (declared.is_reference && (!declared.is_const || may_alias)) {
    own = referent(declared, argument, name, type);
  } else {
    const Id given = value(argument);
    const Id first = !type                      ? given
                     : template_type != nullptr ? exactly(given, *type, argument.at)
                                                : cast(given, *type);
    own = {new_slot(first, name), type.value_or(Type{.like = first}), declared.is_const};
  }
  if (is_deduced && template_type != nullptr) callee.names.declare(type_name, own.type);
  callee.names.declare(name, own);
}

}  // namespace scalarjit::lower
