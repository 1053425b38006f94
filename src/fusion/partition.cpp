#include "fusion/partition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/kinds.hpp"
#include "core/limits.hpp"
#include "fusion/anchors.hpp"
#include "fusion/gathers.hpp"
#include "fusion/loops.hpp"
#include "fusion/merge.hpp"
#include "fusion/pieces.hpp"
#include "fusion/rules.hpp"
#include "print/print_text.hpp"

namespace scalarjit::fusion {
namespace {

/// The order for a tensor that lets its writer walk it as it does the largest of its other operands.
std::optional<StridedShape> order_for(const Graph& graph, const Kernel& kernel, std::size_t written) {
  const StridedShape& own = kernel.operands[written].memory.shape;
  const View* leader = nullptr;
  for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
    const View& other = kernel.operands[k].memory;
    const bool is_settled = kernel.kind(k) == OperandKind::in ||
                            (kernel.kind(k) == OperandKind::out && graph.tensors[other.tensor].is_pinned);
    if (is_settled && (moving_axes(own) & ~moving_axes(other.shape)) == 0 &&
        (leader == nullptr || graph.bytes_of(other) > graph.bytes_of(*leader)))
      leader = &other;
  }
  if (leader == nullptr) return {};
  const StridedShape whole = StridedShape::row_major(graph.tensors[kernel.operands[written].tensor].extents);
  Extents strides(whole.rank(), max_position);
  for (int axis = 0; axis < own.rank(); ++axis) {
    const std::int64_t step = std::abs(own.stride(axis));
    for (int k = 0; k < whole.rank() && has_bit(moving_axes(own), axis); ++k) {
      if (step >= whole.stride(k) && step / whole.stride(k) < whole.extent(k))
        strides[k] = std::min(strides[k], std::abs(leader->shape.stride(axis)));
    }
  }
  return dense_in_order(whole.extents(), strides);
}

/// A temporary is row-major unless another order suits its first writer, and all its users can take that.
void choose_layouts(const Graph& graph, Decisions& decisions, Clustering& clustering) {
  std::vector<int> firsts;  // A node of each kernel, since their numbers will change.
  std::vector<int> places(graph.nodes.size());
  for (const int number : clustering.in_order()) {
    places[firsts.emplace_back(clustering[number].cluster.members[0].node)] = static_cast<int>(firsts.size());
  }
  for (const int first : firsts) {
    for (std::size_t k = 0; k < clustering[clustering.owner_of(first)].operands.size(); ++k) {
      const Kernel& kernel = clustering[clustering.owner_of(first)];
      const int tensor = kernel.operands[k].tensor;
      if (kernel.kind(k) != OperandKind::out || graph.nodes[first].sort == Node::Sort::whole ||
          graph.tensors[tensor].is_pinned || decisions.homes[tensor])
        continue;
      const std::optional<StridedShape> layout = order_for(graph, kernel, k);
      if (!layout || layout->is_row_major()) continue;

      const std::set<int> users = clustering.users_of(tensor);
      std::vector<Cluster> clusters;
      for (const int user : users) clusters.push_back(clustering[user].cluster);
      std::ranges::sort(clusters, std::greater(),
                        [&](const Cluster& cluster) { return places[cluster.members[0].node]; });
      decisions.homes[tensor] = Home{tensor, *layout};
      auto weighed = clustering.weigh({users.begin(), users.end()}, std::move(clusters));
      auto* change = std::get_if<Clustering::Change>(&weighed);
      if (change == nullptr || !clustering.apply(std::move(*change))) decisions.homes[tensor].reset();
    }
  }
}

/// Whether it writes a group's elements once it has the group's results.
bool finishes_elements(const Kernel& kernel) {
  for (std::size_t k = 0; k < kernel.operands.size() && kernel.reads_again; ++k) {
    if (is_written(kernel.kind(k)) &&
        (moving_axes(kernel.operands[k].memory.shape) & kernel.axes.value_or(0)) != 0)
      return true;
  }
  return false;
}

/// An ordinary operand has extent 1 along the axes that it does not move along.
StridedShape shape_in_step(const StridedShape& shape, std::size_t rank) {
  Extents extents = shape.count() == 0 ? extents_of(shape) : keeping(shape.extents(), moving_axes(shape));
  Extents strides(shape.strides().begin(), shape.strides().end());
  extents.resize(rank, 1);
  strides.resize(rank);
  return {extents, strides, shape.offset()};
}

void write_text(const Graph& graph, const Kernel& kernel, Step& step) {
  ir::Program program = kernel.program;
  for (std::size_t k = 0; k < program.operands.size(); ++k) {
    const std::string& own = graph.tensors[kernel.operands[k].memory.tensor].name;
    program.operands[k].name = own.empty() ? fmt::format("{}{}", graph.keeps_axes ? 't' : 'x', k) : own;
  }
  fusion::write_text(std::move(program), step);
  KernelOptions& options = step.options;
  options.fast_math = kernel.fast_math.value_or(false);
  options.out_of_range = kernel.out_of_range.value_or(OutOfRange::stop);
  for (int axis = 0; axis < std::ssize(step.extents); ++axis) {
    if (has_bit(kernel.axes.value_or(0), axis)) options.reduce_axes.push_back(axis);
  }
  // Even groups of one member need an axis.
  if (kernel.axes == 0U) {
    auto unit = std::ranges::find(step.extents, 1);
    if (unit == step.extents.end()) unit = step.extents.insert(unit, 1);
    options.reduce_axes = {static_cast<int>(unit - step.extents.begin())};
  }
}

class StepWriter {
 public:
  StepWriter(const Graph& graph, const Clustering& clustering)
      : graph_(graph), clustering_(clustering), order_(clustering.in_order()) {
    for (const int number : order_) add(number);
  }

