#pragma once

#include <map>
#include <vector>

#include "fusion/graph.hpp"
#include "plan/call.hpp"
#include "program/operation.hpp"

namespace scalarjit::program {

/// One of a run's pointers.
struct Argument {
  int node = 0;
  Layout layout;
  bool is_output = false;
  std::vector<StridedShape> updated{};  ///< The views of an input that a run writes.
};

/// Makes the graph of a Description for some values of its dynamic extents, a node at a time.
class GraphBuilder {
 public:
  /// Adds the next node. `extents` has a value for each dynamic one so far.
  void add(const Description& description, Span<std::int64_t> extents);

  [[nodiscard]] const std::vector<fusion::View>& results_of(int node) const { return results_[node]; }

  fusion::Graph graph;
  std::vector<Argument> arguments;         ///< As declared.
  std::map<int, Domain> domains_of_calls;  ///< For each kernel that stays as it is.

 private:
  using View = fusion::View;
  using Views = std::vector<View>;

  // graph_builder.cpp
  Views results_for(const Operation& operation);
  [[nodiscard]] std::int64_t number(Extent extent) const;
  [[nodiscard]] fusion::Extents numbers(const Extents& extents) const;
  [[nodiscard]] Layout layout(const DynamicLayout& given) const;
  [[nodiscard]] DType type_of(const View& view) const { return graph.tensors[view.tensor].dtype; }
  [[nodiscard]] fusion::ScalarSource scalar(const NodeScalar& given) const;
  [[nodiscard]] Layout layout_for(const View& value, const Operation& operation) const;
  View add_pinned(const Layout& own);
  View reshape(const View& value, Span<std::int64_t> extents);
  View as_strided(const View& value, const StridedShape& shape);
  View concat(const Views& parts, int axis);
  View pad(View value, const fusion::Extents& amounts, const NodeScalar& fill);
  Views external(const Views& inputs, const Operation& operation);
  void update(const View& input, const View& value);

  // add_call.cpp
  Views call(const ScalarKernel& kernel, const Views& inputs, const NodeOptions& options);

  std::vector<Views> results_;
  Span<std::int64_t> extents_;
  int scalars_ = 0;
  int node_ = 0;
};

/// The whole graph. An error names the node.
GraphBuilder build_graph(const Description& description, Span<std::int64_t> extents);

}  // namespace scalarjit::program
