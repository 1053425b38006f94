#include "fusion/clustering.hpp"

#include <algorithm>
#include <utility>

#include "core/kinds.hpp"
#include "fusion/rules.hpp"

namespace scalarjit::fusion {

Clustering::Clustering(const Graph& graph, const Decisions& decisions)
    : graph_(graph),
      decisions_(decisions),
      owners_(graph.nodes.size(), no_number),
      readers_(graph.tensors.size()),
      earlier_wholes_(graph.nodes.size(), no_number) {
  for (int node = 0, latest = no_number; node < std::ssize(graph.nodes); ++node) {
    if (graph.nodes[node].sort == Node::Sort::whole) earlier_wholes_[node] = std::exchange(latest, node);
  }
}

std::variant<Clustering::Change, Obstacle> Clustering::weigh(std::vector<int> old,
                                                             std::vector<Cluster> clusters) const {
  Change change{std::move(old)};
  const auto is_needed = [&](int tensor) {
    const auto stays = [&](int reader) { return std::ranges::count(change.old, reader) == 0; };
    const auto reads_it = [&](const Kernel& kernel) {
      return std::ranges::count(kernel.operands, tensor, &Kernel::Operand::tensor) > 0;
    };
    const std::optional<Home>& home = decisions_.homes[tensor];
    return graph_.tensors[home ? home->tensor : tensor].is_pinned ||
           graph_.tensors[tensor].writers.size() > 1 || std::ranges::any_of(readers_[tensor], stays) ||
           std::ranges::any_of(change.kernels, reads_it);
  };
  for (Cluster& cluster : clusters) {
    std::variant<Kernel, Obstacle> made = make_kernel(graph_, decisions_, std::move(cluster), is_needed);
    if (const auto* obstacle = std::get_if<Obstacle>(&made)) return *obstacle;
    Kernel& kernel = change.kernels.emplace_back(std::get<Kernel>(std::move(made)));
    kernel.traffic = traffic_of(graph_, kernel);
    kernel.time = time_of(graph_, kernel);
    change.gain -= kernel.time;
  }
  for (const int number : change.old) change.gain += kernels_[number].time;
  return change;
}

bool Clustering::apply(Change change) {
  const int first = size();
  for (const int number : change.old) enter(number, false);
  for (Kernel& kernel : change.kernels) {
    kernels_.push_back(std::move(kernel));
    enter(size() - 1, true);
  }
  bool has_cycle = false;
  for (int number = first; number < size() && !change.old.empty(); ++number)
    has_cycle |= awaits_itself(number);
  if (!has_cycle) return true;
  for (; size() > first; kernels_.pop_back()) enter(size() - 1, false);
  for (const int number : change.old) enter(number, true);
  return false;
}

void Clustering::enter(int number, bool is_current) {
  const Kernel& kernel = kernels_[number];
  for (const Member& member : kernel.cluster.members) owners_[member.node] = is_current ? number : no_number;
  for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
    if (is_written(kernel.kind(k))) continue;
    std::set<int>& readers = readers_[kernel.operands[k].tensor];
    if (is_current) {
      readers.insert(number);
    } else {
      readers.erase(number);
    }
  }
}

std::set<int> Clustering::users_of(int tensor) const {
  std::set<int> users = readers_[tensor];
  for (const int writer : graph_.tensors[tensor].writers) users.insert(owners_[writer]);
  users.erase(no_number);
  return users;
}

std::vector<int> Clustering::awaited_by(int number) const {
  const Kernel& kernel = kernels_[number];
  std::vector<int> awaited;
  if (const int earlier = earlier_wholes_[kernel.cluster.members[0].node]; earlier != no_number)
    awaited.push_back(owners_[earlier]);
  for (std::size_t k = 0; k < kernel.operands.size(); ++k) {
    const Tensor& tensor = graph_.tensors[kernel.operands[k].tensor];
    for (const int writer : tensor.writers) {
      if (kernel.kind(k) == OperandKind::out || owners_[writer] == number) break;
      awaited.push_back(owners_[writer]);
    }
    for (const int lost : tensor.overwrites) {
      if (is_written(kernel.kind(k)))
        awaited.insert(awaited.end(), readers_[lost].begin(), readers_[lost].end());
    }
  }
  std::erase(awaited, number);
  return awaited;
}

bool Clustering::awaits_itself(int number) const {
  std::vector<bool> is_seen(kernels_.size());
  for (std::vector<int> waiting = awaited_by(number); !waiting.empty();) {
    const int other = waiting.back();
    waiting.pop_back();
    if (other == number) return true;
    if (is_seen[other]) continue;
    is_seen[other] = true;
    std::ranges::copy(awaited_by(other), std::back_inserter(waiting));
  }
  return false;
}

std::vector<int> Clustering::in_order() const {
  std::vector<std::size_t> waits(kernels_.size());
  std::vector<std::vector<int>> followers(kernels_.size());
  std::set<std::pair<int, int>> ready;  // By their first nodes.
  const auto start = [&](int number) { ready.emplace(kernels_[number].cluster.members[0].node, number); };
  for (int number = 0; number < size(); ++number) {
    if (!is_current(number)) continue;
    for (const int earlier : awaited_by(number)) {
      followers[earlier].push_back(number);
      ++waits[number];
    }
    if (waits[number] == 0) start(number);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value().second);
    for (const int follower : followers[order.back()]) {
      if (--waits[follower] == 0) start(follower);
    }
  }
  return order;
}

}  // namespace scalarjit::fusion
