#include "fusion/anchors.hpp"

#include <algorithm>
#include <map>

#include "analysis/cost.hpp"
#include "core/fail.hpp"
#include "core/kinds.hpp"
#include "fusion/rules.hpp"

namespace scalarjit::fusion {
namespace {

/// For each tensor, the nodes that have it, each with the number of that operand.
using Uses = std::vector<std::vector<std::pair<int, std::size_t>>>;

Uses uses_of(const Graph& graph) {
  Uses uses(graph.tensors.size());
  for (int number = 0; number < std::ssize(graph.nodes); ++number) {
    for (std::size_t k = 0; k < graph.nodes[number].operands.size(); ++k)
      uses[graph.nodes[number].operands[k].tensor].emplace_back(number, k);
  }
  return uses;
}

bool is_copy(const Node& node) {
  const ir::Program& program = node.program;
  return program.size() == 2 && program[0].op == ir::Op::element && node.operands.size() == 2 &&
         is_written(node.kind(0));
}

/// If a node copies the whole of a tensor to pinned memory, or to a piece of that, makes it the tensor's
/// home.
bool move_home(Graph& graph, Decisions& decisions, const Uses& uses, const Node& copy) {
  const View& from = copy.operands[1];
  View place = copy.operands[0];
  const Tensor& to = graph.tensors[place.tensor];
  const Tensor& tensor = graph.tensors[from.tensor];
  const std::optional<Home>& home = decisions.homes[place.tensor];
  const bool is_free = tensor.argument == no_number && !decisions.homes[from.tensor];
  if (!is_free || !(to.is_pinned || home) || !to.overwrites.empty()) return false;
  const auto updates = [&](const auto& use) {
    const OperandKind kind = graph.nodes[use.first].kind(use.second);
    return is_written(kind) && kind != OperandKind::out;
  };
  if (std::ranges::any_of(uses[place.tensor], updates)) return false;
  // What someone else is given must not lie within another tensor.
  if (tensor.is_pinned && (to.writers.size() > 1 || !to.is_pinned)) return false;
  if (home) {
    const Composition composed = compose(home->layout, place.shape);
    if (!std::holds_alternative<StridedShape>(composed)) return false;
    place = {home->tensor, std::get<StridedShape>(composed)};
  }
  const std::optional<StridedShape> layout = layout_giving(place.shape, from.shape, tensor.count());
  if (!layout || (tensor.is_pinned && !layout->is_row_major())) return false;

  decisions.homes[from.tensor] = Home{place.tensor, *layout};
  for (const auto& [number, operand] : uses[from.tensor]) {
    if (&graph.nodes[number] == &copy ||
        std::holds_alternative<Kernel>(
            make_kernel(graph, decisions, cluster_of(graph, number), [](int) { return true; })))
      continue;
    decisions.homes[from.tensor].reset();
    return false;
  }
  for (Tensor& each : graph.tensors) {
    const auto found = std::ranges::find(each.writers, &copy - graph.nodes.data());
    if (found != each.writers.end())
      each.writers.insert(each.writers.erase(found), tensor.writers.begin(), tensor.writers.end());
  }
  return true;
}

/// What it takes to work a node out, with all that it inlines.
struct Burden {
  double work = 0;                ///< For one element.
  std::map<int, double> reads{};  ///< The bytes of each tensor.
};

/// Whether its readers had better work it out themselves. A kernel that takes in its readers later is as
/// good, so where in doubt this says no.
bool is_worth_inlining(const Graph& graph, const Node& node, const Burden& burden, const Uses& uses) {
  constexpr double hidden_work = 4;  // What the wait for memory hides.
  constexpr double most_repeated_work = 24;
  constexpr std::size_t most_reads = 16;
  double elements = 0;  // That its readers would work out.
  double bytes = 0;
  std::set<int> readers;
  for (std::size_t k = 0; k < node.operands.size(); ++k) {
    if (!is_written(node.kind(k))) continue;
    bytes += graph.bytes_of(node.operands[k]);
    for (const auto& [reader, operand] : uses[node.operands[k].tensor]) {
      if (&graph.nodes[reader] == &node) continue;
      if (graph.nodes[reader].kind(operand) != OperandKind::in ||
          graph.nodes[reader].sort == Node::Sort::whole)
        return false;
      // A reader that has the same view twice works it out once.
      const std::vector<View>& views = graph.nodes[reader].operands;
      const auto is_same = [&, &own = views[operand]](const View& view) {
        return view.shape == own.shape &&
               graph.tensors[view.tensor].writers == graph.tensors[own.tensor].writers;
      };
      if (std::ranges::find_if(views, is_same) - views.begin() == static_cast<std::ptrdiff_t>(operand))
        elements += static_cast<double>(views[operand].shape.count());
      readers.insert(reader);
    }
  }
  const double extra = elements - reach_of(StridedShape::row_major(node.domain()));
  if (burden.reads.size() > most_reads) return false;
  if (extra <= 0) return true;
  const bool is_little_work =
      burden.work <= hidden_work || time_of_work(burden.work * extra) <= time_of_launch / 2;
  if (readers.size() == 1) return is_little_work;
  double read = 0;
  for (const auto& [tensor, each] : burden.reads) read += each;
  const bool is_broadcast = elements > static_cast<double>(readers.size()) * (elements - extra);
  return (is_broadcast ? is_little_work : true) && burden.work <= most_repeated_work && read <= bytes * 1.125;
}

}  // namespace

Decisions first_decisions(Graph& graph) {
  Decisions decisions{
      std::vector(graph.nodes.size(), true), {}, decltype(Decisions::homes)(graph.tensors.size())};
  for (const Node& node : graph.nodes)
    decisions.work.push_back(analysis::work_of(node.program, ir::Slice(node.program.size(), true)));
  const Uses uses = uses_of(graph);
  std::vector<bool> is_gone(graph.nodes.size());
  // From the last on, so that a copy's copy has its home already.
  for (std::size_t number = graph.nodes.size(); number-- > 0;)
    is_gone[number] = is_copy(graph.nodes[number]) && move_home(graph, decisions, uses, graph.nodes[number]);

  std::vector<Burden> burdens(graph.nodes.size());
  for (std::size_t number = 0; number < graph.nodes.size(); ++number) {
    const Node& node = graph.nodes[number];
    Burden& burden = burdens[number];
    burden.work = decisions.work[number];
    bool must_store = !node.may_repeat();
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const View& view = node.operands[k];
      const Tensor& tensor = graph.tensors[view.tensor];
      if (is_written(node.kind(k))) {
        must_store |=
            tensor.is_pinned || tensor.writers.size() > 1 || decisions.homes[view.tensor].has_value();
        // What overwrites an input waits for all its readers, so it must not be one of them.
        for (const auto& [reader, operand] : uses[view.tensor])
          must_store |= !graph.tensors[graph.nodes[reader].operands[0].tensor].overwrites.empty();
      } else if (tensor.writers.size() == 1 && !decisions.is_anchor[tensor.writers[0]]) {
        burden.work += burdens[tensor.writers[0]].work;
        burden.reads.insert(burdens[tensor.writers[0]].reads.begin(), burdens[tensor.writers[0]].reads.end());
      } else {
        burden.reads[view.tensor] = graph.bytes_of(view);
      }
    }
    if (node.sort == Node::Sort::loop) burden.work *= reach_of(position_along(node.extents, node.axes));
    decisions.is_anchor[number] =
        !is_gone[number] && (must_store || !is_worth_inlining(graph, node, burden, uses));
  }
  return decisions;
}

Clustering one_kernel_each(const Graph& graph, Decisions& decisions) {
  for (;;) {
    Clustering clustering(graph, decisions);
    bool has_changed = false;
    for (int number = static_cast<int>(graph.nodes.size()) - 1; number >= 0; --number) {
      while (decisions.is_anchor[number]) {
        std::variant<Clustering::Change, Obstacle> change = clustering.weigh({}, {cluster_of(graph, number)});
        if (auto* made = std::get_if<Clustering::Change>(&change)) {
          clustering.apply(std::move(*made));
          break;
        }
        bool inlines = false;
        for (const View& view : graph.nodes[number].operands) {
          for (const int writer : graph.tensors[view.tensor].writers) {
            inlines |= !decisions.is_anchor[writer];
            decisions.is_anchor[writer] = true;
          }
        }
        if (!inlines)
          fail(ErrorCode::limit, "the text cannot be split into kernels, since {}",
               std::get<Obstacle>(change).reason);
        has_changed = true;
      }
    }
    // Those that were made earlier may have inlined a new anchor.
    if (!has_changed) return clustering;
  }
}

}  // namespace scalarjit::fusion
