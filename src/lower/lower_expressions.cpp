#include "core/dtype.hpp"
#include "core/kinds.hpp"
#include "ir/builtins.hpp"
#include "lex/literals.hpp"
#include "lower/lowering.hpp"

namespace scalarjit::lower {

/// It gives `none` for an expression of type void.
Id Lowering::expression(const Node& node) {
  const syntax::Depth depth(depth_);
  check_size(node.at);
  const lex::Token& token = tokens_[node.at];
  builder_.where = token.location();
  if (const std::optional<int> operand = element_of(node)) return read(*operand);
  if (const Id own = place(node); own != none)
    return builder_.add({.op = Op::load, .inputs = {own}, .where = token.location()});
  switch (node.kind) {
    case NodeKind::literal: return literal(node);
    case NodeKind::name: return name(node);
    case NodeKind::unary:
      if (token.is_any({"*", "&"})) decline(node.at);
      return builder_.add({.op = Op::unary,
                           .inputs = {value(*node.parts[0])},
                           .name = token.text,
                           .where = token.location()});
    case NodeKind::binary: return operators(node);
    case NodeKind::assignment:
    case NodeKind::prefix:
    case NodeKind::postfix: return assignment(node);
    case NodeKind::conditional:
      return branch(
          value(*node.parts[0]), "under '?'", [&] { return expression(*node.parts[1]); },
          [&] { return expression(*node.parts[2]); });
    case NodeKind::cast:
      // `decltype(*x0)` is a reference.
      if (!node.type || node.type->kind == syntax::TypeName::Kind::element) decline(node.at);
      return construct(node.parts, resolve(*node.type, node.at));
    case NodeKind::call: return call(node);
    case NodeKind::member: return member(node);
    default: decline(node.at);
  }
}

Id Lowering::value(const Node& node) {
  const Id result = expression(node);
  if (result == none) decline(node.at);
  return result;
}

Id Lowering::literal(const Node& node) {
  const lex::Token& token = tokens_[node.at];
  if (token.is_any({"true", "false"})) return builder_.truth(token.is("true"));
  if (token.text.size() == 3 && token.text[0] == '\'') return builder_.integer(token.text[1], DType::i8);
  check_range(token);
  const std::optional<DType> type = type_of_number(token);
  if (!type) decline(node.at);
  if (const std::optional<std::uint64_t> whole = integer_value(token))
    return builder_.integer(static_cast<std::int64_t>(*whole), *type);
  return builder_.add({.op = Op::constant, .name = token.text, .type = type});
}

Id Lowering::name(const Node& node) {
  const lex::Token& token = tokens_[node.at];
  if (const Meaning* local = frame_->names.find(token.text)) {
    if (!std::holds_alternative<Variable>(*local)) decline(node.at);
    return read(std::get<Variable>(*local).slot);
  }
  if (const std::optional<syntax::Provided> own = provided(node.at)) {
    check_provided(builder_.program(), *own, token);
    const bool is_scalar = own->sort == syntax::Provided::Sort::scalar;
    if (!is_scalar && own->sort != syntax::Provided::Sort::index) decline(node.at);
    return builder_.add({.op = is_scalar ? Op::scalar : Op::index, .number = own->number});
  }
  if (const syntax::Global* constant = global(node.at)) {
    if (constant->tree->kind != NodeKind::variable || constant->tree->parts.empty()) decline(node.at);
    Frame own{.visible_end = constant->name};
    return in_frame(own, [&] {
      declare(*constant->tree);
      const Id result = values_.back();
      values_.pop_back();
      return result;
    });
  }
  const ir::Builtin* known = ir::find_builtin(token.text);
  if (known == nullptr || known->result != ir::Result::constant) decline(node.at);
  return builder_.add({.op = Op::constant, .name = token.text, .type = known->type});
}

/// A long sum leans to the left, so that side is walked by a loop.
Id Lowering::operators(const Node& node) {
  std::vector<const Node*> chain = {&node};
  while (chain.back()->parts[0]->kind == NodeKind::binary) chain.push_back(chain.back()->parts[0]);
  Id left = expression(*chain.back()->parts[0]);
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
    const lex::Token& sign = tokens_[(*link)->at];
    const Node& right = *(*link)->parts[1];
    const auto truth_of_right = [&] { return builder_.cast(value(right), DType::boolean); };
    if (sign.is(",")) {
      left = expression(right);
    } else if (left == none) {
      decline((*link)->at);
    } else if (sign.is("&&")) {
      left = branch(left, "under '&&'", truth_of_right, [&] { return builder_.truth(false); });
    } else if (sign.is("||")) {
      left = branch(
          left, "under '||'", [&] { return builder_.truth(true); }, truth_of_right);
    } else {
      left = builder_.add(
          {.op = Op::binary, .inputs = {left, value(right)}, .name = sign.text, .where = sign.location()});
    }
  }
  return left;
}

