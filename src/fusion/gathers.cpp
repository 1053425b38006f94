#include "fusion/gathers.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "fusion/append.hpp"

namespace scalarjit::fusion {
namespace {

using ir::Id;
using ir::Op;

/// Rebuilds a node with the code of one table's writers in place of its loads.
class GatherInliner {
 public:
  GatherInliner(const Graph& graph, const Node& node)
      : graph_(graph), old_(node), node_(node), builder_({.source = node.program.source}) {
    node_.operands.clear();
    node_.scalars.clear();
  }

  std::optional<Node> without(std::size_t table) {
    std::vector<int> numbers;
    for (std::size_t k = 0; k < old_.operands.size(); ++k)
      numbers.push_back(k == table ? no_number : add_operand(old_.operands[k], old_.kind(k)));
    std::map<Id, ir::Instruction> places;
    append_all(old_, [&](Id id, ir::Instruction& own) {
      const std::vector<Id>& inputs = old_.program[id].inputs;
      if (!inputs.empty() && places.contains(inputs[0])) return load(old_.operands[table], places[inputs[0]]);
      if (own.op == Op::element || own.op == Op::output || names_table(own)) {
        own.number = numbers[own.number];
        if (own.number == no_number) return places[id] = own, ir::none;
      }
      return builder_.add(std::move(own));
    });
    if (has_failed_) return {};
    node_.program = builder_.finish();
    return std::move(node_);
  }

  /// The node that writes a tensor, if each of its elements follows from the same one of its inputs.
  static const Node* plain_writer(const Graph& graph, int tensor, const Node& reader) {
    const Tensor& own = graph.tensors[tensor];
    if (own.is_pinned || own.writers.size() != 1) return nullptr;
    const Node& node = graph.nodes[own.writers[0]];
    const auto has = [&](Op op) {
      return std::ranges::count(node.program.code, op, &ir::Instruction::op) > 0;
    };
    const bool is_plain = node.sort == Node::Sort::map && node.may_repeat() && has(Op::element) &&
                          !has(Op::index) && std::ranges::none_of(node.program.code, names_table);
    return is_plain && (!node.fast_math || node.fast_math == reader.fast_math) ? &node : nullptr;
  }

 private:
  void append_all(const Node& node, const AppendRule& rule) {
    append(builder_, node.program, ir::Slice(node.program.size(), true), [&](Id id, ir::Instruction& own) {
      if (own.op != Op::scalar) return rule(id, own);
      return add_scalar(builder_, node_.scalars, node.scalars[own.number], own.type.value_or(DType::f32));
    });
  }

  /// Every view has the table's extents, so each load checks the coordinates as the table's did.
  Id load(const View& view, ir::Instruction place) {
    constexpr int most_visits = 24;  // Of tensors, which bounds the operands too.
    has_failed_ |= ++visits_ > most_visits;
    const Node* writer = has_failed_ ? nullptr : plain_writer(graph_, view.tensor, old_);
    if (writer == nullptr) {
      place.number = add_operand(view, OperandKind::indexed);
      return builder_.add({.op = Op::load, .inputs = {builder_.add(std::move(place))}});
    }
    Id value = ir::none;
    append_all(*writer, [&](Id /*old*/, ir::Instruction& own) {
      if (own.op != Op::element && own.op != Op::output) return builder_.add(std::move(own));
      const View& operand = writer->operands[own.number];
      if (own.op == Op::output) return operand.tensor == view.tensor ? value = own.inputs[0] : ir::none;
      const Composition composed = compose(operand.shape, view.shape);
      const auto* shape = std::get_if<StridedShape>(&composed);
      has_failed_ |= shape == nullptr;
      return load({operand.tensor, shape != nullptr ? *shape : view.shape}, place);
    });
    return value;
  }

  int add_operand(const View& view, OperandKind kind) {
    node_.operands.push_back(view);
    return builder_.add_operand({"", kind, graph_.tensors[view.tensor].dtype});
  }

  const Graph& graph_;
  const Node& old_;
  Node node_;
  ir::Builder builder_;
  int visits_ = 0;
  bool has_failed_ = false;
};

/// Whether a node only loads from this operand, once, and at few of its elements.
bool gathers_few(const Node& node, std::size_t operand) {
  constexpr double least_ratio = 8;  // Where more are wanted, the gathers cost more than storing them all.
  const ir::Program& program = node.program;
  const auto is_its = [&](const ir::Instruction& own) {
    return names_table(own) && std::cmp_equal(own.number, operand);
  };
  int loads = 0;
  for (const ir::Instruction& own : program.code) {
    const bool uses_it = !own.inputs.empty() && is_its(program[own.inputs[0]]);
    if (own.op == Op::loop || (is_its(own) && own.op != Op::place) || (uses_it && own.op != Op::load))
      return false;
    loads += uses_it ? 1 : 0;
  }
  // A load out of range that gives 0 would not be the table's 0.
  return node.sort == Node::Sort::map && node.kind(operand) == OperandKind::indexed && loads == 1 &&
         node.out_of_range == OutOfRange::stop &&
         least_ratio * reach_of(StridedShape::row_major(node.extents)) <=
             reach_of(node.operands[operand].shape) &&
         node.operands[operand].shape.count() > 0;
}

}  // namespace

void see_through_gathers(Graph& graph) {
  for (Node& node : graph.nodes) {
    for (std::size_t k = node.operands.size(); k-- > 0;) {
      if (!gathers_few(node, k) ||
          GatherInliner::plain_writer(graph, node.operands[k].tensor, node) == nullptr)
        continue;
      std::optional<Node> own = GatherInliner(graph, node).without(k);
      if (own && own->operands.size() <= max_operands / 2 && own->scalars.size() <= max_scalars / 2)
        node = *std::move(own);
    }
  }
}

}  // namespace scalarjit::fusion
