#include "fusion/merge.hpp"

#include <algorithm>
#include <map>

#include "core/kinds.hpp"
#include "fusion/rules.hpp"

namespace scalarjit::fusion {
namespace {

using Change = Clustering::Change;

/// A tensor that all layers of a model read would otherwise make time grow with the square of their number.
constexpr std::size_t most_partners = 8;

/// Maps from one domain into those of two clusters.
using Alignment = std::pair<StridedShape, StridedShape>;

std::optional<Cluster> joined(const Cluster& first, const Cluster& second, const Alignment& maps) {
  Cluster cluster{extents_of(maps.first), {}};
  for (const auto& [own, map] : {std::pair(&first, &maps.first), std::pair(&second, &maps.second)}) {
    for (const Member& member : own->members) {
      const Composition placement = compose(member.placement, *map);
      if (!std::holds_alternative<StridedShape>(placement)) return {};
      cluster.members.push_back({member.node, std::get<StridedShape>(placement)});
    }
  }
  std::ranges::sort(cluster.members, {}, &Member::node);
  return cluster;
}

/// Where all have the axes of one call, each stays what it is.
Alignment align_axes(const Extents& first, const Extents& second) {
  Extents extents(first.size());
  std::ranges::transform(first, second, extents.begin(),
                         [](std::int64_t a, std::int64_t b) { return std::max(a, b); });
  return {position_along(extents, long_axes(first)), position_along(extents, long_axes(second))};
}

bool has_flat_index(const Kernel& kernel) {
  return std::ranges::any_of(kernel.program.code, [](const ir::Instruction& own) {
    return own.op == ir::Op::index && own.number == ir::flat_index;
  });
}

/// The ways to make one cluster of two, the most promising first: that which aligns the largest shared
/// tensor.
std::vector<Cluster> joinings_of(const Graph& graph, const Kernel& first, const Kernel& second) {
  constexpr std::size_t most_joinings = 4;
  const double least_traffic = std::min(first.traffic, second.traffic);
  std::multimap<double, std::pair<std::size_t, std::size_t>, std::greater<>> links;
  for (std::size_t j = 0; j < first.operands.size(); ++j) {
    for (std::size_t k = 0; k < second.operands.size(); ++k) {
      if (first.operands[j].tensor != second.operands[k].tensor) continue;
      const double bytes = graph.bytes_of(first.operands[j].memory);
      // Siblings that share little would only keep more tensors alive at once.
      const bool matters =
          is_written(first.kind(j)) || is_written(second.kind(k)) || 8 * bytes >= least_traffic;
      if (is_ordinary(first.kind(j)) && is_ordinary(second.kind(k)) && matters)
        links.emplace(bytes, std::pair(j, k));
    }
  }
  std::vector<Cluster> joinings;
  const auto add = [&](const Kernel& own, const Kernel& other, const std::optional<Alignment>& maps) {
    std::optional<Cluster> cluster = maps ? joined(own.cluster, other.cluster, *maps) : std::nullopt;
    if (cluster && joinings.size() < most_joinings) joinings.push_back(*std::move(cluster));
  };
  for (const auto& [bytes, link] : links) {
    if (graph.keeps_axes)
      return add(first, second, align_axes(first.cluster.extents, second.cluster.extents)), joinings;
    const StridedShape& own = first.operands[link.first].memory.shape;
    const StridedShape& other = second.operands[link.second].memory.shape;
    add(first, second, align(own, other));
    add(second, first, align(other, own));
  }
  return joinings;
}

/// The nearest kernels that have one of its tensors.
std::set<int> partners_of(const Clustering& clustering, int number) {
  std::set<int> partners;
  const auto distance = [&](int other) {
    return std::abs(clustering[other].cluster.members[0].node - clustering[number].cluster.members[0].node);
  };
  for (const Kernel::Operand& operand : clustering[number].operands) {
    const std::set<int> all = clustering.users_of(operand.tensor);
    std::vector<int> users(all.begin(), all.end());
    if (users.size() > most_partners + 1) std::ranges::stable_sort(users, {}, distance);
    partners.insert(users.begin(),
                    users.begin() + static_cast<std::ptrdiff_t>(std::min(users.size(), most_partners + 1)));
  }
  return partners;
}

}  // namespace

std::variant<Change, Obstacle> weigh_merge(const Graph& graph, const Clustering& clustering, int first,
                                           int second) {
  for (const int number : {first, second}) {
    const Cluster& cluster = clustering[number].cluster;
    if (graph.nodes[cluster.members[0].node].sort == Node::Sort::whole)
      return Obstacle{"one of them is a step of its own"};
    if (std::ranges::count(cluster.extents, 0) > 0) return Obstacle{"one of them has no elements"};
  }
  // Random numbers are cheapest where the kernel's own flat index counts them.
  if (has_flat_index(clustering[second])) std::swap(first, second);
  std::variant<Change, Obstacle> change = Obstacle{"the two do not range over the same elements"};
  for (Cluster& cluster : joinings_of(graph, clustering[first], clustering[second])) {
    change = clustering.weigh({first, second}, {std::move(cluster)});
    if (std::holds_alternative<Change>(change)) break;
  }
  return change;
}

void merge_kernels(const Graph& graph, Clustering& clustering,
                   const std::function<bool(const Kernel&)>& may_merge) {
  std::multimap<double, Change, std::greater<>> candidates;
  const auto change_for = [&](int first, int second) -> std::optional<Change> {
    std::variant<Change, Obstacle> weighed = weigh_merge(graph, clustering, first, second);
    auto* change = std::get_if<Change>(&weighed);
    if (change == nullptr || change->gain <= 0 || !may_merge(change->kernels[0])) return {};
    return std::move(*change);
  };
  for (int next = 0;;) {
    for (; next < clustering.size(); ++next) {
      for (const int partner :
           clustering.is_current(next) ? partners_of(clustering, next) : std::set<int>()) {
        if (std::optional<Change> change = partner < next ? change_for(partner, next) : std::nullopt) {
          const double gain = change->gain;
          candidates.emplace(gain, *std::move(change));
        }
      }
    }
    if (candidates.empty()) return;
    // Other merges give no tensor a new reader, so it still stores all that it must.
    Change change = std::move(candidates.extract(candidates.begin()).mapped());
    if (std::ranges::all_of(change.old, [&](int old) { return clustering.is_current(old); }))
      clustering.apply(std::move(change));
  }
}

bool recompute_values(const Graph& graph, Decisions& decisions, Clustering& clustering) {
  bool has_changed = false;
  for (int number = static_cast<int>(graph.nodes.size()) - 1; number >= 0; --number) {
    const Node& node = graph.nodes[number];
    if (!decisions.is_anchor[number] || !node.may_repeat()) continue;
    const int owner = clustering.owner_of(number);
    std::set<int> readers;
    bool must_store = false;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      const int tensor = node.operands[k].tensor;
      if (!is_written(node.kind(k))) continue;
      must_store |= graph.tensors[tensor].is_pinned || graph.tensors[tensor].writers.size() > 1 ||
                    decisions.homes[tensor].has_value();
      readers.insert(clustering.readers_of(tensor).begin(), clustering.readers_of(tensor).end());
    }
    if (must_store || readers.empty() || readers.size() > most_partners) continue;

    std::vector<int> old(readers.begin(), readers.end());
    old.push_back(owner);
    std::vector<Cluster> clusters;
    for (const int kernel : clustering.in_order()) {
      if (std::ranges::count(old, kernel) > 0) clusters.insert(clusters.begin(), clustering[kernel].cluster);
    }
    std::erase_if(clusters.back().members, [&](const Member& member) { return member.node == number; });
    if (clusters.back().members.empty()) clusters.pop_back();

    decisions.is_anchor[number] = false;
    std::variant<Change, Obstacle> weighed = clustering.weigh(old, std::move(clusters));
    auto* change = std::get_if<Change>(&weighed);
    const bool gains = change != nullptr && change->gain > 0 && clustering.apply(std::move(*change));
    decisions.is_anchor[number] = !gains;
    has_changed |= gains;
  }
  return has_changed;
}

}  // namespace scalarjit::fusion