/// As in C++, the right side runs first.
Id Lowering::assignment(const Node& node) {
  const lex::Token& sign = tokens_[node.at];
  const bool takes_list = sign.is("=") && node.parts[1]->kind == NodeKind::list;
  Id result = takes_list                          ? none
              : node.kind == NodeKind::assignment ? value(*node.parts[1])
                                                  : builder_.integer(1, DType::i32);
  const Target own = target(*node.parts[0]);
  if (takes_list) result = initial_value(*node.parts[1], own.type);
  builder_.where = sign.location();

  const Id old = sign.is("=") ? none : read(own);
  if (old != none)
    result = builder_.add(
        {.op = Op::binary, .inputs = {old, result}, .name = sign.text.substr(0, sign.text.size() - 1)});
  result = cast(result, own.type);
  if (own.place != none) {
    builder_.add({.op = Op::store, .inputs = {own.place, result}});
  } else {
    builder_.label(values_[own.slot] = result, labels_[own.slot]);
  }
  return node.kind == NodeKind::postfix ? old : result;
}

Id Lowering::call(const Node& node) {
  if (frame_->names.find(tokens_[node.at].text) != nullptr) decline(node.at);
  const std::optional<syntax::Provided> own = provided(node.at);
  const bool is_index = own && own->sort == syntax::Provided::Sort::coordinate;
  if ((is_index || (own && own->sort == syntax::Provided::Sort::extent)) && node.parts.size() == 1 &&
      !node.type) {
    return builder_.add({.op = is_index ? Op::coordinate : Op::extent,
                         .inputs = {value(*node.parts[0])},
                         .number = ir::whole_call,
                         .where = tokens_[node.at].location()});
  }
  const syntax::Global* helper = global(node.at);
  return helper != nullptr ? inline_helper(*helper, node) : built_in(node);
}

bool Lowering::is_exclusive(const Node& argument) const {
  const lex::Token& word = tokens_[argument.at];
  return argument.kind == NodeKind::name && word.is("exclusive") &&
         frame_->names.find(word.text) == nullptr && !provided(argument.at) && global(argument.at) == nullptr;
}

Id Lowering::built_in(const Node& node) {
  const lex::Token& name = tokens_[node.at];
  const ir::Builtin* known = ir::find_builtin(name.text);
  if (known == nullptr || known->result == ir::Result::unknown || known->result == ir::Result::constant ||
      name.text.starts_with("sj_"))
    decline(node.at);
  ir::Instruction own{.op = Op::call, .name = name.text, .where = name.location()};
  std::span<const Node* const> arguments = node.parts;

  if (known->result == ir::Result::element) {
    // CUDA's atomics take the element's address, and ours the element.
    const Node* element = arguments.empty() ? &node : arguments[0];
    const bool is_address = element->kind == NodeKind::unary && tokens_[element->at].is("&");
    if (is_address) element = element->parts[0];
    if (arguments.size() < 2 || is_address != known->is_cudas || element->kind < NodeKind::call)
      decline(node.at);
    own.op = Op::atomic;
    own.inputs = {target(*element).place};
    arguments = arguments.subspan(1);
  }
  const bool scans = known->reducer != nullptr && known->reducer->scans;
  for (const Node* argument : arguments) {
    if (scans && !own.inputs.empty() && is_exclusive(*argument)) {
      own.number = 1;
      continue;
    }
    if (known->header == ir::Header::reducers && !own.inputs.empty() && read_along(*argument, own.along))
      continue;
    const lex::Token& first = tokens_[argument->at];
    const bool is_string =
        name.is("printf") && argument->kind == NodeKind::literal && first.text.starts_with('"');
    own.inputs.push_back(is_string
                             ? builder_.add({.op = Op::constant, .name = first.text, .type = DType::u64})
                             : value(*argument));
  }

  if (known->header == ir::Header::reducers) {
    if (own.inputs.size() != 1) decline(node.at);
    const std::string_view obstacle = builder_.scope != none ? within_
                                      : reader_ != nullptr   ? reader_->obstacle()
                                                             : "";
    if (!obstacle.empty()) opaque::reject_reduction(name, obstacle);
    if (node.type) own.inputs[0] = cast(own.inputs[0], resolve(*node.type, node.at));
    own.op = scans ? Op::scan : Op::reduce;
  } else if (node.type) {
    if (known->result != ir::Result::given) decline(node.at);
    const Type given = resolve(*node.type, node.at);
    own.type = given.fixed;
    own.like = given.like;
  } else if (known->result == ir::Result::given && !known->type) {
    decline(node.at);
  }
  const Id result = builder_.add(std::move(own));
  return known->result == ir::Result::nothing ? none : result;
}

