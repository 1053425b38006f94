#include "fusion/kernel.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/kinds.hpp"
#include "core/limits.hpp"
#include "fusion/append.hpp"
#include "fusion/loops.hpp"
#include "fusion/rules.hpp"

namespace scalarjit::fusion {
namespace {

using ir::Id;
using ir::none;
using ir::Op;

/// A longer text compiles slowly, and its values crowd the registers.
constexpr Id most_instructions = 600;

constexpr std::string_view different_axes = "the two run along different axes";
constexpr std::string_view other_order = "its elements are not needed in the order in which they are made";

/// Builds a kernel over a domain as it is. It throws an Obstacle, or the AxisSplit that it needs.
class KernelBuilder {
 public:
  KernelBuilder(const Graph& graph, const Decisions& decisions, const Cluster& cluster)
      : graph_(graph),
        decisions_(decisions),
        rank_(static_cast<int>(cluster.extents.size())),
        kernel_{cluster, {}},
        builder_({.source = {}, .is_named = true}) {}

  Kernel build(const std::function<bool(int)>& is_needed) {
    for (const auto& [number, placement] : kernel_.cluster.members) {
      const Node& node = graph_.nodes[number];
      if (node.sort == Node::Sort::whole) {
        for (std::size_t k = 0; k < node.operands.size(); ++k) add_table(node.operands[k], node.kind(k));
        kernel_.nodes = {number};
        return finish();
      }
      if (node.sort == Node::Sort::collective) note_axes(node, placement);
      if (!node.may_repeat() && moving_axes(placement) != long_axes(placement.extents()) &&
          placement.count() > 0)
        throw Obstacle{"a reduction, a scan or an effect would be repeated"};
      const std::vector<Id> values = evaluate(number, placement);
      for (std::size_t k = 0; k < values.size(); ++k) {
        if (values[k] != none) results_.push_back({number, result_of(node, k, placement), values[k]});
      }
    }
    for (const Result& result : results_) {
      if (is_needed(result.view.tensor)) store(result);
    }
    if (kernel_.crossed_axes != 0) choose_crossing();
    for (const Evaluation& each : evaluations_) add_work(each);
    std::ranges::sort(kernel_.nodes);
    kernel_.nodes.erase(std::unique(kernel_.nodes.begin(), kernel_.nodes.end()), kernel_.nodes.end());
    if (builder_.program().size() > most_instructions && kernel_.nodes.size() > 1)
      throw Obstacle{"the text would be too long"};
    return finish();
  }

 private:
  struct Evaluation {
    int node = 0;
    StridedShape placement;
    Id scope = none;
    std::vector<Id> values;  ///< For each operand that is a result.
  };
  struct Result {
    int node = 0;
    View view;
    Id value = none;
  };

  Kernel finish() {
    kernel_.program = builder_.finish();
    for (ir::Instruction& own : kernel_.program.code)
      own.along = kernel_.crossed_axes != 0 ? own.along : ir::Along();
    if (const std::string_view reason = find_obstacle(graph_, kernel_); !reason.empty())
      throw Obstacle{reason};
    return std::move(kernel_);
  }

  /// A view has the domain's axes, and then one for each loop that it is in.
  [[nodiscard]] StridedShape through(const StridedShape& layout, const StridedShape& view) const {
    Composition composed = compose(layout, view);
    if (const auto* where = std::get_if<AxisSplit>(&composed); where != nullptr && where->axis < rank_)
      throw *where;
    if (!std::holds_alternative<StridedShape>(composed)) throw Obstacle{other_order};
    return std::get<StridedShape>(composed);
  }

  [[nodiscard]] View result_of(const Node& node, std::size_t operand, const StridedShape& placement) const {
    const View& own = node.operands[operand];
    return {own.tensor, node.sort == Node::Sort::loop ? placement : through(own.shape, placement)};
  }

  [[nodiscard]] bool is_member(int node) const {
    return std::ranges::count(kernel_.cluster.members, node, &Member::node) > 0;
  }