  Partition partition;

 private:
  void add(int number) {
    const Kernel& kernel = clustering_[number];
    const Node& first = graph_.nodes[kernel.cluster.members[0].node];
    Step step{.extents = kernel.cluster.extents, .scalars = kernel.scalars, .traffic = kernel.traffic};
    if (first.sort == Node::Sort::whole) {
      step.whole = first.origin;
      step.scalars = first.scalars;
    } else {
      write_text(graph_, kernel, step);
    }
    for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
      const View& memory = kernel.operands[k].memory;
      StridedShape shape = memory.shape;
      if (kernel.kind(k) == OperandKind::out && !step.whole && shape.count() == 0)
        shape = {keeping(shape.extents(), ~kernel.axes.value_or(0)), shape.strides(), shape.offset()};
      if (is_ordinary(kernel.kind(k)) && !step.whole) shape = shape_in_step(shape, step.extents.size());
      step.operands.push_back(
          {buffer_for(memory.tensor), {graph_.tensors[memory.tensor].dtype, shape}, kernel.kind(k)});
    }
    std::set<int> origins;
    for (const int node : kernel.nodes) origins.insert(graph_.nodes[node].origin);
    step.origins.assign(origins.begin(), origins.end());
    if (!step.whole) step.endings = endings_of(number);
    partition.steps.push_back(std::move(step));
  }

  int buffer_for(int number) {
    const Tensor& tensor = graph_.tensors[number];
    const auto step = static_cast<int>(partition.steps.size());
    const auto [found, is_new] = buffers_.try_emplace(number, static_cast<int>(partition.buffers.size()));
    if (is_new)
      partition.buffers.push_back(
          {tensor.argument, static_cast<std::size_t>(tensor.count() * size_of(tensor.dtype)), step});
    partition.buffers[found->second].last = step;
    return found->second;
  }

  [[nodiscard]] std::vector<std::string> endings_of(int number) const {
    const Kernel& kernel = clustering_[number];
    std::set<int> readers;
    for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
      const std::set<int>& own = clustering_.readers_of(kernel.operands[k].tensor);
      if (is_written(kernel.kind(k))) readers.insert(own.begin(), own.end());
    }
    std::vector<std::string> endings;
    for (const int reader : readers) {
      const auto weighed = weigh_merge(graph_, clustering_, number, reader);
      const auto* change = std::get_if<Clustering::Change>(&weighed);
      endings.push_back(fmt::format("step {} reads what it writes, but {}",
                                    std::ranges::find(order_, reader) - order_.begin() + 1,
                                    change == nullptr  ? std::get<Obstacle>(weighed).reason
                                    : change->gain > 0 ? "another step must come between"
                                                       : "one kernel would be no quicker"));
    }
    return endings;
  }

  const Graph& graph_;
  const Clustering& clustering_;
  std::vector<int> order_;
  std::map<int, int> buffers_;  ///< By tensor.
};

}  // namespace

void write_text(ir::Program program, Step& step) {
  KernelOptions& options = step.options;
  for (auto& operand : program.operands) {
    while (is_reserved(operand.name) || std::ranges::count(options.operand_names, operand.name) > 0)
      operand.name.insert(0, "x_");
    options.operand_names.push_back(operand.name);
    options.kinds.push_back(operand.kind);
  }
  for (std::size_t k = 0; k < program.scalars.size(); ++k) {
    std::string name = fmt::format("s{}", k);
    while (std::ranges::count(options.operand_names, name) > 0) name += '_';
    program.scalars[k].name = options.scalar_names.emplace_back(name);
    options.scalars.push_back(program.scalars[k].type);
  }
  step.text = print_text(program);
}

Partition partition(Graph graph, Merging merging) {
  graph.drop_dead_nodes();
  see_through_pieces(graph);
  if (!graph.keeps_axes) see_through_gathers(graph);
  graph.drop_dead_nodes();
  choose_loops(graph);
  Decisions decisions = first_decisions(graph);
  Clustering clustering = one_kernel_each(graph, decisions);
  const auto may_merge = [&](const Kernel& kernel) {
    return merging == Merging::all || !finishes_elements(kernel);
  };
  merge_kernels(graph, clustering, may_merge);
  if (recompute_values(graph, decisions, clustering)) merge_kernels(graph, clustering, may_merge);
  choose_layouts(graph, decisions, clustering);
  return StepWriter(graph, clustering).partition;
}

}  // namespace scalarjit::fusion
