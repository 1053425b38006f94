#include "fusion/decompose.hpp"

#include <bit>
#include <map>

#include "core/kinds.hpp"
#include "core/limits.hpp"
#include "fusion/append.hpp"

namespace scalarjit::fusion {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// Builds the node for one part of a text.
class PartBuilder {
 public:
  PartBuilder(Graph& graph, const Application& text, const std::map<Id, View>& known, std::uint32_t axes)
      : graph_(graph), text_(text), known_(known), builder_({.source = text.program.source}) {
    node_.extents = keeping(text.extents, axes);
    node_.fast_math = text.fast_math;
    node_.origin = text.origin;
  }

  /// Gives the tensor for each root that is a value or an output.
  std::map<Id, View> add(std::span<const Id> roots) {
    const ir::Program& program = text_.program;
    const ir::Slice slice = slice_of(program, roots, [&](Id id) { return known_.contains(id); });
    const std::vector<Id> values =
        append(builder_, program, slice, [&](Id id, ir::Instruction& own) { return translate(id, own); });

    std::map<Id, View> results;
    for (const Id root : roots) {
      const ir::Instruction& own = program[root];
      if (own.op != Op::output && (roots.size() > 1 || has_effect(program, own))) continue;
      const Id value = own.op == Op::output ? values[own.inputs[0]] : values[root];
      if (is_collective(own.op)) {
        node_.sort = Node::Sort::collective;
        node_.axes = axes_of(own, text_.axes);
      }
      const std::uint32_t kept = own.op == Op::reduce ? ~node_.axes : ~0U;
      results[root] =
          graph_.add_tensor(builder_[value].type.value_or(DType::u8), keeping(node_.extents, kept));
      const int operand =
          add_operand({results[root].tensor, position_along(node_.extents, kept)}, OperandKind::out);
      builder_.add({.op = Op::output, .inputs = {value}, .number = operand});
    }
    node_.program = builder_.finish();
    // Even an empty group has its result.
    const bool reduces = roots.size() == 1 && program[roots[0]].op == Op::reduce;
    if (std::ranges::count(keeping(node_.extents, reduces ? ~node_.axes : ~0U), 0) == 0)
      graph_.add_node(std::move(node_));
    return results;
  }

 private:
  Id translate(Id id, ir::Instruction& own) {
    if (const auto found = known_.find(id); found != known_.end()) return element(found->second);
    if (own.op == Op::element) return element(text_.operands[own.number]);
    if (own.op == Op::output) return none;
    if (own.op == Op::scalar)
      return add_scalar(builder_, node_.scalars, text_.scalars[own.number], own.type.value_or(DType::f32));
    if (names_table(own)) {
      own.number = table(static_cast<int>(own.number));
    } else if (own.op == Op::size) {
      return size();
    } else if (own.op == Op::extent) {
      return extent_of_call(own.inputs[0]);
    }
    own.along = {};
    return builder_.add(std::move(own));
  }

  int add_operand(const View& view, OperandKind kind) {
    node_.operands.push_back(view);
    return builder_.add_operand({"", kind, graph_.tensors[view.tensor].dtype});
  }

  Id element(const View& view) {
    Extents strides(node_.extents.size());
    for (int axis = 0; axis < view.shape.rank(); ++axis)
      strides[axis] = view.shape.extent(axis) == 1 ? 0 : view.shape.stride(axis);
    const View own{view.tensor, {node_.extents, strides, view.shape.offset()}};
    return builder_.add({.op = Op::element, .number = add_operand(own, OperandKind::in)});
  }

  int table(int operand) {
    node_.out_of_range = text_.out_of_range;
    if (!tables_.contains(operand))
      tables_[operand] = add_operand(text_.operands[operand], text_.program.operands[operand].kind);
    return tables_[operand];
  }

  // The node may lack some of the call's axes, and a kernel may have others. So extents become plain numbers.
  Id extent(int axis) {
    if (!extents_.contains(axis)) {
      extents_[axis] = has_bit(graph_.dynamic_axes, axis)
                           ? add_scalar(builder_, node_.scalars, ExtentArgument{axis}, DType::i64)
                           : add_size(builder_, node_.scalars, text_.extents[axis], graph_.bakes);
    }
    return extents_[axis];
  }

  Id size() {
    Id product = builder_.integer(1, DType::i64);
    for (int axis = 0; axis < text_.axes.rank; ++axis)
      product = add_binary(builder_, product, "*", extent(axis));
    return product;
  }