  void note_axes(const Node& node, const StridedShape& placement) {
    std::uint32_t axes = node.axes & long_axes(node.extents);
    if (placement.count() > 0) {
      const StridedShape position = through(position_along(node.extents, node.axes), placement);
      axes = moving_axes(position);
      if ((axes & moving_axes(through(position_along(node.extents, ~node.axes), placement))) != 0 ||
          (keeps_order(node) && position != position_along(placement.extents(), axes)))
        throw Obstacle{other_order};
    }
    latest_axes_ = axes;
    if (!kernel_.axes) kernel_.axes = axes;
    if (kernel_.axes == axes) return;
    // A call's own graph is for what cannot be crossed.
    if (graph_.keeps_axes || axes == 0 || kernel_.axes == 0U) throw Obstacle{different_axes};
    kernel_.crossed_axes = axes;
  }

  /// Decides which of two sets of axes is that of the sums across groups.
  void choose_crossing() {
    for (int tries = 0; !may_cross(kernel_, builder_.program()); ++tries) {
      if (tries > 0) throw Obstacle{different_axes};
      kernel_.axes = std::exchange(kernel_.crossed_axes, kernel_.axes.value_or(0));
    }
  }

  template <class Option>
  static void agree(std::optional<Option>& own, std::optional<Option> other) {
    if (own && other && own != other) throw Obstacle{"their options differ"};
    if (other) own = other;
  }

  std::vector<Id> evaluate(int number, const StridedShape& placement) {
    for (const Evaluation& known : evaluations_) {
      const bool is_in_reach = known.scope == none || known.scope == builder_.scope;
      if (known.node == number && known.placement == placement && is_in_reach) return known.values;
    }
    const Node& node = graph_.nodes[number];
    agree(kernel_.fast_math, node.fast_math);
    agree(kernel_.out_of_range, node.out_of_range);
    if (evaluations_.size() > most_instructions) throw Obstacle{"the text would be too long"};
    std::vector<Id> values =
        node.sort == Node::Sort::loop ? add_as_loop(node, placement) : add_code(node, placement);
    evaluations_.push_back({number, placement, builder_.scope, values});
    return values;
  }

  std::vector<Id> add_as_loop(const Node& node, const StridedShape& placement) {
    const int axis = std::countr_zero(node.axes & long_axes(node.extents));
    const StridedShape whole = StridedShape::row_major(node.extents);
    const StridedShape first = through(whole.slice(axis, 0, 1), placement);
    if (first.rank() == max_rank) throw Obstacle{other_order};
    Extents extents = extents_of(first);
    Extents strides(first.strides().begin(), first.strides().end());
    extents.push_back(node.extents[axis]);
    strides.push_back(whole.stride(axis));

    std::vector<Id> values;
    const Id result = add_loop(builder_, node, [&](Id round) {
      rounds_.push_back(round);
      values = add_code(node, {extents, strides, first.offset()});
      rounds_.pop_back();
      return values.back();
    });
    values.back() = builder_.cast(result, graph_.tensors[node.operands.back().tensor].dtype);
    return values;
  }

  /// For a loop, the value of its result is the term.
  std::vector<Id> add_code(const Node& node, const StridedShape& placement) {
    std::vector<Id> values(node.operands.size(), none);
    const ir::Slice all(node.program.size(), true);
    append(builder_, node.program, all, [&](Id /*old*/, ir::Instruction& own) {
      if (own.op == Op::output) return values[own.number] = own.inputs[0], none;
      if (own.op == Op::reduce && node.sort == Node::Sort::loop) return own.inputs[0];
      if (is_collective(own.op)) own.along = {.from_start = latest_axes_};
      if (own.op == Op::scalar)
        return add_scalar(builder_, kernel_.scalars, node.scalars[own.number], own.type.value_or(DType::f32));
      if (own.op == Op::index) return index(node, static_cast<int>(own.number), placement);
      if (own.op == Op::element) {
        const View& view = node.operands[own.number];
        return read({view.tensor, placement.count() == 0 ? placement : through(view.shape, placement)});
      }
      if (names_table(own)) own.number = add_table(node.operands[own.number], node.kind(own.number));
      return builder_.add(std::move(own));
    });
    return values;
  }

