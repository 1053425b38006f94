#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "fusion/graph.hpp"
#include "scalarjit/tensor_view.hpp"

namespace scalarjit::fusion {

/// A kernel, as an ordinary text, or else a node that is a step of its own.
struct Step {
  struct Operand {
    int buffer = 0;
    Layout layout;
    OperandKind kind = OperandKind::in;
  };

  std::optional<int> whole{};  ///< The origin of such a node.
  std::string text{};
  KernelOptions options{};
  Extents extents{};
  std::vector<Operand> operands{};
  std::vector<ScalarSource> scalars{};
  std::uint32_t partial_sums = 0;  ///< Bit k is set if operand k is one, as in Call::Operand.

  // For people.
  std::vector<int> origins{};
  double traffic = 0;
  std::vector<std::string>
      endings{};  ///< For each later step that reads its results, why the two are not one.
};

/// Gives the step a typed program's text, kinds, scalars and names. Each operand keeps its name if it can.
void write_text(ir::Program program, Step& step);

/// One of the caller's pointers, or else a temporary.
struct Buffer {
  int argument = no_number;
  std::size_t bytes = 0;
  /// The steps that have it.
  int first = 0;
  int last = 0;
};

struct Partition {
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
};

/// What a kernel may take in.
enum class Merging : std::uint8_t {
  all,
  last_pass_apart,  ///< What finishes a group's elements does not join the reductions that it needs.
};

/// The graph as few kernels.
Partition partition(Graph graph, Merging merging = Merging::all);

}  // namespace scalarjit::fusion