  Id extent_of_call(Id axis) {
    const int rank = text_.axes.rank;
    if (const std::optional<std::int64_t> known = builder_.program().integer(axis))
      return extent(static_cast<int>((*known + rank) % rank));
    Id found = builder_.integer(0, DType::i64);
    for (int number = -rank; number < rank; ++number) {
      const Id matches =
          add_binary(builder_, builder_.cast(axis, DType::i64), "==", builder_.integer(number, DType::i64));
      found = builder_.add({.op = Op::select, .inputs = {matches, extent((number + rank) % rank), found}});
    }
    return found;
  }

  Graph& graph_;
  const Application& text_;
  const std::map<Id, View>& known_;
  ir::Builder builder_;
  Node node_;
  std::map<int, int> tables_;
  std::map<int, Id> extents_;
};

/// What ends the text, by the axes that it ranges over. An effect happens once for each of the call's
/// elements.
std::map<std::uint32_t, std::vector<Id>> endings_of(const Application& text) {
  const ir::Program& program = text.program;
  const std::uint32_t all = long_axes(text.extents);
  std::map<std::uint32_t, std::vector<Id>> endings;
  std::vector<Id> roots;
  for (Id id = 0; id < program.size(); ++id) {
    if (program[id].op != Op::output && !has_effect(program, program[id])) continue;
    endings[program[id].op == Op::output ? text.kept_axes[program[id].number] & all : all].push_back(id);
    roots.push_back(id);
  }
  // A load that nothing uses still checks its coordinates.
  const ir::Slice used = slice_of(program, roots);
  for (const Id root : roots_of(program)) {
    if (!used[root] && endings.contains(all)) endings[all].push_back(root);
  }
  return endings;
}

/// The reductions and scans that the endings need, and the last values that several of all those share.
std::vector<Id> cuts_of(const ir::Program& program, const std::map<std::uint32_t, std::vector<Id>>& endings) {
  std::vector<std::uint64_t> parts(program.size());  // For each instruction, those that need it.
  std::uint64_t next = 1;
  const auto add_part = [&](std::span<const Id> roots) {
    const auto is_result = [&](Id id) { return is_collective(program[id].op) && id != roots[0]; };
    const ir::Slice slice = slice_of(program, roots, is_result);
    for (Id id = 0; id < program.size(); ++id) parts[id] |= slice[id] ? next : 0;
    next = std::rotl(next, 1);
  };
  for (const auto& [axes, roots] : endings) add_part(roots);

  std::vector<bool> is_cut(program.size());
  for (Id id = program.size(); id-- > 0;) {
    if (parts[id] == 0) continue;
    std::uint64_t own = parts[id];
    if (is_collective(program[id].op)) {
      is_cut[id] = true;
      own = next;
      add_part({&id, 1});
    }
    for (const Id input : program[id].inputs) {
      const ir::Instruction& value = program[input];
      is_cut[input] = is_cut[input] || (parts[input] != own && value.scope == none && !value.is_leaf() &&
                                        value.type && value.op != Op::place && !is_scope(value.op));
    }
  }
  std::vector<Id> cuts;
  for (Id id = 0; id < program.size(); ++id) {
    if (is_cut[id]) cuts.push_back(id);
  }
  // Each cut is an operand of the parts that need it. Where they share more than fits, each works it out.
  if (cuts.size() + program.operands.size() > max_operands)
    std::erase_if(cuts, [&](Id id) { return !is_collective(program[id].op); });
  return cuts;
}

}  // namespace

std::vector<View> add_text(Graph& graph, const Application& text) {
  const ir::Program& program = text.program;
  const std::vector<std::uint32_t> varying = varying_axes(program, text.axes);
  const std::map<std::uint32_t, std::vector<Id>> endings = endings_of(text);
  std::map<Id, View> known;
  for (const Id cut : cuts_of(program, endings)) {
    const ir::Instruction& own = program[cut];
    const std::uint32_t axes =
        is_collective(own.op) ? varying[own.inputs[0]] | axes_of(own, text.axes) : varying[cut];
    known.merge(PartBuilder(graph, text, known, axes).add({&cut, 1}));
  }
  std::vector<View> outputs(program.operands.size());
  for (const auto& [axes, roots] : endings) {
    for (const auto& [root, view] : PartBuilder(graph, text, known, axes).add(roots))
      outputs[program[root].number] = view;
  }
  return outputs;
}

}  // namespace scalarjit::fusion
