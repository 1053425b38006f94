#include <utility>

#include "core/kinds.hpp"
#include "ir/builtins.hpp"
#include "lower/lowering.hpp"

namespace scalarjit::lower {
namespace {

bool ends_in_jump(const Node& block) {
  return !block.parts.empty() && block.parts.back()->kind == NodeKind::jump;
}

}  // namespace

Lowering::Lowering(const ir::Program& model, const syntax::Globals& globals, opaque::Reader* reader)
    : tokens_(model.source->tokens),
      globals_(globals),
      reader_(reader),
      builder_(model),
      mentions_(model.operands.size()) {}

Lowered Lowering::run(std::span<const Node* const> statements,
                      std::span<const lex::Range> opaque_statements) {
  opaque_statements_ = opaque_statements;
  Frame whole = new_frame(lex::nowhere);
  frame_ = &whole;
  sequence(statements);
  write_back();
  frame_ = nullptr;
  return {builder_.finish(), std::move(mentions_)};
}

/// What follows a jump that may not be taken goes under a branch.
void Lowering::sequence(std::span<const Node* const> statements) {
  const syntax::Depth depth(depth_);
  while (!statements.empty()) {
    const Node* node = statements.front();
    statements = statements.subspan(1);
    if (node == nullptr) {
      opaque_statement(opaque_statements_.front());
      opaque_statements_ = opaque_statements_.subspan(1);
      continue;
    }
    check_size(node->at);
    const auto go_on = [&] {
      return when(values_[frame_->is_active], [&] {
        within_ = "after a 'return'";
        values_[frame_->is_active] = builder_.truth(true);
        return sequence(statements), none;
      });
    };
    if (node->kind == NodeKind::choice && ends_in_jump(*node->parts[1]) && !statements.empty()) {
      // The rest is the other branch. That takes no flag, so an output that both assign is seen to be
      // assigned.
      if (!in_helper()) progress = node->at;
      branch(
          value(*node->parts[0]), "under a branch", [&] { return statement(*node->parts[1]), none; },
          [&] {
            if (node->parts.size() > 2) statement(*node->parts[2]);
            return go_on();
          });
      return;
    }
    statement(*node);
    if (!is_true(values_[frame_->is_active]) && !statements.empty()) return (void)go_on();
  }
}

void Lowering::statement(const Node& node) {
  if (!in_helper()) progress = node.at;
  switch (node.kind) {
    case NodeKind::block: {
      const syntax::Scopes<Meaning>::Scope scope(frame_->names);
      const std::size_t outer_slots = values_.size();
      sequence(node.parts);
      return values_.resize(outer_slots);
    }
    case NodeKind::choice:
      branch(
          value(*node.parts[0]), "under a branch", [&] { return statement(*node.parts[1]), none; },
          [&] { return node.parts.size() > 2 ? statement(*node.parts[2]) : void(), none; });
      return;
    case NodeKind::variable:
    case NodeKind::alias: return declare(node);
    case NodeKind::loop: return loop(node);
    case NodeKind::jump: return jump(node);
    default: expression(node);
  }
}

void Lowering::declare(const Node& node) {
  const std::string_view name = tokens_[node.at].text;
  if (!node.type) decline(node.at);
  if (node.kind == NodeKind::alias) return frame_->names.declare(name, resolve(*node.type, node.at));

  const bool is_deduced = node.type->kind == syntax::TypeName::Kind::automatic && !node.parts.empty();
  if (const std::optional<Handle> handle = is_deduced ? handle_of(*node.parts[0]) : std::nullopt)
    return frame_->names.declare(name, *handle);
  Type type = is_deduced ? Type{} : resolve(*node.type, node.at);
  frame_->names.declare(name, std::monostate());
  if (node.type->is_reference) {
    // Opaque text could change what it refers to, and not name it.
    if (node.parts.empty() || (reader_ != nullptr && !in_helper())) decline(node.at);
    const Node& given = node.parts[0]->kind == NodeKind::list && node.parts[0]->parts.size() == 1
                            ? *node.parts[0]->parts[0]
                            : *node.parts[0];
    return frame_->names.declare(
        name, referent(*node.type, given, name, is_deduced ? std::nullopt : std::optional(type)));
  }
  builder_.where = tokens_[node.at].location();
  const Id first = is_deduced           ? value(*node.parts[0])
                   : node.parts.empty() ? construct({}, type)
                                        : initial_value(*node.parts[0], type);
  if (is_deduced) type.like = first;
  builder_.label(first, name);
  frame_->names.declare(name, Variable{new_slot(first, name), type, node.type->is_const, node.at});
}

/// Outside a loop, `continue` ends the element, as in CuPy.
void Lowering::jump(const Node& node) {
  const lex::Token& keyword = tokens_[node.at];
  const bool returns = keyword.is("return") || frame_->are_looping.empty();
  if (returns && !keyword.is("return") && (in_helper() || keyword.is("break"))) decline(node.at);
  // An opaque statement stands under no branch, so this could not skip one.
  if (returns && !in_helper() && reader_ != nullptr) decline(node.at);
  if (returns && node.parts.empty() != (frame_->result == none)) decline(node.at);

  if (!node.parts.empty()) {
    const Id result = frame_->type ? initial_value(*node.parts[0], *frame_->type) : value(*node.parts[0]);
    if (!frame_->type) frame_->type = Type{.like = result};
    values_[frame_->result] = result;
  }
  const Id no = builder_.truth(false);
  values_[frame_->is_active] = no;
  if (keyword.is("break")) values_[frame_->are_looping.back()] = no;
  if (!returns) return;
  values_[frame_->is_running] = no;
  for (const int slot : frame_->are_looping) values_[slot] = no;
}

/// Opaque pieces keep their order, and find the elements that they name in the operands.
void Lowering::opaque_statement(lex::Range range) {
  write_back();
  std::vector<Id> results;
  for (const int piece : reader_->read(range, mentions_)) {
    const ir::Opaque& facts = reader_->text().pieces[piece];
    const lex::Token& first = tokens_[facts.tokens.first];
    const bool is_term = facts.is_reduction;
    ir::Instruction own{.op = !is_term                              ? Op::opaque
                              : ir::find_reducer(first.text)->scans ? Op::scan
                                                                    : Op::reduce,
                        .name = is_term ? first.text : "",
                        .opaque = piece,
                        .where = first.location(),
                        .along = is_term ? reader_->along_of(facts.tokens) : ir::Along()};
    if (last_opaque_ != none) own.inputs.push_back(last_opaque_);
    for (int k = 0; k < max_operands; ++k) {
      if (has_bit(facts.reach.operands, k) && written_back_[k] != none)
        own.inputs.push_back(written_back_[k]);
    }
    for (const Id result : results) {
      if (facts.tokens.holds(reader_->text().pieces[builder_[result].opaque].tokens.first))
        own.inputs.push_back(result);
    }
    const Id id = builder_.add(std::move(own));
    if (is_term) results.push_back(id);
    if (!is_term) last_opaque_ = id;
  }
}

void Lowering::write_back() {
  for (int k = 0; k < max_operands; ++k) {
    const bool is_written = written_back_[k] != none && builder_[written_back_[k]].inputs[0] == values_[k];
    if (values_[k] == none || is_written) continue;
    written_back_[k] =
        builder_.add({.op = Op::output, .inputs = {values_[k]}, .number = k, .where = mentions_[k].write});
  }
}

}  // namespace scalarjit::lower
