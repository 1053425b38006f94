#include "fusion/graph.hpp"

#include <algorithm>
#include <utility>

#include "core/kinds.hpp"
#include "ir/builder.hpp"

namespace scalarjit::fusion {
namespace {

bool has_any_effect(const ir::Program& program) {
  return std::ranges::any_of(program.code,
                             [&](const ir::Instruction& own) { return has_effect(program, own); });
}

}  // namespace

ir::Id Node::collective() const {
  const auto found = std::ranges::find_if(program.code, ir::is_collective, &ir::Instruction::op);
  return found == program.code.end() ? ir::none : static_cast<ir::Id>(found - program.code.begin());
}

bool Node::may_repeat() const {
  return (sort == Sort::map || sort == Sort::loop) && !has_any_effect(program);
}

View Graph::add_tensor(DType dtype, Span<std::int64_t> extents) {
  tensors.push_back({dtype, {extents.begin(), extents.end()}});
  return {static_cast<int>(tensors.size()) - 1, StridedShape::row_major(extents)};
}

View Graph::add_argument(DType dtype, int argument, const StridedShape& shape, std::string name) {
  tensors.push_back({.dtype = dtype, .name = std::move(name), .argument = argument, .is_pinned = true});
  return {static_cast<int>(tensors.size()) - 1, shape};
}

void Graph::add_node(Node node) {
  for (std::size_t k = 0; k < node.operands.size(); ++k) {
    if (is_written(node.kind(k)))
      tensors[node.operands[k].tensor].writers.push_back(static_cast<int>(nodes.size()));
  }
  nodes.push_back(std::move(node));
}

void Graph::add_copy(const View& to, const View& from, int origin) {
  if (from.shape.count() == 0) return;
  const DType dtype = tensors[from.tensor].dtype;
  ir::Builder builder(
      {.source = {}, .operands = {{"", OperandKind::out, dtype}, {"", OperandKind::in, dtype}}});
  builder.add({.op = ir::Op::output, .inputs = {builder.add({.op = ir::Op::element, .number = 1})}});
  add_node({.program = builder.finish(),
            .extents = extents_of(from.shape),
            .operands = {to, from},
            .origin = origin});
}

View Graph::copy_of(const View& from, int origin) {
  const View copy = add_tensor(tensors[from.tensor].dtype, from.shape.extents());
  add_copy(copy, from, origin);
  return copy;
}

std::vector<Node> Graph::take_nodes() {
  for (Tensor& tensor : tensors) tensor.writers.clear();
  return std::exchange(nodes, {});
}

void Graph::drop_dead_nodes() {
  std::vector<Node> all = take_nodes();
  std::vector<bool> is_needed(tensors.size());
  std::vector<bool> is_live(all.size());
  for (std::size_t number = all.size(); number-- > 0;) {
    const Node& node = all[number];
    bool lives = node.sort == Node::Sort::whole || has_any_effect(node.program);
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const int tensor = node.operands[k].tensor;
      lives |= is_written(node.kind(k)) && (is_needed[tensor] || tensors[tensor].argument != no_number);
    }
    is_live[number] = lives;
    for (std::size_t k = 0; k < node.operands.size() && lives; ++k) {
      if (node.kind(k) != OperandKind::out) is_needed[node.operands[k].tensor] = true;
    }
  }
  for (std::size_t number = 0; number < all.size(); ++number) {
    if (is_live[number]) add_node(std::move(all[number]));
  }
}

double Graph::bytes_of(const View& view) const {
  return reach_of(view.shape) * size_of(tensors[view.tensor].dtype);
}

}  // namespace scalarjit::fusion
