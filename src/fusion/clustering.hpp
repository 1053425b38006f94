#pragma once

#include <deque>
#include <set>

#include "fusion/kernel.hpp"

namespace scalarjit::fusion {

/// A graph's anchors dealt out to kernels, and who must wait for whom. A kernel is known by its number, and
/// never changes: others take its place.
class Clustering {
 public:
  /// New kernels in place of old ones.
  struct Change {
    std::vector<int> old;
    std::vector<Kernel> kernels{};
    double gain = 0;  ///< The time that it saves.
  };

  Clustering(const Graph& graph, const Decisions& decisions);

  /// No cluster may read what a later one makes.
  [[nodiscard]] std::variant<Change, Obstacle> weigh(std::vector<int> old,
                                                     std::vector<Cluster> clusters) const;
  /// False, with nothing changed, if some kernel would then have to wait for itself.
  bool apply(Change change);

  const Kernel& operator[](int number) const { return kernels_[number]; }
  [[nodiscard]] int size() const { return static_cast<int>(kernels_.size()); }
  [[nodiscard]] bool is_current(int number) const {
    return owners_[kernels_[number].cluster.members[0].node] == number;
  }
  [[nodiscard]] int owner_of(int node) const { return owners_[node]; }
  [[nodiscard]] const std::set<int>& readers_of(int tensor) const { return readers_[tensor]; }
  /// The kernels that read or write it.
  [[nodiscard]] std::set<int> users_of(int tensor) const;

  /// The current kernels in an order in which they can run, which is as near to the graph's as may be.
  [[nodiscard]] std::vector<int> in_order() const;

 private:
  void enter(int number, bool is_current);
  [[nodiscard]] std::vector<int> awaited_by(int number) const;
  [[nodiscard]] bool awaits_itself(int number) const;

  const Graph& graph_;
  const Decisions& decisions_;
  std::deque<Kernel> kernels_;
  std::vector<int> owners_;
  std::vector<std::set<int>> readers_;
  std::vector<int> earlier_wholes_;  ///< For each node that is a step of the maker's, the one before it.
};

}  // namespace scalarjit::fusion