  Id coordinate(int axis) {
    return axis < rank_ ? builder_.add({.op = Op::index, .number = axis})
                        : builder_.cast(rounds_[axis - rank_], DType::i64);
  }

  Id index(const Node& node, int axis, const StridedShape& placement) {
    const StridedShape own =
        axis == ir::flat_index ? placement : through(position_along(node.extents, bit(axis)), placement);
    if (axis == ir::flat_index && own == StridedShape::row_major(kernel_.cluster.extents))
      return builder_.add({.op = Op::index, .number = ir::flat_index});
    const auto size = [&](std::int64_t value) {
      return add_size(builder_, kernel_.scalars, value, graph_.bakes);
    };
    Id sum = own.offset() == 0 ? none : size(own.offset());
    for (int k = 0; k < own.rank(); ++k) {
      if (!has_bit(moving_axes(own), k)) continue;
      const Id term =
          own.stride(k) == 1 ? coordinate(k) : add_binary(builder_, coordinate(k), "*", size(own.stride(k)));
      sum = sum == none ? term : add_binary(builder_, sum, "+", term);
    }
    return sum == none ? builder_.integer(0, DType::i64) : sum;
  }

  /// The same view outside all loops, unless it moves with one.
  [[nodiscard]] std::optional<StridedShape> outside_loops(StridedShape shape) const {
    if (std::uint64_t{moving_axes(shape)} >> rank_ != 0) return {};
    while (shape.rank() > rank_) shape = shape.index(-1, 0);
    return shape;
  }

  Id read(const View& view) {
    if (view.shape.count() == 0) return element(view.tensor, view);
    const std::optional<StridedShape> outside = outside_loops(view.shape);
    for (const Result& result : results_) {
      if (result.view.tensor != view.tensor || result.view.shape != outside) continue;
      const Node& node = graph_.nodes[result.node];
      if (node.sort == Node::Sort::map && !node.may_repeat()) throw Obstacle{"it follows an effect"};
      if (graph_.tensors[view.tensor].writers.back() == result.node) return result.value;
    }
    if (const std::vector<int>& writers = graph_.tensors[view.tensor].writers; writers.size() == 1) {
      const Node& node = graph_.nodes[writers[0]];
      const auto own = std::ranges::find(node.operands, view.tensor, &View::tensor);
      const bool is_inlined = !decisions_.is_anchor[writers[0]] || is_member(writers[0]);
      if (is_inlined && node.may_repeat() && own != node.operands.end() &&
          !graph_.tensors[view.tensor].is_pinned)
        return evaluate(writers[0], view.shape)[own - node.operands.begin()];
    }
    const StridedShape shape = in_memory(view);
    if (outside) return element(view.tensor, {home_of(view.tensor), outside_loops(shape).value_or(shape)});

    // What moves with a loop is reached by coordinates.
    Extents extents;
    Extents strides;
    ir::Instruction place{.op = Op::place, .name = "("};
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape.stride(axis) == 0) continue;
      extents.push_back(shape.extent(axis));
      strides.push_back(shape.stride(axis));
      place.inputs.push_back(coordinate(axis));
    }
    place.number = add_operand(view.tensor, {home_of(view.tensor), {extents, strides, shape.offset()}},
                               OperandKind::indexed);
    return builder_.add({.op = Op::load, .inputs = {builder_.add(std::move(place))}});
  }

  Id element(int tensor, const View& memory) {
    return builder_.add({.op = Op::element, .number = add_operand(tensor, memory, OperandKind::in)});
  }

  [[nodiscard]] int home_of(int tensor) const {
    return decisions_.homes[tensor] ? decisions_.homes[tensor]->tensor : tensor;
  }

  [[nodiscard]] StridedShape in_memory(const View& view) const {
    const std::optional<Home>& home = decisions_.homes[view.tensor];
    return home ? through(home->layout, view.shape) : view.shape;
  }

