#pragma once

#include <functional>
#include <string_view>

#include "fusion/graph.hpp"

// Several nodes as one kernel. Views cost nothing in it: they sink to the operands and become their strides,
// and where a reshape needs that, the kernel's axes are split.

namespace scalarjit::fusion {

/// Where a tensor lies.
struct Home {
  int tensor = no_number;  ///< The one whose memory that is: itself, or one that is pinned.
  StridedShape layout;     ///< From its positions to that memory's.
};

/// What has been decided for a graph.
struct Decisions {
  /// For each node, whether it belongs to one kernel. Any other is worked out by all who read it.
  std::vector<bool> is_anchor;
  std::vector<double> work;  ///< Each node's instructions for one element.
  /// For each tensor. Without a home, its positions are those in its own memory.
  std::vector<std::optional<Home>> homes;
};

/// An anchor in a kernel.
struct Member {
  int node = 0;
  StridedShape placement;  ///< From the kernel's coordinates to a position in the node's domain.
};

struct Cluster {
  Extents extents;
  std::vector<Member> members;  ///< In the graph's order.
};

struct Kernel {
  struct Operand {
    int tensor = no_number;
    View memory;
  };

  Cluster cluster;
  ir::Program program;
  std::vector<Operand> operands{};  ///< One for each of the program's.
  std::vector<ScalarSource> scalars{};
  /// Those of the cluster that it reduces or scans, if it does either.
  std::optional<std::uint32_t> axes{};
  std::uint32_t crossed_axes = 0;  ///< All the others, if it also sums across its groups.
  std::optional<bool> fast_math{};
  std::optional<OutOfRange> out_of_range{};
  std::vector<int> nodes{};  ///< All that it works out, in the graph's order.
  double work = 0;           ///< The instructions of all its elements.
  bool reads_again = false;  ///< Whether its elements need the results of their groups.
  /// As rules.hpp works them out, once it has been weighed.
  double traffic = 0;
  double time = 0;

  [[nodiscard]] OperandKind kind(std::size_t operand) const { return program.operands[operand].kind; }
};

/// Why some nodes cannot be one kernel, as a clause.
struct Obstacle {
  std::string_view reason;
};

/// A node alone.
Cluster cluster_of(const Graph& graph, int node);

/// `is_needed` tells whether anything outside the cluster reads a tensor.
std::variant<Kernel, Obstacle> make_kernel(const Graph& graph, const Decisions& decisions, Cluster cluster,
                                           const std::function<bool(int tensor)>& is_needed);

}  // namespace scalarjit::fusion
