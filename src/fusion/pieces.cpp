#include "fusion/pieces.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "core/kinds.hpp"

namespace scalarjit::fusion {
namespace {

/// Each piece may become a kernel.
constexpr std::size_t most_pieces = 4;

/// Where to cut a node in two.
struct Cut {
  int axis = 0;
  std::int64_t at = 0;
};

/// What it takes for a view to lie within one piece: nothing that will do, nothing more, a split or a cut.
using Narrowing = std::variant<std::monostate, View, AxisSplit, Cut>;

class PieceCutter {
 public:
  explicit PieceCutter(Graph& graph) : graph_(graph), readers_(graph.tensors.size()) {
    std::vector<Node> nodes = graph.take_nodes();
    for (const Node& node : nodes) {
      for (std::size_t k = 0; k < node.operands.size(); ++k)
        readers_[node.operands[k].tensor] += is_read(node.kind(k)) ? 1 : 0;
    }
    for (Node& node : nodes) add(std::move(node));
  }

 private:
  /// Whether it gives the same results when it is cut, or has other axes.
  [[nodiscard]] bool may_cut(const Node& node) const {
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (is_written(node.kind(k)) && graph_.tensors[node.operands[k].tensor].is_pinned) return false;
    }
    return node.sort == Node::Sort::map && node.may_repeat() &&
           std::ranges::count(node.program.code, ir::Op::index, &ir::Instruction::op) == 0;
  }

  void add(Node node) {
    for (std::size_t k = 0; k < node.operands.size() && node.sort != Node::Sort::whole; ++k) {
      const int tensor = node.operands[k].tensor;
      if (node.kind(k) != OperandKind::in || !is_in_pieces(tensor) || node.operands[k].shape.count() == 0)
        continue;
      const Narrowing narrowed = narrow(node.operands[k]);
      if (const auto* view = std::get_if<View>(&narrowed)) node.operands[k] = *view;
      if (readers_[tensor] > 1 || graph_.tensors[tensor].writers.size() > most_pieces || !may_cut(node))
        continue;
      if (const auto* where = std::get_if<AxisSplit>(&narrowed)) {
        if (split_node(node, *where)) return add(std::move(node));
      } else if (const auto* cut = std::get_if<Cut>(&narrowed)) {
        add(part_of(node, cut->axis, 0, cut->at));
        return add(part_of(node, cut->axis, cut->at, node.extents[cut->axis]));
      }
    }
    graph_.add_node(std::move(node));
  }

  [[nodiscard]] bool is_in_pieces(int tensor) const {
    const Tensor& own = graph_.tensors[tensor];
    return !own.is_pinned && own.writers.size() > 1 &&
           std::ranges::all_of(own.writers, [&](int writer) { return graph_.nodes[writer].may_repeat(); });
  }

  /// A piece is a box of its tensor, with its writer's extents.
  Narrowing narrow(const View& view) {
    const Extents extents = graph_.tensors[view.tensor].extents;
    std::vector<StridedShape> coordinates;
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      const Composition own = compose(position_along(extents, bit(axis)), view.shape);
      if (const auto* where = std::get_if<AxisSplit>(&own)) return *where;
      if (!std::holds_alternative<StridedShape>(own)) return {};
      coordinates.push_back(std::get<StridedShape>(own));
    }
    for (const int writer : graph_.tensors[view.tensor].writers) {
      const Narrowing found = narrow_to(writer, view, coordinates);
      if (!std::holds_alternative<std::monostate>(found)) return found;
    }
    return {};
  }

  Narrowing narrow_to(int writer, const View& view, std::span<const StridedShape> coordinates) {
    const Node& node = graph_.nodes[writer];
    std::size_t slot = 0;
    while (node.operands[slot].tensor != view.tensor) ++slot;
    const StridedShape whole = StridedShape::row_major(graph_.tensors[view.tensor].extents);
    const StridedShape piece = StridedShape::row_major(node.extents);
    Extents strides(view.shape.rank());
    std::int64_t offset = 0;
    std::optional<Cut> cut;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      const StridedShape& own = coordinates[axis];
      const std::int64_t start = node.operands[slot].shape.offset() / whole.stride(axis) % whole.extent(axis);
      const std::int64_t end = start + piece.extent(axis);
      if (own.lowest() < start || own.lowest() >= end) return {};
      if (own.highest() >= end) {
        const int moving = std::countr_zero(moving_axes(own));
        if (!std::has_single_bit(moving_axes(own)) || own.stride(moving) < 0) return {};
        cut = {moving, (end - own.lowest() + own.stride(moving) - 1) / own.stride(moving)};
      }
      offset += (own.offset() - start) * piece.stride(axis);
      for (int k = 0; k < own.rank(); ++k) strides[k] += own.stride(k) * piece.stride(axis);
    }
    if (cut) return *cut;
    return View{twin_of(writer).operands[slot].tensor, {view.shape.extents(), strides, offset}};
  }

  /// The same node with tensors of its own for its results.
  const Node& twin_of(int writer) {
    if (!twins_.contains(writer)) {
      Node twin = graph_.nodes[writer];
      for (std::size_t k = 0; k < twin.operands.size(); ++k) {
        if (is_written(twin.kind(k)))
          twin.operands[k] = graph_.add_tensor(graph_.tensors[twin.operands[k].tensor].dtype, twin.extents);
      }
      twins_[writer] = graph_.nodes.size();
      graph_.add_node(std::move(twin));
    }
    return graph_.nodes[twins_[writer]];
  }

  /// False unless it writes the whole of its results, whose extents must follow its own.
  bool split_node(Node& node, AxisSplit where) {
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (is_written(node.kind(k)) && graph_.tensors[node.operands[k].tensor].extents != node.extents)
        return false;
    }
    node.extents = extents_of(split(StridedShape::row_major(node.extents), where));
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (is_ordinary(node.kind(k))) node.operands[k].shape = split(node.operands[k].shape, where);
      if (is_written(node.kind(k))) graph_.tensors[node.operands[k].tensor].extents = node.extents;
    }
    return true;
  }

  static Node part_of(Node node, int axis, std::int64_t start, std::int64_t stop) {
    node.extents[axis] = stop - start;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (is_ordinary(node.kind(k))) node.operands[k].shape = node.operands[k].shape.slice(axis, start, stop);
    }
    return node;
  }

  Graph& graph_;
  std::vector<int> readers_;  ///< Of each tensor that was there at the start. No other is in pieces.
  std::map<int, std::size_t> twins_;
};

}  // namespace

void see_through_pieces(Graph& graph) { const PieceCutter cutter(graph); }

}  // namespace scalarjit::fusion
