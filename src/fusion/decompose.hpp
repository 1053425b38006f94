#pragma once

#include "analysis/axes.hpp"
#include "fusion/graph.hpp"

namespace scalarjit::fusion {

/// A text with all its arguments.
struct Application {
  /// Typed, with no opaque text and no raw operand, and before any rewrite.
  ir::Program program;
  Extents extents{};
  analysis::CallAxes axes{};
  /// What each operand holds at the start. An ordinary one has the call's rank.
  std::vector<View> operands{};
  /// For each ordinary output, the axes that it has.
  std::vector<std::uint32_t> kept_axes{};
  std::vector<ScalarSource> scalars{};
  bool fast_math = false;
  OutOfRange out_of_range = OutOfRange::stop;
  int origin = 0;
};

/// Adds the text as nodes: one for each reduction or scan, one for the outputs of each shape, and one for
/// each value that several of those need. Each ranges only over the axes that it varies along. It gives a new
/// tensor for each operand that is an ordinary output. An indexed one is updated where it is.
std::vector<View> add_text(Graph& graph, const Application& text);

}  // namespace scalarjit::fusion
