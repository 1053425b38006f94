#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace example {

/// (batch, rows, columns). An extent of 1 broadcasts.
using Extents = std::array<std::int64_t, 3>;

enum class Operation { input, add, multiply, relu, transpose, mirror };

struct Node {
  Operation operation;
  Extents extents;
  std::vector<int> arguments;
};

/// A graph of float tensors, in which a node follows its arguments and the last one is the result.
struct Model {
  std::vector<Node> nodes;

  int input(Extents extents) { return append({Operation::input, extents, {}}); }

  /// The first argument gives the shape. `transpose` swaps rows with columns, and `mirror` reverses each row.
  int apply(Operation operation, const std::vector<int>& arguments) {
    Extents extents = nodes[arguments[0]].extents;
    if (operation == Operation::transpose) std::swap(extents[1], extents[2]);
    return append({operation, extents, arguments});
  }

  int append(const Node& node) {
    nodes.push_back(node);
    return static_cast<int>(nodes.size()) - 1;
  }
};

}  // namespace example