/// False for any other argument.
bool Lowering::read_along(const Node& argument, ir::Along& along) {
  const lex::Token& name = tokens_[argument.at];
  if (argument.kind != NodeKind::call || !name.is("along") || argument.type ||
      frame_->names.find(name.text) != nullptr || global(argument.at) != nullptr || table_at(argument.at))
    return false;
  if (argument.parts.empty()) along.add({}, name.location());
  for (const Node* part : argument.parts) {
    const Id axis = value(*part);
    along.add(builder_.program().integer(axis), tokens_[part->at].location());
  }
  return true;
}

Id Lowering::member(const Node& node) {
  const lex::Token& name = tokens_[node.at];
  const Node& object = *node.parts[0];
  const bool has_arrow = tokens_[node.at - 1].is("->");
  ir::Instruction own{.op = Op::member, .name = name.text, .where = name.location()};
  if (name.is_any({"real", "imag", "low", "high"}) && node.parts.size() == 1) {
    const std::optional<int> operand =
        has_arrow && object.kind == NodeKind::name ? operand_at(object.at) : std::nullopt;
    if (has_arrow &&
        (!operand || builder_.program().is_named || is_raw(builder_.program().operands[*operand].kind)))
      decline(node.at);
    if (operand) ir::note(mentions_[*operand].element, tokens_[object.at].location());
    own.inputs = {operand ? read(*operand) : value(object)};
    return builder_.add(std::move(own));
  }

  if (has_arrow || object.kind != NodeKind::name) decline(node.at);
  const std::optional<syntax::Provided> shape = provided(object.at);
  if (shape && shape->sort == syntax::Provided::Sort::shape && name.is("size") && node.parts.size() == 1)
    return builder_.add({.op = Op::size, .number = ir::whole_call});
  const std::optional<int> operand = operand_at(object.at);
  if (!operand) decline(node.at);
  own = {.number = *operand, .where = tokens_[object.at].location()};
  for (const Node* argument : std::span(node.parts).subspan(1)) own.inputs.push_back(value(*argument));
  ir::note(mentions_[*operand].coordinates, own.where);
  if (name.is("contains") || (name.is("value_or") && !own.inputs.empty())) {
    const Id fallback = name.is("contains") ? none : own.inputs[0];
    if (fallback != none) own.inputs.erase(own.inputs.begin());
    own.op = Op::place;
    own.name = "(";
    const Id there = builder_.add(std::move(own));
    const Id is_inside = builder_.add({.op = Op::contains, .inputs = {there}});
    if (fallback == none) return is_inside;
    return branch(
        is_inside, within_, [&] { return builder_.add({.op = Op::load, .inputs = {there}}); },
        [&] { return fallback; });
  }
  if (own.inputs.size() > 1 || !name.is(own.inputs.empty() ? "size" : "extent")) decline(node.at);
  own.op = own.inputs.empty() ? Op::size : Op::extent;
  return builder_.add(std::move(own));
}

Id Lowering::initial_value(const Node& node, Type type) {
  return node.kind == NodeKind::list ? construct(node.parts, type) : cast(value(node), type);
}

Id Lowering::construct(std::span<const Node* const> parts, Type type) {
  if (parts.size() == 1) return cast(value(*parts[0]), type);
  if (parts.empty() && type.fixed && is_integer(*type.fixed)) return builder_.integer(0, *type.fixed);
  ir::Instruction own{.op = Op::construct, .type = type.fixed, .like = type.like};
  for (const Node* part : parts) own.inputs.push_back(value(*part));
  return builder_.add(std::move(own));
}

Id Lowering::cast(Id value, Type type) {
  return builder_.add({.op = Op::cast, .inputs = {value}, .type = type.fixed, .like = type.like});
}

/// It is an error if the value turns out to have another type.
Id Lowering::exactly(Id value, Type type, int at) {
  return builder_.add({.op = Op::cast,
                       .inputs = {value},
                       .number = 1,
                       .type = type.fixed,
                       .like = type.like,
                       .where = tokens_[at].location()});
}

}  // namespace scalarjit::lower
