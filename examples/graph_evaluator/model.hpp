#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace example {

/// (batch, rows, columns). An extent of 1 broadcasts.
using Extents = std::array<std::int64_t, 3>;

/// What changes from one request to the next.
struct Size {
  std::int64_t batch;
  std::int64_t length;

  bool operator==(const Size&) const = default;
};

constexpr Size largest{16, 200};
constexpr int no_axis = -1;

enum class Operation {
  input,
  tokens,
  gather,
  add,
  multiply,
  relu,
  transpose,
  mirror,
  softmax,
  norm,
  product
};

struct Node {
  Operation operation;
  Extents extents;    ///< At the largest size.
  int sequence_axis;  ///< The axis that has the sequence's length, if any.
  std::vector<int> arguments{};

  [[nodiscard]] Extents extents_at(Size size) const {
    Extents now = extents;
    if (now[0] > 1) now[0] = size.batch;
    if (sequence_axis != no_axis) now[sequence_axis] = size.length;
    return now;
  }
};

/// A graph of dense tensors, in which a node follows its arguments and the last one is the result. Tokens are
/// 32-bit integers, and all else is float.
struct Model {
  std::vector<Node> nodes;

  int input(Extents extents, int sequence_axis = no_axis) {
    return append({Operation::input, extents, sequence_axis});
  }
  int tokens() { return append({Operation::tokens, {largest.batch, largest.length, 1}, 1}); }

  /// A row of the table for each token.
  int gather(int table, int tokens) {
    return append(
        {Operation::gather, {largest.batch, largest.length, nodes[table].extents[2]}, 1, {table, tokens}});
  }

  /// Each of the batch's matrices times the one that `weights` has.
  int product(int values, int weights) {
    Node node = nodes[values];
    node.extents[2] = nodes[weights].extents[2];
    return append({Operation::product, node.extents, node.sequence_axis, {values, weights}});
  }

  /// The first argument gives the shape. `transpose` swaps rows with columns, and `mirror`, `softmax` and
  /// `norm` work on each row.
  int apply(Operation operation, const std::vector<int>& arguments) {
    Node node{operation, nodes[arguments[0]].extents, nodes[arguments[0]].sequence_axis, arguments};
    if (operation == Operation::transpose) {
      std::swap(node.extents[1], node.extents[2]);
      if (node.sequence_axis != no_axis) node.sequence_axis = 3 - node.sequence_axis;
    }
    return append(node);
  }

  int append(const Node& node) {
    nodes.push_back(node);
    return static_cast<int>(nodes.size()) - 1;
  }
};

}  // namespace example
