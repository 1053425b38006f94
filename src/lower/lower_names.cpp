#include <utility>

#include "core/kinds.hpp"
#include "ir/builtins.hpp"
#include "lower/lowering.hpp"

// What names stand for, and where values are kept.

namespace scalarjit::lower {

using Sort = syntax::Provided::Sort;

void Lowering::check_size(int at) {
  constexpr int deepest = 600;
  constexpr int most_steps = 1 << 17;
  if (depth_ > deepest || ++steps_ > most_steps) decline(at);
}

std::optional<syntax::Provided> Lowering::provided(int at) const {
  if (in_helper() || frame_->names.find(tokens_[at].text) != nullptr) return {};
  return find_provided(builder_.program(), globals_, tokens_[at].text);
}

/// Null if the preamble has no such name. It declines one that it cannot be sure of.
const syntax::Global* Lowering::global(int at) const {
  const std::span<const syntax::Global> found = globals_.named(tokens_[at].text);
  if (found.empty()) return nullptr;
  const bool is_later = in_helper() && found[0].name >= frame_->visible_end;
  if (found.size() > 1 || found[0].tree == nullptr || is_later || ir::is_cuda_function(tokens_[at].text))
    decline(at);
  return found.data();
}

std::optional<int> Lowering::operand_at(int at) const {
  if (const auto* handle = std::get_if<Handle>(frame_->names.find(tokens_[at].text))) return handle->operand;
  const std::optional<syntax::Provided> own = provided(at);
  if (!own || own->sort != Sort::operand) return {};
  check_provided(builder_.program(), *own, tokens_[at]);
  return own->number;
}

/// The operand that a name before brackets stands for. In `max(x, max)` the first is the function.
std::optional<int> Lowering::table_at(int at) const {
  const std::optional<int> operand = operand_at(at);
  const std::string_view name = tokens_[at].text;
  const bool is_function = tokens_[at + 1].is("(") && !in_helper() &&
                           (ir::find_builtin(name) != nullptr || !globals_.named(name).empty());
  return operand && is_function && is_ordinary(builder_.program().operands[*operand].kind) ? std::nullopt
                                                                                           : operand;
}

/// The operand, if the node is its bare name and that does not stand for its element.
std::optional<Lowering::Handle> Lowering::handle_of(const Node& node) const {
  const std::optional<int> operand = node.kind == NodeKind::name ? operand_at(node.at) : std::nullopt;
  if (!operand || (builder_.program().is_named && is_ordinary(builder_.program().operands[*operand].kind)))
    return {};
  return Handle{*operand};
}

/// The operand, if the node is its current element.
std::optional<int> Lowering::element_of(const Node& node) {
  const bool is_starred = node.kind == NodeKind::unary && tokens_[node.at].is("*");
  const Node& name = is_starred ? *node.parts[0] : node;
  const std::optional<int> operand = name.kind == NodeKind::name ? operand_at(name.at) : std::nullopt;
  if (!operand) return {};
  if (is_raw(builder_.program().operands[*operand].kind)) decline(name.at);
  if (is_starred == builder_.program().is_named)
    opaque::reject_as_pointer(tokens_[name.at], builder_.program(), *operand);
  ir::note(mentions_[*operand].element, tokens_[name.at].location());
  return operand;
}

/// For `x(a, b)` or `x[n]`, and otherwise `none`.
Id Lowering::place(const Node& node) {
  const bool is_position = node.kind == NodeKind::subscript;
  const std::optional<int> operand =
      is_position || node.kind == NodeKind::call ? table_at(node.at) : std::nullopt;
  if (!operand || node.type) return none;
  const lex::Location where = tokens_[node.at].location();
  ir::note(is_position ? mentions_[*operand].position : mentions_[*operand].coordinates, where);
  ir::Instruction own{.op = Op::place, .name = is_position ? "[" : "(", .number = *operand, .where = where};
  for (const Node* coordinate : node.parts) own.inputs.push_back(value(*coordinate));
  return builder_.add(std::move(own));
}

Lowering::Target Lowering::target(const Node& node) {
  const lex::Location where = tokens_[node.at].location();
  if (const std::optional<int> operand = element_of(node)) {
    ir::note(mentions_[*operand].write, where);
    return {.slot = *operand, .type = {.like = builder_.add({.op = Op::element, .number = *operand})}};
  }
  if (const Id own = place(node); own != none) {
    ir::note(mentions_[builder_[own].number].write, where);
    return {.place = own, .type = {.like = own}};
  }
  const auto* variable = std::get_if<Variable>(frame_->names.find(tokens_[node.at].text));
  if (node.kind != NodeKind::name || variable == nullptr || variable->is_const) decline(node.at);
  if (variable->slot < max_operands) ir::note(mentions_[variable->slot].write, where);
  return {.slot = variable->slot, .type = variable->type};
}

/// What a reference means once it is bound to the node: the same slot as a variable or an element, or else a
/// new one.
Lowering::Variable Lowering::referent(const syntax::TypeName& type, const Node& node, std::string_view name,
                                      std::optional<Type> declared) {
  Variable bound{.slot = none, .type = {}};
  if (const std::optional<int> operand = element_of(node)) {
    bound = {*operand, {.like = builder_.add({.op = Op::element, .number = *operand})}};
  } else if (const auto* variable = std::get_if<Variable>(frame_->names.find(tokens_[node.at].text));
             variable != nullptr && node.kind == NodeKind::name) {
    bound = {variable->slot, variable->type, variable->is_const};
  }
  if (bound.slot != none) {
    // A const reference of another type would refer to a copy.
    if (declared && (type.is_const || bound.is_const)) decline(node.at);
    if (declared) exactly(read(bound.slot), *declared, node.at);
    bound.is_const |= type.is_const;
    return bound;
  }
  const bool may_be_lvalue = node.kind == NodeKind::conditional || node.kind == NodeKind::assignment ||
                             node.kind == NodeKind::prefix || tokens_[node.at].is(",") ||
                             (!type.is_const && table_at(node.at));
  if (may_be_lvalue || (declared && !type.is_const)) decline(node.at);
  const Id temporary = declared ? initial_value(node, *declared) : value(node);
  return {new_slot(temporary, name), declared.value_or(Type{.like = temporary}),
          type.is_const || node.kind == NodeKind::name};
}

Lowering::Type Lowering::resolve(const syntax::TypeName& type, int at) {
  using TypeKind = syntax::TypeName::Kind;
  if (type.kind == TypeKind::built_in) return {type.dtype};
  if (type.kind == TypeKind::automatic) decline(at);
  if (type.kind == TypeKind::element) {
    const std::optional<int> operand = builder_.program().is_named ? std::nullopt : operand_at(type.at);
    if (!operand || !is_ordinary(builder_.program().operands[*operand].kind)) decline(type.at);
    ir::note(mentions_[*operand].element, tokens_[type.at].location());
    return {.like = builder_.add({.op = Op::element, .number = *operand})};
  }
  if (const Meaning* local = frame_->names.find(tokens_[type.at].text)) {
    if (!std::holds_alternative<Type>(*local)) decline(type.at);
    return std::get<Type>(*local);
  }
  const syntax::Global* alias = global(type.at);
  if (alias == nullptr || alias->tree->kind != NodeKind::alias || !alias->tree->type) decline(type.at);
  const syntax::Depth depth(depth_);
  check_size(type.at);
  Frame own{.visible_end = alias->name};
  Type resolved;
  in_frame(own, [&] { return resolved = resolve(*alias->tree->type, alias->name), none; });
  return resolved;
}

Id Lowering::read(const Target& target) {
  return target.place == none ? read(target.slot) : builder_.add({.op = Op::load, .inputs = {target.place}});
}

Id Lowering::read(int slot) {
  const bool is_unchanged_element = slot < max_operands && values_[slot] == none;
  return is_unchanged_element ? builder_.add({.op = Op::element, .number = slot}) : values_[slot];
}

int Lowering::new_slot(Id value, std::string_view label) {
  labels_.resize(values_.size());
  labels_.push_back(label);
  values_.push_back(value);
  return static_cast<int>(values_.size()) - 1;
}

Lowering::Frame Lowering::new_frame(int visible_end) {
  return {.visible_end = visible_end,
          .is_active = new_slot(builder_.truth(true), "active"),
          .is_running = new_slot(builder_.truth(true), "running")};
}

Id Lowering::in_frame(Frame& frame, const Step& step) {
  Frame* const caller = std::exchange(frame_, &frame);
  const Id result = step();
  frame_ = caller;
  return result;
}

}  // namespace scalarjit::lower