  /// It keeps its own axes.
  int add_table(const View& view, OperandKind kind) {
    const std::optional<Home>& home = decisions_.homes[view.tensor];
    const Composition shape = home && view.shape.count() > 0 ? compose(home->layout, view.shape) : view.shape;
    if (!std::holds_alternative<StridedShape>(shape)) throw Obstacle{other_order};
    return add_operand(view.tensor, {home_of(view.tensor), std::get<StridedShape>(shape)}, kind);
  }

  int add_operand(int tensor, const View& memory, OperandKind kind) {
    const bool is_whole = graph_.nodes[kernel_.cluster.members[0].node].sort == Node::Sort::whole;
    for (int k = 0; k < std::ssize(kernel_.operands) && !is_whole; ++k) {
      const Kernel::Operand& known = kernel_.operands[k];
      if (known.tensor == tensor && known.memory.shape == memory.shape &&
          builder_.program().operands[k].kind == kind)
        return k;
    }
    const auto is_stored = [&](int writer) { return decisions_.is_anchor[writer]; };
    if (!std::ranges::all_of(graph_.tensors[tensor].writers, is_stored))
      throw Obstacle{"it must be in memory"};
    if (kernel_.operands.size() == max_operands && !is_whole)
      throw Obstacle{"there would be too many operands"};
    kernel_.operands.push_back({tensor, memory});
    return builder_.add_operand({"", kind, graph_.tensors[tensor].dtype});
  }

  void store(const Result& result) {
    const int operand = add_operand(result.view.tensor, {home_of(result.view.tensor), in_memory(result.view)},
                                    OperandKind::out);
    builder_.add({.op = Op::output, .inputs = {result.value}, .number = operand});
  }

  /// What is the same for a whole group is worked out once for it.
  void add_work(const Evaluation& each) {
    const Node& node = graph_.nodes[each.node];
    const std::uint32_t axes = kernel_.axes.value_or(0);
    const bool is_per_group = (moving_axes(each.placement) & axes) == 0;
    const double rounds =
        node.sort == Node::Sort::loop ? reach_of(position_along(node.extents, node.axes)) : 1;
    kernel_.work += decisions_.work[each.node] * rounds *
                    reach_of(position_along(each.placement.extents(), is_per_group ? ~axes : ~0U));
    kernel_.nodes.push_back(each.node);
    for (std::size_t k = 0; k < node.operands.size() && !is_per_group; ++k) {
      const auto is_its_group = [&](const Result& result) {
        return result.view.tensor == node.operands[k].tensor && (moving_axes(result.view.shape) & axes) == 0;
      };
      kernel_.reads_again |= is_read(node.kind(k)) && std::ranges::any_of(results_, is_its_group);
    }
  }

  const Graph& graph_;
  const Decisions& decisions_;
  int rank_;
  Kernel kernel_;
  std::uint32_t latest_axes_ = 0;  ///< Of the reduction or scan that is being added.
  ir::Builder builder_;
  std::vector<Evaluation> evaluations_;
  std::vector<Result> results_;  ///< Of the members so far.
  std::vector<Id> rounds_;       ///< Of the loops around the present code.
};

}  // namespace

Cluster cluster_of(const Graph& graph, int node) {
  const Extents domain = graph.nodes[node].domain();
  return {domain, {{node, position_along(domain, ~0U)}}};
}

std::variant<Kernel, Obstacle> make_kernel(const Graph& graph, const Decisions& decisions, Cluster cluster,
                                           const std::function<bool(int)>& is_needed) {
  for (;;) {
    try {
      return KernelBuilder(graph, decisions, cluster).build(is_needed);
    } catch (const Obstacle& obstacle) {
      return obstacle;
    } catch (const AxisSplit& where) {
      for (Member& member : cluster.members) member.placement = split(member.placement, where);
      cluster.extents = extents_of(cluster.members[0].placement);
    }
  }
}

}  // namespace scalarjit::fusion
